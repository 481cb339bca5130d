"""A checkpoint folder: `checkpoint.json`, `weights.safetensors` and, in a run, `trainer.safetensors`."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from fantomes.documents import read_text, user_path
from fantomes.errors import FantomesError
from fantomes.registry import GAMES
from fantomes.schema import Real, Schema, Whole, readable_up_to
from fantomes_training import shipped
from fantomes_training.agents.imports import IMPORT
from fantomes_training.config import Config, NetworkConfig, Play

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_FORMAT = 2  # 2 adds `weights_in`; a checkpoint without it is still written as 1
MANIFEST, WEIGHTS, TRAINER = "checkpoint.json", "weights.safetensors", "trainer.safetensors"
_LIBRARIES = ("fantomes", "numpy", "torch", "stable-baselines3", "sb3-contrib", "safetensors")


class FileRecord(Schema):
    bytes: Whole
    sha256: str


class Manifest(Play):
    format_version: Annotated[Whole, readable_up_to(CHECKPOINT_FORMAT)]
    game: str
    rules_version: Whole
    options: dict[str, Any]
    role: str | None  # the only side that it plays, if any
    layout: dict[str, list[int]]
    network: NetworkConfig | None  # None for a user's own network
    network_name: str | None = Field(default=None, pattern=f"^{IMPORT.pattern}$")  # of that one; only ever shown
    steps: Whole
    seconds: Real
    seed: Whole
    score: Real | None  # in its run's evaluation, if it had one
    config: dict[str, Any]
    custom: list[str] = Field(default_factory=list)  # what `train` was given in code: network, reward, opponent
    versions: dict[str, str]
    files: dict[str, FileRecord]
    weights_in: str | None = Field(default=None, pattern=r"^[\w-]{1,100}$")  # a checkpoint beside it, or a shipped one


def describe_training(
    config: Config, custom: list[str], network_name: str | None, steps: int, seconds: float, score: float | None
) -> Manifest:
    game = GAMES[config.game]
    return Manifest(
        format_version=1,
        game=game.name,
        rules_version=game.rules_version,
        options=config.rules,
        role=config.role,
        layout=game.layout.signature(),
        network=None if "network" in custom else config.network,
        network_name=network_name,
        steps=steps,
        seconds=seconds,
        seed=config.seed,
        score=score,
        config=config.model_dump(mode="json"),
        custom=custom,
        versions={name: version(name) for name in _LIBRARIES},
        files={},
        **config.model_dump(include=set(Play.model_fields)),
    )


def encode(manifest: Manifest, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The content of a checkpoint folder, file by file."""
    records = {
        name: FileRecord(bytes=len(data), sha256=hashlib.sha256(data).hexdigest()) for name, data in files.items()
    }
    manifest = manifest.model_copy(update={"files": records})
    text = manifest.model_dump_json(indent=1, exclude=None if manifest.weights_in else {"weights_in"})
    return {**files, MANIFEST: text.encode() + b"\n"}


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a checkpoint that this version of its game can use."""
    path = folder / MANIFEST
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        fault = "corrupted" if text.rstrip().endswith("\n}") or text.lstrip()[:1] not in "{" else "cut short"
        raise FantomesError(f"{path} is {fault}: it is not valid JSON") from None
    manifest = Manifest.parse(data, str(path))
    game = GAMES.get(manifest.game)
    if game is None:
        raise FantomesError(f"{folder} is a checkpoint for another game, {manifest.game!r}, which this fantomes lacks")
    if manifest.rules_version != game.rules_version:
        raise FantomesError(
            f"{folder} was made for rules version {manifest.rules_version} of {game.name}; "
            f"this fantomes plays rules version {game.rules_version}"
        )
    if manifest.role not in (None, *game.roles):
        raise FantomesError(f"{path} is corrupted: {game.name} has no role {manifest.role!r}")
    if (network := manifest.network) and 8 * network.blocks * network.width**2 > sum(
        f.bytes for f in manifest.files.values()
    ):
        raise FantomesError(f"{path} is corrupted: it describes another network than its files can hold")
    if list(manifest.layout.items()) != list(game.layout.signature().items()):
        raise FantomesError(
            f"{folder} was made for another observation layout than this fantomes has for game {game.name}"
        )
    return manifest


def read_file(folder: Path, manifest: Manifest, name: str) -> bytes:
    """A file of a checkpoint, checked against the manifest."""
    path, record = folder / name, manifest.files.get(name)
    if manifest.weights_in and name == WEIGHTS and not path.exists():
        return _shared_weights(folder, manifest, manifest.weights_in)
    if record is None or not path.is_file():
        raise FantomesError(f"{folder} is incomplete: {name} is missing")
    size = path.stat().st_size
    if size < record.bytes:
        raise FantomesError(f"{path} is cut short: {size:,} of {record.bytes:,} bytes")
    if size > record.bytes or hashlib.sha256(data := path.read_bytes()).hexdigest() != record.sha256:
        raise FantomesError(f"{path} is corrupted: it does not match the checksum in {MANIFEST}")
    return data


def _shared_weights(folder: Path, manifest: Manifest, holder: str) -> bytes:
    for place in (folder.resolve().parent, shipped.ROOT / "checkpoints"):
        with suppress(FantomesError):
            return read_file(place / holder, manifest.model_copy(update={"weights_in": None}), WEIGHTS)
    raise FantomesError(
        f"{folder} shares its weights with {holder}, and no {holder} beside it or in this fantomes has them; "
        f"copy {holder}/{WEIGHTS} into it from where it came"
    )


def is_intact(folder: Path, names: Iterable[str] | None = None) -> bool:
    """Whether the manifest and these files, by default all, can be read."""
    try:
        manifest = read_manifest(folder)
        for name in manifest.files if names is None else names:
            read_file(folder, manifest, name)
    except FantomesError:
        return False
    return True


def read_tensors(folder: Path, manifest: Manifest) -> "dict[str, Tensor]":
    """The weights."""
    return decode_tensors(read_file(folder, manifest, WEIGHTS))


def decode_tensors(data: bytes) -> "dict[str, Tensor]":
    from safetensors import SafetensorError
    from safetensors.torch import load

    try:
        return load(data)
    except SafetensorError as error:
        raise FantomesError(f"a safetensors file of the checkpoint is corrupted: {error}") from None


def encode_tensors(tensors: "Mapping[str, Tensor]") -> bytes:
    from safetensors.torch import save

    return save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()})


# Where checkpoints lie: under a shipped name, in a folder of their own, or in a run.

CONFIG, CHECKPOINTS, STAGE = "config.yaml", "checkpoints", "stage-"  # in a run's folder


def saved_checkpoints(run: Path) -> list[Path]:
    """A run's numbered checkpoints, oldest first."""
    numbered = sorted(path for path in (run / CHECKPOINTS).glob("step-*") if path.name[5:].isdigit())
    return [*(path for stage in stage_folders(run) for path in saved_checkpoints(stage)), *numbered]


def stage_folders(run: Path) -> list[Path]:
    """In a run of stages, those that have begun, in order. Each is a run of its own."""
    begun = (path.parent for path in run.glob(f"{STAGE}*/{CONFIG}") if path.parent.name.removeprefix(STAGE).isdigit())
    return sorted(begun, key=stage_number)


def stage_number(folder: Path) -> int:
    return int(folder.name.removeprefix(STAGE))


def find_checkpoint(folder: Path) -> Path:
    """`folder` if it is a checkpoint; a run's latest otherwise."""
    latest, newest = folder / "latest", saved_checkpoints(folder)[-1:]
    if newest and latest.exists() and not is_intact(latest, [WEIGHTS]) and is_intact(newest[0], [WEIGHTS]):
        warnings.warn(f"{latest} is damaged; using its twin, {newest[0]}", stacklevel=2)
        return newest[0]
    for candidate in (folder, latest, *newest, folder / "best"):
        if (candidate / MANIFEST).exists():
            return candidate
    if (folder / CONFIG).exists():
        raise FantomesError(f"the run {folder} has no checkpoint yet")
    raise FantomesError(f"{folder} is neither a run nor a checkpoint: {MANIFEST} is missing")


def checkpoint_folder(spec: str | PathLike[str]) -> Path | None:
    """The checkpoint that a shipped name or a folder stands for. None if `spec` is neither."""
    if isinstance(spec, str) and spec in shipped.checkpoints():
        return shipped.checkpoints()[spec]
    return find_checkpoint(path) if os.path.isdir(path := user_path(spec)) else None  # noqa: PTH112 (Path raises on a long name)
