"""The numbers of a reply's items, once some are hidden and others put in."""


class Indices:
    def __init__(self) -> None:
        self.next = 0
        self._ours: dict[object, int | None] = {}

    def __contains__(self, item: object) -> bool:
        return item in self._ours

    def get(self, item: object, unknown: int | None = None) -> int | None:
        """None for an item that the client does not see."""
        return self._ours.get(item, unknown)

    def show(self, item: object) -> int:
        self._ours[item] = index = self.insert()
        return index

    def hide(self, item: object) -> None:
        self._ours[item] = None

    def join(self, item: object, index: int) -> None:
        """Let this item go on where an earlier one stopped."""
        self._ours[item] = index

    def insert(self) -> int:
        """The number for an item of ours."""
        self.next += 1
        return self.next - 1
