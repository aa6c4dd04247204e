"""How much is held in memory at once. Real traffic stays far below these sizes."""

MAX_REQUEST = 128 * 2**20
MAX_FRAME = 64 * 2**20
"""One event of a stream, or one reply that is not streamed."""


class Unreadable(ValueError):
    """Its message quotes nothing from the body, so it is safe to show."""


class TooLarge(Unreadable):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"{what} is larger than {limit / 2**20:g} MB")
