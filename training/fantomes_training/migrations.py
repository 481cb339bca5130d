"""All that we know of what earlier releases stored. Each function takes plain data, and gives it in today's format.

The releases were 4cbd1f9 and e35f9af, both numbered 0.1.0, and f018eaf, which is 0.2.0. `checkpoint.json` needs nothing
here: every key that was added to it has a default.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fantomes.documents import read_text, read_yaml
from fantomes.errors import FantomesError

UNKNOWN = "?"  # starts a fingerprint that today's cannot be compared with
_HEADER = re.compile(r'^(.*[,;\t|])? *"?steps"? *([,;\t|].*)?$', re.IGNORECASE | re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}))(e[-+]\d+)?%?", re.IGNORECASE)
_MAX_CSV_BYTES = 256 * 2**20

# The keys of `trainer.safetensors` before checkpoint format 5, and what each became. The first match counts.
_TRAINER_KEYS = {
    r"updates": "rank0/counters/epochs",
    r"next_addition": "rank0/pool/next_addition",
    r"turns": "rank0/pool/practices",
    r"pool(\d+/.*)": r"rank0/pool/past\1",
    r"((?:optimiser|loss)/.*)": r"rank0/\1",
    r"(rank\d+/rival\d+)_optimiser/(.*)": r"\1/optimiser/\2",
    r"(rank\d+/rival\d+)/(.*)": r"\1/network/\2",
    r"(rank\d+)/styles/(.*)": r"\1/league/\2",
    r"(rank\d+/teacher/.*)": r"\1",
    r"(rank\d+)/numpy_rng": r"\1/random/numpy",
    r"(rank\d+)/torch_rng": r"\1/random/cpu",
    r"(rank\d+)/(.*)": r"\1/games/\2",
}


@cache
def _past() -> Any:
    return read_yaml(Path(__file__).with_suffix(".yaml"))


def retired_config(name: str) -> dict[str, Any] | None:
    """The keys of a config that once shipped under this name."""
    return _past()["configs"].get(name.lower())


def upgrade_config(keys: dict[str, Any]) -> dict[str, Any]:
    """A stored config of format 1 did not say which keys were set. Those that differ from their defaults count.

    Its parent `geister` was the config that is now called `geister-plain`.
    """
    if keys.get("format_version") != 1:
        return keys
    upgraded = {key: value for key, value in keys.items() if key != "format_version"}
    if keys.get("extends") == "geister":
        upgraded["extends"] = "geister-plain"
    ppo = keys.get("ppo")
    is_stored = isinstance(ppo, dict) and ppo.keys() >= set(_past()["stored_ppo_keys"])
    return {"set_keys": []} | upgraded if is_stored else upgraded


def upgrade_trainer_state(tensors: dict[str, Any], checkpoint_format: int) -> dict[str, Any]:
    """Before format 5, the keys of `trainer.safetensors` did not all start with a rank and a part."""
    if checkpoint_format >= 5:
        return tensors
    upgraded = {}
    for key, tensor in tensors.items():
        for old, new in _TRAINER_KEYS.items():
            if match := re.fullmatch(old, key):
                upgraded[match.expand(new)] = tensor
                break
    if "next_addition" in tensors and "turns" not in tensors:  # from before rivals could practise
        upgraded["rank0/pool/practices"] = tensors["next_addition"] * 0
    return upgraded


def origin_file(places: Sequence[Path]) -> Path | None:
    """`places` are a run's own `origin.json`, then those of its stages. e35f9af wrote only the latter."""
    return next((path for path in places[:2] if path.exists()), None)


def upgrade_origin(stored: Any, specs: Iterable[str]) -> Any:
    """`origin.json` of format 1 or 2. `specs` are the agents that the run's config names."""
    if isinstance(stored, dict) and stored.get("format_version", 1) == 1:
        stored = _origin_1_to_2(stored, specs)
    if isinstance(stored, dict) and stored["format_version"] == 2:
        stored = _origin_2_to_3(stored)
    return stored


def _origin_1_to_2(stored: dict[str, Any], specs: Iterable[str]) -> dict[str, Any]:
    """Format 1 had another kind of fingerprint, and lacked some weights.

    Those were the ones within `search:` or `team:`, of `exploit`'s agent, and of later stages.
    """
    given = {argument: _as_unknown(code) for argument, code in stored["given"].items()}
    weights = _shipped_weights("e35f9af", [*specs, given.get("opponent", {}).get("name", "")])
    return stored | {"format_version": 2, "given": given, "checkpoints": weights | stored["checkpoints"]}


def _origin_2_to_3(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 2 called every `functools.partial` "partial", and hashed the attributes that our agents had then."""
    given = {}
    for argument, code in stored.get("given", {}).items():
        if code["name"] == "partial":
            code = code | {"name": None}
        given[argument] = _as_unknown(code) if argument == "opponent" else code
    return stored | {"format_version": 3, "given": given}


def _as_unknown(code: dict[str, Any]) -> dict[str, Any]:
    return code | {"fingerprint": UNKNOWN + code["fingerprint"].removeprefix(UNKNOWN)}


def missing_origin(checkpoint: dict[str, Any], specs: Iterable[str], run: Path) -> dict[str, Any]:
    """4cbd1f9 wrote no `origin.json`. `checkpoint` has the keys of the run's last one, if it has one."""
    is_old = checkpoint.get("versions", {}).get("fantomes", "0.1.0") == "0.1.0"
    given = {argument: {"name": None, "fingerprint": f"{UNKNOWN}{run}"} for argument in checkpoint.get("custom", ())}
    return {"given": given, "checkpoints": _shipped_weights("4cbd1f9", specs) if is_old else {}}


def _shipped_weights(release: str, specs: Iterable[str]) -> dict[str, str]:
    names = {name.strip() for spec in specs for name in re.split("[:,]", spec)}
    return {name: weights for name, weights in _past()["weights"][release].items() if name in names}


def upgrade_plan(stored: dict[str, Any]) -> dict[str, Any]:
    """`sweep.json` of format 1 had only the names of the user's network and loss."""
    if stored.get("format_version", 1) != 1 or not isinstance(stored.get("config"), dict):
        return stored
    plan = {key: value for key, value in stored.items() if key not in ("network", "loss")}
    config = dict(stored["config"])
    if not stored.get("rules"):  # in e35f9af, keys under `pool` did not imply that opponent
        config.setdefault("opponent", "self")
    code = {}
    if stored.get("network"):
        config["network_name"] = stored["network"]
        code["network"] = {"name": None, "fingerprint": UNKNOWN}
    if stored.get("loss"):
        code["loss"] = {"name": None if stored["loss"] == "partial" else stored["loss"], "fingerprint": UNKNOWN}
    return plan | {"format_version": 2, "config": config, "code": code}


def missing_from_plan(plan: Mapping[str, Any], read_runs: Callable[[], list[dict[str, Any]]]) -> dict[str, Any]:
    """What an upgraded plan did not record, from the `code`, `weights` and `rules` of the runs that it has begun."""
    lacks_code = any(code["fingerprint"] == UNKNOWN for code in plan["code"].values())
    lacks_weights_and_rules = not plan["rules"]  # as in e35f9af
    runs = read_runs() if lacks_code or lacks_weights_and_rules else []
    missing: dict[str, Any] = {}
    if lacks_code and runs:
        missing["code"] = plan["code"] | runs[0]["code"]
    if lacks_weights_and_rules:
        met = {pair for run in runs for pair in run["weights"].items()}
        if len(met) > len(dict(met)):
            raise FantomesError("its runs met different weights under one name; choose another `out=`")
        missing["weights"] = dict(met)
        missing["rules"] = [run["rules"] for run in runs]
    return missing


def metrics_from_csv(path: Path) -> list[dict[str, Any]]:
    """Before `metrics.jsonl`, the CSV file was a run's only record, and a spreadsheet may have saved it since."""
    rows = _csv_rows(path)
    our_cells = (cell for row in rows for name, cell in row.items() if _is_ours(name))
    decimal_mark = "," if any(map(_DECIMAL_COMMA.fullmatch, our_cells)) else "."
    parsed = [{name: _number(cell, decimal_mark, _is_ours(name)) for name, cell in row.items()} for row in rows]
    return sorted((row for row in parsed if isinstance(row.get("steps"), int)), key=lambda row: row["steps"])


def _csv_rows(path: Path) -> list[dict[str, str]]:
    """The cells that are not empty, by column, whatever the delimiter and whatever stands above the header."""
    text = read_text(path, _MAX_CSV_BYTES)
    if not text.strip():
        return []
    header = _HEADER.search(text)
    if header is None:
        raise FantomesError(f"{path} is not a run's metrics: it has no column 'steps'")
    delimiter = max(",;\t|", key=header[0].count)
    try:
        names, *lines = csv.reader(io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise FantomesError(f"{path} is not a run's metrics: {error}") from None
    if lines and not text.endswith("\n") and len(lines[-1]) < len(names):
        lines.pop()  # a kill has cut it
    names = [name.strip().lower() if _is_ours(name) else name.strip() for name in names]
    return [{name: cell.strip() for name, cell in zip(names, line, strict=False) if name and cell} for line in lines]


def _is_ours(column: str) -> bool:
    return column.strip().lower().startswith(("steps", "time/", "train/", "games/", "eval/", "rivals/", "styles/"))


def _number(cell: str, decimal_mark: str, may_be_grouped: bool) -> float | str:
    """The cell as it is, if it is no number. A callback's columns may hold any text."""
    thousands_separator = rf"(?!\{decimal_mark})[.,'\s](?=\d{{3}})"
    text = re.sub(thousands_separator, "", cell) if may_be_grouped else cell
    try:
        number = float(text.replace(decimal_mark, ".").removesuffix("%"))
    except ValueError:
        return cell
    if text.endswith("%"):
        number /= 100
    return int(number) if number.is_integer() else number
