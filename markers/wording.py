"""Figures, as a comment, the summary and the history all write them."""


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count} {one if count == 1 else many or f'{one}s'}"


def tokens(input: int, cached: int, output: int) -> str:
    of_which = f" ({cached:,} cached)" if cached else ""
    return f"{input:,} in{of_which}, {output:,} out"
