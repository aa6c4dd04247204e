"""How the config file spells its keys."""

import re


def key_of(field_name: str) -> str:
    return re.sub(r"_(.)", lambda match: match[1].upper(), field_name)


def folded(key: str) -> str:
    """The form in which keys are compared, so that baseURL and base_url both mean baseUrl."""
    return re.sub(r"[\s_-]", "", key).lower()
