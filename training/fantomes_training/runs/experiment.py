"""An experiment: all that decides what a run trains. Resuming, sweeps and reports compare this one value.

A run stores it in two files. `config.yaml` has the config, and `origin.json` has the rest.
"""

import json
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from fantomes.documents import read_text
from fantomes.errors import FantomesError
from fantomes.schema import Schema, Whole, readable_up_to
from fantomes_training import migrations, shipped
from fantomes_training.agents.checkpoint import Checkpoint
from fantomes_training.agents.locations import CONFIG, stage_folders
from fantomes_training.agents.own_networks import BUILT_IN
from fantomes_training.config import CODE_KEYS, Config, Play, as_yaml, stages_of
from fantomes_training.output import write_atomically
from fantomes_training.runs.fingerprints import Fingerprint
from fantomes_training.runs.folder import ORIGIN, holds_a_run, newest_checkpoint, stored_config
from fantomes_training.runs.user_code import how_to_give

ORIGIN_FORMAT = 3
MAY_CHANGE_ON_RESUME = (
    *("total_steps", "minutes"),
    *("threads", "device", "precision"),
    *("checkpoint_every", "keep_checkpoints"),
    *Play.model_fields,
)


class Origin(Schema):
    """The content of `origin.json`."""

    format_version: Annotated[Whole, readable_up_to(ORIGIN_FORMAT)] = ORIGIN_FORMAT
    ranks: Whole = 1
    given: dict[str, Fingerprint] = Field(default_factory=dict)
    checkpoints: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class Experiment:
    """A config, the user's code and the weights that a run meets.

    Code is known by its `Fingerprint`, which is compared in three steps. Code with another name, or with other
    arguments, is other code, and a resume refuses it. Code that differs only in its source is an edit.
    """

    config: Config  # it knows which of its keys were set
    code: Mapping[str, Fingerprint] = field(default_factory=dict)  # the user's, by argument of `train`
    weights: Mapping[str, str] = field(default_factory=dict)  # the hash behind each checkpoint name that it meets
    ranks: int = 1  # at its start

    @classmethod
    def read(cls, run: Path) -> Self:
        """That of a run of any release."""
        config = stored_config(run)
        origin = _read_origin(run, config)
        return cls(config, origin.given, origin.checkpoints, origin.ranks)

    @classmethod
    def find(cls, folder: Path | None) -> Self | None:
        """None if there is no run in `folder`."""
        return cls.read(folder) if folder and holds_a_run(folder) else None

    def write(self, run: Path) -> None:
        """The config comes last, since it is what marks the folder as a run."""
        origin = Origin(ranks=self.ranks, given=dict(self.code), checkpoints=dict(self.weights))
        write_atomically(run / ORIGIN, origin.model_dump_json(indent=1).encode() + b"\n")
        write_atomically(run / CONFIG, as_yaml(self.config))

    def shipped_weights(self) -> dict[str, str]:
        """What the shipped names meant for this experiment."""
        return {name: weights for name, weights in self.weights.items() if name in shipped.checkpoints()}

    def settings(self) -> dict[str, Any]:
        """All of it but the seed, as flat plain data. The entries that differ tell two experiments apart."""
        settings = self.readable_settings()
        settings |= {f"weights of {name}": weights for name, weights in self.weights.items()}
        settings |= {f"given {argument}": code.label for argument, code in self.code.items()}
        return settings

    def readable_settings(self) -> dict[str, Any]:
        """The same without hashes: the config, and the user's code by its names and arguments."""
        settings = _compared_keys(self.config, ["seed"]) | {"ranks": self.ranks}
        for argument, code in self.code.items():
            settings[f"given {argument}"] = code.name
            settings |= {f"{argument}({name})": value for name, value in (code.arguments or {}).items()}
        return settings

    def is_seed_of(self, other: Self) -> bool:
        """Whether the two differ in nothing but, perhaps, the seed."""
        return (
            _compared_keys(self.config, ["seed"]) == _compared_keys(other.config, ["seed"])
            and (self.weights, self.ranks) == (other.weights, other.ranks)
            and self.code.keys() == other.code.keys()
            and all(code.is_same(other.code[argument]) for argument, code in self.code.items())
        )

    def resumed_as(self, asked: Self, folder: Path, may_change: Collection[str], has_trained: bool) -> Self:
        """The experiment to store when this one is resumed as `asked`. Refuses a different experiment.

        `may_change` has the config keys that may differ. Edited source code is allowed too, so that a user can mend
        it. If the run `has_trained`, that edit is recorded, and no report takes the run for a seed of either version.
        """
        self.check_same_config(asked.config, folder, may_change)
        self._check_same_arguments(asked, folder)
        code = {}
        for argument, old in self.code.items():
            new = asked.code[argument]
            if old.has_code_of(new):
                # The stored hash stays, so that the run still matches its other seeds. A record with no name is from
                # a release that stored too little to compare, and takes today's hash.
                fingerprint = old.fingerprint if old.name else new.fingerprint
                code[argument] = new.model_copy(update={"fingerprint": fingerprint, "edited_from": old.edited_from})
                continue
            message = f"{folder} was started with the {argument} {new.name}, and this one's code or state differs"
            warnings.warn(message, stacklevel=2)
            edited_from = (*old.edited_from, old.fingerprint) if has_trained else ()
            code[argument] = new.model_copy(update={"edited_from": edited_from})
        return replace(asked, code=code, weights={**asked.weights, **self.weights}, ranks=self.ranks)

    def check_same_config(self, asked: Config, folder: Path, may_change: Collection[str]) -> None:
        if bool(self.config.stages) != bool(asked.stages):
            raise FantomesError(f"{folder} was started {'with' if self.config.stages else 'without'} stages")
        old = _compared_keys(self.config, may_change)
        new = _compared_keys(asked, may_change)
        for key in old | new:
            if (key in old, old.get(key)) != (key in new, new.get(key)):
                raise FantomesError(
                    f"{folder} was started with {key}={old.get(key)}, not {new.get(key)}. To go on, use that value. "
                    "To change it, choose another `out=`; the key init_from starts a new run from trained weights"
                )

    def _check_same_arguments(self, asked: Self, folder: Path) -> None:
        """Refuse code that is missing or added, has another name, or was made with other arguments."""
        if ("network" in self.code) != ("network" in asked.code):
            name = self.config.network_name if "network" in self.code else BUILT_IN
            raise FantomesError(f"{folder} trains another network; resume it with {how_to_give('network', name)} first")
        added = asked.code.keys() - self.code.keys()
        if added:
            raise FantomesError(f"{folder} was started without {how_to_give(min(added), None)}; resume it without")
        for argument, old in self.code.items():
            if argument not in asked.code:
                raise FantomesError(f"{folder} was started with {how_to_give(argument, old.name)}; resume it with that")
            new = asked.code[argument]
            change = old.changed_argument(new)
            if not old.has_name_of(new):
                other = new.name
            elif change:
                other = f"one with other weights or settings ({change})"
            else:
                continue
            raise FantomesError(
                f"{folder} was started with the {argument} {old.name}, not {other}; "
                "resume it with the same one, or choose another `out=`"
            )


def _compared_keys(config: Config, left_out: Collection[str]) -> dict[str, Any]:
    """The code is compared by its fingerprints, and not by the names that the config has for it."""
    ignored = {"format_version", *CODE_KEYS.values(), *left_out}
    return {key: value for key, value in config.dotted().items() if key not in ignored}


def _read_origin(run: Path, config: Config) -> Origin:
    specs = [spec for stage in stages_of(config) for _, spec in stage.named_agents()]
    path = migrations.origin_file([folder / ORIGIN for folder in (run, *stage_folders(run))])
    if path is None:
        last = newest_checkpoint(run)
        manifest = Checkpoint.open(last).manifest.model_dump() if last else {}
        return Origin.parse(migrations.missing_origin(manifest, specs, run), str(run))
    try:
        return Origin.parse(migrations.upgrade_origin(json.loads(read_text(path)), specs), str(path))
    except (json.JSONDecodeError, RecursionError, LookupError, TypeError, AttributeError):
        raise FantomesError(f"{path} is damaged; delete it to go on without its checks") from None
