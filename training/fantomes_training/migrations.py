"""All that we know of what earlier releases stored. Each function gives plain data in today's format.

Checkpoints of formats 1 and 2 need nothing here: every key that was added since has a default.
"""

import csv
import io
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from fantomes.documents import read_text, read_yaml
from fantomes.errors import FantomesError

UNKNOWN = "?"  # starts a fingerprint that today's cannot be compared with
_HEADER = re.compile(r'^(.*[,;\t|])? *"?steps"? *([,;\t|].*)?$', re.IGNORECASE | re.MULTILINE)
_MAX_CSV_BYTES = 256 * 2**20


@cache
def _past() -> Any:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def retired_config(name: str) -> dict[str, Any] | None:
    """The keys of a config that once shipped under this name."""
    return _past()["configs"].get(name.lower())


def upgrade_origin(stored: Any, specs: Iterable[str]) -> Any:
    """`origin.json` of format 1 left out the weights within `search:` or `team:`, of `exploit`'s agent and of later
    stages, and its fingerprints were of another kind. `specs` are the agents that the run's config names."""
    if not isinstance(stored, dict) or stored.get("format_version", 1) != 1:
        return stored
    given = {key: each | {"fingerprint": UNKNOWN + each["fingerprint"]} for key, each in stored["given"].items()}
    weights = _shipped_weights("e35f9af", [*specs, given.get("opponent", {}).get("name", "")])
    return stored | {"format_version": 2, "given": given, "checkpoints": weights | stored["checkpoints"]}


def missing_origin(checkpoint: dict[str, Any], specs: Iterable[str], run: Path) -> dict[str, Any]:
    """4cbd1f9 wrote no `origin.json`. `checkpoint` has the keys of the run's last one, if it has one."""
    is_old = checkpoint.get("versions", {}).get("fantomes", "0.1.0") == "0.1.0"
    given = {argument: {"name": None, "fingerprint": f"{UNKNOWN}{run}"} for argument in checkpoint.get("custom", ())}
    return {"given": given, "checkpoints": _shipped_weights("4cbd1f9", specs) if is_old else {}}


def _shipped_weights(release: str, specs: Iterable[str]) -> dict[str, str]:
    names = {name.strip() for spec in specs for name in re.split("[:,]", spec)}
    return {name: weights for name, weights in _past()["weights"][release].items() if name in names}


def metrics_from_csv(path: Path) -> list[dict[str, Any]]:
    """Before `metrics.jsonl`, the CSV file was a run's only record, and a spreadsheet may have saved it since."""
    text = read_text(path, _MAX_CSV_BYTES)
    if not text.strip():
        return []
    if (header := _HEADER.search(text)) is None:
        raise FantomesError(f"{path} is not a run's metrics: it has no column 'steps'")
    delimiter = max(",;\t|", key=header[0].count)
    try:
        names, *lines = csv.reader(io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise FantomesError(f"{path} is not a run's metrics: {error}") from None
    if lines and not text.endswith("\n") and len(lines[-1]) < len(names):
        lines.pop()  # a kill has cut it
    names = [name.strip().lower() if _is_ours(name) else name.strip() for name in names]
    rows = [{name: cell.strip() for name, cell in zip(names, line, strict=False) if name and cell} for line in lines]
    ours = (cell for row in rows for name, cell in row.items() if _is_ours(name))
    mark = "," if any(re.fullmatch(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))(e[-+]\d+)?%?", cell, re.I) for cell in ours) else "."
    parsed = [{name: _number(cell, mark, _is_ours(name)) for name, cell in row.items()} for row in rows]
    return sorted((row for row in parsed if isinstance(row.get("steps"), int)), key=lambda row: row["steps"])


def _is_ours(column: str) -> bool:
    return column.strip().lower().startswith(("steps", "time/", "train/", "games/", "eval/", "rivals/", "styles/"))


def _number(cell: str, mark: str, may_be_grouped: bool) -> float | str:
    """The cell as it is, if it is no number. A callback's columns may hold any text."""
    text = re.sub(rf"(?!\{mark})[.,'\s](?=\d{{3}})", "", cell) if may_be_grouped else cell
    try:
        number = float(text.replace(mark, ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return cell
    return int(number) if number.is_integer() else number
