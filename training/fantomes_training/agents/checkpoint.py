"""A checkpoint folder, and where checkpoints lie: under a shipped name, in a folder of their own, or in a run."""

import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field

from fantomes.documents import read_text, user_path
from fantomes.errors import FantomesError
from fantomes.exported import HASH_DIGITS, OnnxAgent, is_exported
from fantomes.registry import GAMES
from fantomes.schema import Real, Schema, Whole, readable_up_to
from fantomes_training import shipped
from fantomes_training.config import IMPORT, NetworkConfig, Play

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_FORMAT = 5
MANIFEST, WEIGHTS, TRAINER = "checkpoint.json", "weights.safetensors", "trainer.safetensors"
CONFIG, CHECKPOINTS, STAGE = "config.yaml", "checkpoints", "stage-"  # in a run's folder


class FileRecord(Schema):
    bytes: Whole
    sha256: str


class Manifest(Play):
    """The content of `checkpoint.json`."""

    FIGURES: ClassVar = ("score", "exploitability")  # the keys that were measured with its weights

    format_version: Annotated[Whole, readable_up_to(CHECKPOINT_FORMAT)] = CHECKPOINT_FORMAT
    game: str
    rules_version: Whole
    options: dict[str, Any]
    role: str | None  # the only side that it plays, if any
    layout: dict[str, list[int]]
    network: NetworkConfig | None  # None for a user's own network
    network_name: str | None = Field(default=None, pattern=f"^{IMPORT.pattern}$")  # of that one; only ever shown
    module_versions: dict[str, Whole] = Field(default_factory=dict)  # each module's `_version`, as torch stores it
    steps: Whole
    seconds: Real
    seed: Whole
    score: Real | None  # in its run's evaluation, if it had one
    exploitability: Real | None = None  # likewise, where that picks its run's best
    config: dict[str, Any]
    custom: list[str] = Field(default_factory=list)  # what `train` was given in code: network, reward, opponent, loss
    versions: dict[str, str]
    files: dict[str, FileRecord]
    weights_in: str | None = Field(default=None, pattern=r"^[\w-]{1,100}$")  # a checkpoint beside it, or a shipped one


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Refuses one that this version of its game cannot use."""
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
            raise FantomesError(f"{folder} is a checkpoint for another game, {manifest.game!r}, unknown here")
        if manifest.rules_version != game.rules_version:
            raise FantomesError(
                f"{folder} was made for rules version {manifest.rules_version} of {game.name}; "
                f"this fantomes plays rules version {game.rules_version}"
            )
        if manifest.role not in (None, *game.roles):
            raise FantomesError(f"{path} is corrupted: {game.name} has no role {manifest.role!r}")
        if WEIGHTS not in manifest.files:
            raise FantomesError(f"{folder} is incomplete: {WEIGHTS} is missing")
        # A block has two square matrices, of at least two bytes a weight.
        if (network := manifest.network) and 4 * network.blocks * network.width**2 > manifest.files[WEIGHTS].bytes:
            raise FantomesError(f"{path} is corrupted: it describes another network than its files can hold")
        if list(manifest.layout.items()) != list(game.layout.signature().items()):
            raise FantomesError(
                f"{folder} was made for another observation layout than this fantomes has for game {game.name}"
            )
        return cls(folder, manifest)

    @property
    def hash(self) -> str:
        """What its weights are known by."""
        return self.manifest.files[WEIGHTS].sha256[:HASH_DIGITS]

    def read(self, name: str) -> bytes:
        """One of its files, checked against the manifest."""
        path, record = self.folder / name, self.manifest.files.get(name)
        if self.manifest.weights_in and name == WEIGHTS and not path.exists():
            return self._shared_weights(self.manifest.weights_in)
        if record is None or not path.is_file():
            raise FantomesError(f"{self.folder} is incomplete: {name} is missing")
        if (size := path.stat().st_size) < record.bytes:
            raise FantomesError(f"{path} is cut short: {size:,} of {record.bytes:,} bytes")
        if size > record.bytes or hashlib.sha256(data := path.read_bytes()).hexdigest() != record.sha256:
            raise FantomesError(f"{path} is corrupted: it does not match the checksum in {MANIFEST}")
        return data

    def tensors(self, name: str) -> "dict[str, Tensor]":
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return load(self.read(name))
        except SafetensorError as error:
            raise FantomesError(f"{self.folder / name} is corrupted: {error}") from None

    def _shared_weights(self, holder: str) -> bytes:
        """Those with the right checksum: beside it, or shipped under any name, since a name's weights may change."""
        whole = self.manifest.model_copy(update={"weights_in": None})
        for folder in (self.folder.resolve().parent / holder, *shipped.checkpoints(retired=True).values()):
            with suppress(FantomesError):
                return Checkpoint(folder, whole).read(WEIGHTS)
        raise FantomesError(
            f"{self.folder} shares its weights with {holder}, and no {holder} beside it or in this fantomes has them; "
            f"copy {holder}/{WEIGHTS} into it from where it came"
        )


def is_intact(folder: Path, to_resume: bool = False) -> bool:
    """Whether the manifest and the weights can be read, and `to_resume` from, the trainer's state too."""
    try:
        return all(map(Checkpoint.open(folder).read, [WEIGHTS, TRAINER] if to_resume else [WEIGHTS]))
    except FantomesError:
        return False


def encode(manifest: Manifest, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The content of a checkpoint folder, file by file."""
    records = {
        name: FileRecord(bytes=len(data), sha256=hashlib.sha256(data).hexdigest()) for name, data in files.items()
    }
    return {
        **files,
        MANIFEST: manifest.model_copy(update={"files": records}).model_dump_json(indent=1).encode() + b"\n",
    }


def encode_tensors(tensors: "Mapping[str, Tensor]") -> bytes:
    from safetensors.torch import save

    return save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()})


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
    if newest and latest.exists() and not is_intact(latest) and is_intact(newest[0]):
        warnings.warn(f"{latest} is damaged; using its copy, {newest[0]}", stacklevel=2)
        return newest[0]
    for candidate in (folder, latest, *newest, folder / "best"):
        if (candidate / MANIFEST).exists():
            return candidate
    if (folder / CONFIG).exists():
        raise FantomesError(f"the run {folder} has no checkpoint yet")
    raise FantomesError(f"{folder} is neither a run nor a checkpoint: {MANIFEST} is missing")


def checkpoint_folder(spec: str | PathLike[str]) -> Path | None:
    """The checkpoint that a shipped name or a folder stands for. None if `spec` is neither."""
    if isinstance(spec, str) and (folder := shipped.checkpoints(retired=True).get(spec)):
        return folder
    return find_checkpoint(path) if os.path.isdir(path := user_path(spec)) else None  # noqa: PTH112 (Path raises on a long name)


def pinned(name: str, weights: str) -> str:
    """The spec that has these weights today, of a shipped name or a folder that had them: itself, a retired name
    of the same role, or an earlier checkpoint of its run."""
    path, names = user_path(name), shipped.checkpoints(retired=True)
    if is_exported(name) and OnnxAgent.open(name).weights_hash == weights:
        return name
    runs = [] if name in names else [path, path.parent]  # a run, or one's `latest` or `best`
    roles = {each: Checkpoint.open(folder).manifest.role for each, folder in names.items() if name in names}
    retired = [other for other in roles if roles[other] == roles[name]]
    for spec in (name, *retired, *(str(each) for run in runs for each in (*saved_checkpoints(run), run / "best"))):
        with suppress(FantomesError):
            if (folder := checkpoint_folder(spec)) and Checkpoint.open(folder).hash == weights:
                return spec
    raise FantomesError(
        f"{name} no longer has the weights that it had at the start ({weights}); put them back, "
        "or start a new run against today's, with init_from"
    )
