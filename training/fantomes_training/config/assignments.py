"""`key=value` words, as `--set` and `--rule` take them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from fantomes.documents import parse_yaml, user_path
from fantomes.errors import FantomesError, brief


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, Any]:
    """The value of each key. Values read as in a config, but a path needs no quotes."""
    values = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise FantomesError(f"expected key=value, not {brief(assignment)}")
        is_path = re.search(r"[^\w.+-]", text) and os.path.lexists(user_path(text))
        values[key.strip()] = text if is_path else parse_yaml(text, key)
    return values


def as_assignments(settings: Mapping[str, Any]) -> list[str]:
    return [f"{key}={as_word(value)}" for key, value in settings.items()]


def as_word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
