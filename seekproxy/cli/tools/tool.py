"""A tool that needs nothing but the variables."""

from collections.abc import Mapping


class Tool:
    """It is made while the proxy starts, so that what it has to find out costs no time."""

    def __init__(self, program: str, arguments: list[str]) -> None:
        self.program = program
        self._arguments = arguments
        self.own_variables: dict[str, str] = {}
        """Proxy and CA variables that the tool would take from settings of its own."""

    def arguments(self, variables: Mapping[str, str]) -> list[str]:
        """Those that make it heed our variables."""
        return self._arguments
