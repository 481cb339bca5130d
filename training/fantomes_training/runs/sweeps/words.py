"""A sweep's seeds, grid and ranges, as the command line writes them."""

import re
from collections.abc import Sequence
from typing import Any

from fantomes.errors import FantomesError, brief
from fantomes_training.config import parse_assignments

_ITEM = re.compile(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'|[^,])+""")  # a comma in brackets or quotes stays


def parse_seeds(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*\d{1,20}([,\s]+\d{1,20})*[,\s]*", text, re.ASCII):
        raise FantomesError(f"--seeds takes whole numbers with commas between them, such as 0,1,2; not {brief(text)}")
    return list(map(int, re.findall(r"\d+", text)))


def parse_grid(words: Sequence[str] | None) -> dict[str, list[Any]]:
    return {key: _values(key, _ITEM.findall(text)) for key, text in _by_key(words, "--grid", "key=a,b").items()}


def parse_ranges(words: Sequence[str] | None) -> dict[str, list[Any]]:
    return {key: _values(key, text.split(":")) for key, text in _by_key(words, "--search", "key=low:high").items()}


def _by_key(words: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for word in words or ():
        key, _, text = (part.strip() for part in word.partition("="))
        if not key or not text:
            raise FantomesError(f"{flag} takes {form}, not {brief(word)}")
        if key in texts:
            raise FantomesError(f"{flag} has {brief(key)} twice; give it once, as {form}")
        texts[key] = text
    return texts


def _values(key: str, texts: list[str]) -> list[Any]:
    return [parse_assignments([f"{key}={text.strip()}"])[key] for text in texts]
