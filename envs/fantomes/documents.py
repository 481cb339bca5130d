"""Reading text and YAML files as people really save them. Nothing in a file is ever evaluated."""

import os
import re
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from fantomes.errors import FantomesError, brief, errors_of

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 10_000  # counted with every alias expanded

_UNMARKED_UTF_16 = {0: ["utf-16-be"], 1: ["utf-16-le"]}  # by the place of the first zero byte; it is valid UTF-8 too
_WORDS = {"": None, "~": None, "null": None, "none": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?\d(_?\d){0,30}", re.ASCII)
_REAL = re.compile(r"[-+]?(\d(_?\d){0,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def user_path(name: str | PathLike[str]) -> Path:
    """A path as a user gave it, with `~` for the home folder, unless only a folder that is really named so has it."""
    if not isinstance(name, str | PathLike) or "\0" in str(name):
        raise FantomesError(f"expected the name of a file or a folder, not {brief(name)}")
    at_home = os.path.expanduser(name)  # noqa: PTH111 (Path raises on `~name`)
    return Path(name if os.path.lexists(name) and not os.path.lexists(at_home) else at_home)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    with errors_of(path := user_path(path)):
        try:
            if not path.is_file():
                raise FantomesError("not a file" if path.exists() else "no such file")
            with path.open("rb") as file:
                data = file.read(max_bytes + 1)
        except OSError as error:
            raise FantomesError(f"cannot be read: {error.strerror}") from None
        if len(data) > max_bytes:
            raise FantomesError(f"larger than the limit of {max_bytes // 1024:,} KiB")
        return decode(data)


def decode(data: bytes) -> str:
    """Text in UTF-8, UTF-16, UTF-32 or Windows-1252, with any line endings."""
    from bs4 import UnicodeDammit  # slow to import, and most environments read no file

    encodings = [*_UNMARKED_UTF_16.get(data.find(0), []), "utf-8", "windows-1252"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup if data else ""  # it logs a warning on b""
    if text is None or "\0" in text:
        raise FantomesError("not a text file; save it as UTF-8")
    return re.sub(r"\r+\n?", "\n", text)


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), str(path), whole_file=True)


def parse_yaml(text: str, source: str, whole_file: bool = False) -> Any:
    """Plain data from YAML. Numbers read as Python writes them: `1e-3`, `10_000`, and `010` is ten."""
    text = "\n".join(line.rstrip(" \t") for line in text.replace("\N{NO-BREAK SPACE}", " ").rstrip("\x1a").split("\n"))
    with errors_of(source):
        try:
            loader = _Loader(text)
            root = loader.get_single_node()
        except yaml.MarkedYAMLError as error:
            number = error.problem_mark.line if error.problem_mark else 0
            line = [*text.splitlines(), "", ""][number]
            cause = "has a tab; YAML takes spaces only" if "\t" in line else f"is not valid YAML: {error.problem}"
            fault = _loose_line(text.splitlines()[: number + 1]) if whole_file and "\t" not in line else None
            raise FantomesError(fault or f"line {number + 1}, {brief(line.strip())}, {cause}") from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise FantomesError(f"cannot be read as YAML: {str(error).splitlines()[0]}") from None
        if isinstance(root, yaml.ScalarNode) and whole_file and (fault := _loose_line(text.splitlines())):
            raise FantomesError(fault)
        return None if root is None else loader.build(root, ())


def _loose_line(lines: list[str]) -> str | None:
    """What is wrong with the first line that is not `key: value`. YAML itself blames a later one."""
    for number, line in enumerate(lines, 1):
        if re.match(r" *[\w.]+ *(:[^\s]|=)", line):
            return f"line {number}, {brief(line.strip())}, should be `key: value`, with a colon and then a space"
        if re.match(r"\w", line) and ":" not in line:
            return f"line {number}, {brief(line)}, is not `key: value`; start a title or a comment with #"
    return None


def _check_limits(depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        raise FantomesError(f"nested deeper than the limit of {MAX_DEPTH} levels")
    if values > MAX_VALUES:
        raise FantomesError(f"more than the limit of {MAX_VALUES:,} values, aliases expanded")


class _Loader(yaml.BaseLoader):
    """The limits are checked twice: as the text is read, and again as its aliases are expanded."""

    depth = nodes = values = characters = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if tag := getattr(self.peek_event(), "tag", None):  # type: ignore[no-untyped-call]
            raise FantomesError(f"the YAML tag {brief(tag)} is not allowed; write plain values")
        _check_limits(self.depth, self.nodes)
        self.depth, self.nodes = self.depth + 1, self.nodes + 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def build(self, node: yaml.Node, keys: tuple[str, ...]) -> Any:
        self.values += 1
        _check_limits(len(keys), self.values)
        if isinstance(node, yaml.ScalarNode):
            return self._text(node) if node.style else _scalar(self._text(node))
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*keys, str(index))) for index, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise FantomesError(f"line {line}: a key must be a plain word")
            if key.value in mapping:
                raise FantomesError(f"line {line}: duplicate key {brief('.'.join((*keys, key.value)))}; keep one")
            mapping[key.value] = self.build(value, (*keys, self._text(key)))
        return mapping

    def _text(self, node: yaml.ScalarNode) -> str:
        self.characters += len(node.value)
        if self.characters > MAX_BYTES:
            raise FantomesError(f"larger than the limit of {MAX_BYTES // 1024} KiB, aliases expanded")
        return str(node.value)


class Written:
    """A number that remembers its text, in case it is a name: a run may be called `001` or `1e-3`."""

    def __init__(self, text: str) -> None:
        self.text = text


class _Int(Written, int):
    pass


class _Float(Written, float):
    pass


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return _Int(text)
    # `10.000` stays text: the schema reads it as ten where it wants a real, and refuses it for a whole number.
    if _REAL.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        return _Float(text)
    return text
