"""A checkpoint: a folder with a manifest, the weights, and in a run the state of the trainer."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field

from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes.exported import HASH_DIGITS
from fantomes.registry import GAMES
from fantomes.schema import Real, Schema, Whole, readable_up_to
from fantomes_training import shipped
from fantomes_training.config import IMPORT, NetworkConfig, Play

if TYPE_CHECKING:
    from torch import Tensor

CHECKPOINT_FORMAT = 5
MANIFEST = "checkpoint.json"
WEIGHTS = "weights.safetensors"
TRAINER = "trainer.safetensors"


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
    """A folder whose manifest has been read and checked. Its other files are read on demand."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read its manifest, and refuse a checkpoint that this version of its game cannot use."""
        manifest = _read_manifest(folder / MANIFEST)
        _check_game(manifest, folder)
        _check_size(manifest, folder)
        return cls(folder, manifest)

    @property
    def hash(self) -> str:
        """The start of the SHA-256 of its weights, which results and runs record."""
        return self.manifest.files[WEIGHTS].sha256[:HASH_DIGITS]

    def read(self, name: str) -> bytes:
        """One of its files, checked against the manifest."""
        path = self.folder / name
        record = self.manifest.files.get(name)
        if self.manifest.weights_in and name == WEIGHTS and not path.exists():
            return self._shared_weights(self.manifest.weights_in)
        if record is None or not path.is_file():
            raise FantomesError(f"{self.folder} is incomplete: {name} is missing")
        size = path.stat().st_size
        if size < record.bytes:
            raise FantomesError(f"{path} is cut short: {size:,} of {record.bytes:,} bytes")
        if size == record.bytes:  # a larger file is not even read
            data = path.read_bytes()
            if hashlib.sha256(data).hexdigest() == record.sha256:
                return data
        raise FantomesError(f"{path} is corrupted: it does not match the checksum in {MANIFEST}")

    def tensors(self, name: str) -> "dict[str, Tensor]":
        """The tensors in one of its files."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        try:
            return load(self.read(name))
        except SafetensorError as error:
            raise FantomesError(f"{self.folder / name} is corrupted: {error}") from None

    def _shared_weights(self, holder: str) -> bytes:
        """The weights with the right checksum, from `holder` beside it or from any shipped checkpoint.

        Any will do, since a shipped name may have other weights by now.
        """
        unshared = self.manifest.model_copy(update={"weights_in": None})
        for folder in (self.folder.resolve().parent / holder, *shipped.checkpoints(retired=True).values()):
            with suppress(FantomesError):
                return Checkpoint(folder, unshared).read(WEIGHTS)
        raise FantomesError(
            f"{self.folder} shares its weights with {holder}, and no {holder} beside it or in this fantomes has them; "
            f"copy {holder}/{WEIGHTS} into it from where it came"
        )


def _read_manifest(path: Path) -> Manifest:
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        has_start = not text.strip() or text.lstrip().startswith("{")
        has_end = text.rstrip().endswith("\n}")
        fault = "cut short" if has_start and not has_end else "corrupted"
        raise FantomesError(f"{path} is {fault}: it is not valid JSON") from None
    return Manifest.parse(data, str(path))


def _check_game(manifest: Manifest, folder: Path) -> None:
    game = GAMES.get(manifest.game)
    if game is None:
        raise FantomesError(f"{folder} is a checkpoint for another game, {manifest.game!r}, unknown here")
    if manifest.rules_version != game.rules_version:
        raise FantomesError(
            f"{folder} was made for rules version {manifest.rules_version} of {game.name}; "
            f"this fantomes plays rules version {game.rules_version}"
        )
    if manifest.role not in (None, *game.roles):
        raise FantomesError(f"{folder / MANIFEST} is corrupted: {game.name} has no role {manifest.role!r}")
    if list(manifest.layout.items()) != list(game.layout.signature().items()):
        raise FantomesError(
            f"{folder} was made for another observation layout than this fantomes has for game {game.name}"
        )


def _check_size(manifest: Manifest, folder: Path) -> None:
    """Refuse a network that is larger than its file, before any memory is spent on building it."""
    if WEIGHTS not in manifest.files:
        raise FantomesError(f"{folder} is incomplete: {WEIGHTS} is missing")
    network = manifest.network
    # A block has two square matrices, of at least two bytes a weight.
    if network and 4 * network.blocks * network.width**2 > manifest.files[WEIGHTS].bytes:
        raise FantomesError(f"{folder / MANIFEST} is corrupted: it describes another network than its files can hold")


def is_intact(folder: Path, to_resume: bool = False) -> bool:
    """Whether the manifest and the weights can be read. `to_resume` also asks for the trainer's state."""
    try:
        checkpoint = Checkpoint.open(folder)
        checkpoint.read(WEIGHTS)
        if to_resume:
            checkpoint.read(TRAINER)
    except FantomesError:
        return False
    return True


def encode(manifest: Manifest, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The content of a checkpoint folder: these files, and the manifest with their checksums."""
    records = {
        name: FileRecord(bytes=len(data), sha256=hashlib.sha256(data).hexdigest()) for name, data in files.items()
    }
    text = manifest.model_copy(update={"files": records}).model_dump_json(indent=1) + "\n"
    return {**files, MANIFEST: text.encode()}


def encode_tensors(tensors: "Mapping[str, Tensor]") -> bytes:
    """The content of a safetensors file."""
    from safetensors.torch import save

    return save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()})
