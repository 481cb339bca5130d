"""An agent in a `.onnx` file, as `fantomes export` writes it. It plays with ONNX Runtime, and needs no torch."""

import hashlib
import importlib
import json
import os
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator

from fantomes.actions import sample_actions
from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.registry import game_class
from fantomes.schema import Real, Schema, Whole, readable_up_to

EXPORT_FORMAT = 1
INPUTS, OUTPUTS = ("observation", "action_mask", "state"), ("probabilities", "value", "next_state")  # a state if any
_FROM_JSON = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class Metadata(Schema):
    format_version: Annotated[Whole, readable_up_to(EXPORT_FORMAT)] = EXPORT_FORMAT
    game: str
    rules_version: Whole
    rules: Annotated[dict[str, Any], _FROM_JSON]
    role: str  # the only side that it plays, or empty
    layout: Annotated[dict[str, list[int]], _FROM_JSON]
    temperature: Real

    def as_text(self) -> dict[str, str]:
        """ONNX keeps only strings."""
        return {key: value if isinstance(value, str) else json.dumps(value) for key, value in self}


def is_exported(spec: str | PathLike[str]) -> bool:
    return str(spec).lower().endswith(".onnx") and not os.path.isdir(user_path(spec))  # noqa: PTH112 (Path raises on a long name)


def import_extra(name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers
    try:
        return importlib.import_module(name)
    except ImportError:
        fix = "pip install '.[onnx]', or './envs[onnx]' only to play them"
        raise FantomesError(f"ONNX files need {name}: {fix}") from None


class OnnxAgent(Agent):
    game: Game[Any]
    memory: Memory
    weights_hash: str

    def __init__(self, model: bytes) -> None:
        self._model = model
        self.weights_hash = hashlib.sha256(model).hexdigest()[:16]
        stored = self._session.get_modelmeta().custom_metadata_map
        if "game" not in stored:
            raise FantomesError("it has no game in its metadata, so `fantomes export` did not write it")
        metadata = Metadata.parse({key: stored[key] for key in Metadata.model_fields if key in stored}, "its metadata")
        kind = game_class(metadata.game)
        made_for = metadata.rules_version, list(metadata.layout.items())
        if made_for != (kind.rules_version, list(kind.layout.signature().items())):
            raise FantomesError(f"it was made for another version of {kind.name}'s rules or observations")
        self.game, self.role = kind(**metadata.rules), metadata.role or None
        self.memory = Memory(sum(each.shape[1] for each in self._session.get_inputs() if each.name == INPUTS[2]))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        with errors_of(path):
            if not os.path.isfile(file := user_path(path)):  # noqa: PTH113
                raise FantomesError("no such file")
            return cls(file.read_bytes())

    @cached_property
    def _session(self) -> Any:
        """With one thread, so that it survives a fork and does not spin beside a learner."""
        runtime = import_extra("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            return runtime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base of their own
            raise FantomesError(f"ONNX Runtime cannot load it: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        return sample_actions(self.predict(observations, action_masks, games)[0], action_masks, rng)

    @property
    def has_probabilities(self) -> bool:
        return super().has_probabilities and self.is_stateless

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        return self.predict(observations, action_masks)[0]

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        """The chances that `act` draws from, and the mover's value. A memory takes this for a turn."""
        inputs, size = [np.asarray(each, np.int8) for each in (observations, action_masks)], self.game.layout.size
        if (shape := inputs[0].shape)[1:] != (size,):
            raise FantomesError(f"this agent takes {self.game.name} observations of shape (batch, {size}), not {shape}")
        if self.memory.size:
            inputs.append(self.memory.of_rows(games, shape[0]))
        chances, values, *states = self._session.run(None, dict(zip(INPUTS, inputs, strict=False)))
        if np.isnan(chances).any():
            raise FantomesError("this agent's network outputs NaN, so it has no policy to play")
        if states:
            self.memory.write(np.asarray(games), states[0])
        return chances, values
