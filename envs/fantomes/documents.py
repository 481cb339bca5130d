"""Reading text and YAML files as people really save them. Nothing in a file is ever evaluated."""

import json
import os
import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from fantomes.errors import FantomesError, brief, errors_of

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 10_000  # counted with every alias expanded

_UNTAGGED = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:seq", "tag:yaml.org,2002:map")
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_WORDS = {"": None, "~": None, "null": None, "none": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?\d(_?\d){0,30}", re.ASCII)
_REAL = re.compile(r"[-+]?(\d(_?\d){0,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def user_path(name: str | PathLike[str]) -> Path:
    """A path as a user gave it. `~` is the home folder, unless the path exists only with a folder really named `~`."""
    if not isinstance(name, str | PathLike) or "\0" in str(name):
        raise FantomesError(f"expected the name of a file or a folder, not {brief(name)}")
    at_home = os.path.expanduser(name)  # noqa: PTH111 (Path raises on `~name`)
    is_literal = os.path.lexists(name) and not os.path.lexists(at_home)
    return Path(name if is_literal else at_home)


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    path = user_path(path)
    with errors_of(path):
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
    """Text in UTF-8, UTF-16, UTF-32 or Windows-1252, with any line endings. Any other bytes are refused."""
    unicode = json.detect_encoding(data)  # by the byte-order mark or the zero bytes; with neither, UTF-8
    for encoding in [unicode, "windows-1252"] if unicode == "utf-8" else [unicode]:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            if "\0" not in text:
                return re.sub(r"\r+\n?", "\n", text)
    raise FantomesError("not a text file in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), str(path), whole_file=True)


def parse_yaml(text: str, source: str, whole_file: bool = False) -> Any:
    """Plain data from YAML. Numbers read as Python writes them: `1e-3`, `10_000`, and `010` is ten.

    An error starts with `source`. A `whole_file` is expected to have `key: value` lines, and its errors say so.
    """
    text = text.replace("\N{NO-BREAK SPACE}", " ").rstrip("\x1a")  # old editors end a file with Ctrl-Z
    lines = [line.rstrip(" \t") for line in text.split("\n")]
    with errors_of(source):
        try:
            root = yaml.compose("\n".join(lines), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            raise FantomesError(_explain(error, lines, whole_file)) from None
        except RecursionError:
            raise FantomesError(_TOO_DEEP) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise FantomesError(f"cannot be read as YAML: {str(error).splitlines()[0]}") from None
        if root is None:
            return None
        if whole_file and isinstance(root, yaml.ScalarNode) and (slip := _first_slip(lines)):
            raise FantomesError(slip)
        return _Converter().convert(root, ())


def _explain(error: yaml.MarkedYAMLError, lines: list[str], whole_file: bool) -> str:
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    line = lines[number - 1] if number <= len(lines) else ""
    if "\t" in line:
        return f"line {number}, {brief(line.strip())}, has a tab; YAML takes spaces only"
    if whole_file and (slip := _first_slip(lines[:number])):
        return slip
    return f"line {number}, {brief(line.strip())}, is not valid YAML: {error.problem}"


def _first_slip(lines: list[str]) -> str | None:
    """What is wrong with the first line that is not `key: value`. YAML's own error names a later line."""
    for number, line in enumerate(lines, 1):
        if re.match(r" *[\w.]+ *(:[^\s]|=)", line):
            return f"line {number}, {brief(line.strip())}, should be `key: value`, with a colon and then a space"
        if re.match(r"\w", line) and ":" not in line:
            return f"line {number}, {brief(line)}, is not `key: value`; start a title or a comment with #"
    return None


class _Converter:
    """Turns PyYAML's nodes into plain data.

    PyYAML's own loaders keep the last of two equal keys, read `1e-3` as text and `010` as eight, and put no limit on
    how far aliases expand.
    """

    def __init__(self) -> None:
        self._values = 0
        self._characters = 0

    def convert(self, node: yaml.Node, keys: tuple[str, ...]) -> Any:
        """`keys` lead from the root to `node`."""
        self._values += 1
        if self._values > MAX_VALUES:
            raise FantomesError(f"more than the limit of {MAX_VALUES:,} values, aliases expanded")
        if len(keys) > MAX_DEPTH:
            raise FantomesError(_TOO_DEEP)
        if node.tag not in _UNTAGGED:
            raise FantomesError(f"the YAML tag {brief(node.tag)} is not allowed; write plain values")
        if isinstance(node, yaml.ScalarNode):
            is_quoted = bool(node.style)
            return self._text(node) if is_quoted else _scalar(self._text(node))
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*keys, str(index))) for index, item in enumerate(node.value)]
        return self._mapping(node, keys)

    def _mapping(self, node: yaml.Node, keys: tuple[str, ...]) -> dict[str, Any]:
        mapping = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode) or key.tag not in _UNTAGGED:
                raise FantomesError(f"line {line}: a key must be a plain word")
            path = (*keys, self._text(key))
            if key.value in mapping:
                raise FantomesError(f"line {line}: duplicate key {brief('.'.join(path))}; keep one")
            mapping[key.value] = self.convert(value, path)
        return mapping

    def _text(self, node: yaml.ScalarNode) -> str:
        self._characters += len(node.value)
        if self._characters > MAX_BYTES:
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
