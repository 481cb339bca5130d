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
from fantomes.agents import Agent, Rules, changed_rules
from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes.game import Game
from fantomes.layout import Array
from fantomes.memory import Memory
from fantomes.registry import game_class
from fantomes.schema import Real, Schema, Whole, readable_up_to

EXPORT_FORMAT = 1
HASH_DIGITS = 16  # of a file's SHA-256, which its weights are known by
INPUTS = ("observation", "action_mask", "state")  # the last of each only for a network with memory
OUTPUTS = ("probabilities", "value", "next_state")
_FROM_JSON = BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value)


class Metadata(Schema):
    format_version: Annotated[Whole, readable_up_to(EXPORT_FORMAT)] = EXPORT_FORMAT
    game: str
    rules_version: Whole
    rules: Annotated[dict[str, Any], _FROM_JSON]
    # The rules that are constants of the graph. A file that does not say may have any that a built-in network uses.
    fixed_rules: Annotated[tuple[str, ...], _FROM_JSON] = ("board", "capture", "teleport", "view_radius")
    role: str  # the only side that it plays, or empty
    layout: Annotated[dict[str, list[int]], _FROM_JSON]
    temperature: Real

    def as_text(self) -> dict[str, str]:
        """ONNX metadata holds only strings."""
        return {key: value if isinstance(value, str) else json.dumps(value) for key, value in self}


def is_exported(spec: str | PathLike[str]) -> bool:
    """Whether a name is that of an ONNX file, which need not exist."""
    return str(spec).lower().endswith(".onnx") and not os.path.isdir(user_path(spec))  # noqa: PTH112 (Path raises on a long name)


def import_extra(name: str) -> Any:
    """Import a package of the extra `onnx`, or say how to install it."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers
    try:
        return importlib.import_module(name)
    except ImportError:
        fix = "pip install '.[onnx]', or './envs[onnx]' only to play them"
        raise FantomesError(f"ONNX files need {name}: {fix}") from None


class OnnxAgent(Agent):
    """Plays the ONNX model in `model`. `OnnxAgent.open` reads one from a file."""

    game: Game[Any]
    memory: Memory
    weights_hash: str

    def __init__(self, model: bytes) -> None:
        self._model = model
        self.weights_hash = hashlib.sha256(model).hexdigest()[:HASH_DIGITS]
        metadata = self._read_metadata()
        self.game = game_class(metadata.game)(**metadata.rules)
        self.role = metadata.role or None
        self._fixed_rules = metadata.fixed_rules
        input_sizes = {each.name: each.shape[1] for each in self._session.get_inputs()}
        self.memory = Memory(input_sizes.get("state", 0))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        with errors_of(path):
            file = user_path(path)
            if not os.path.isfile(file):  # noqa: PTH113
                raise FantomesError("no such file")
            return cls(file.read_bytes())

    def _read_metadata(self) -> Metadata:
        stored = self._session.get_modelmeta().custom_metadata_map
        if "game" not in stored:
            raise FantomesError("it has no game in its metadata, so `fantomes export` did not write it")
        ours = {key: value for key, value in stored.items() if key in Metadata.model_fields}
        metadata = Metadata.parse(ours, "its metadata")
        kind = game_class(metadata.game)
        same_layout = list(metadata.layout.items()) == list(kind.layout.signature().items())
        if metadata.rules_version != kind.rules_version or not same_layout:
            raise FantomesError(f"it was made for another version of {kind.name}'s rules or observations")
        return metadata

    @cached_property
    def _session(self) -> Any:
        """It has one thread, so that it survives a fork and does not compete with a learner."""
        runtime = import_extra("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            return runtime.InferenceSession(self._model, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise FantomesError(f"ONNX Runtime cannot load it: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled, so a copy opens its own."""
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def for_rules(self, game: Rules) -> Agent:
        changed = changed_rules(self.game.settings(), game)
        for key in self._fixed_rules:
            if key in changed:
                raise FantomesError(
                    f"its graph is fixed to {key}={changed[key]}; export its source again with these `rules=`"
                )
        return self

    def act(
        self, observations: Array, action_masks: Array, rng: np.random.Generator, games: Array | None = None
    ) -> Array:
        chances, _ = self.predict(observations, action_masks, games)
        return sample_actions(chances, action_masks, rng)

    @property
    def has_probabilities(self) -> bool:
        return super().has_probabilities and self.is_stateless

    def probabilities(self, observations: Array, action_masks: Array) -> Array:
        return self.predict(observations, action_masks)[0]

    def predict(self, observations: Array, action_masks: Array, games: Array | None = None) -> tuple[Array, Array]:
        """The probabilities that `act` draws from, and the mover's value. This call advances a recurrent state."""
        observations = checked_observations(observations, self.game)
        if not len(observations):
            return empty_prediction(self.game)
        inputs = {"observation": np.asarray(observations, np.int8), "action_mask": np.asarray(action_masks, np.int8)}
        if self.memory.size:
            inputs["state"] = self.memory.of_rows(games, len(observations))
        chances, values, *next_state = self._session.run(None, inputs)
        if np.isnan(chances).any():
            raise FantomesError("this agent's network outputs NaN, so it has no policy to play")
        if next_state:
            self.memory.write(np.asarray(games), next_state[0])
        return chances, values


def checked_observations(observations: Any, game: Game[Any]) -> Array:
    """The observations as an array, or an error if they are no batch of this game's."""
    shape, size = np.shape(observations), game.layout.size
    if shape[1:] != (size,):
        raise FantomesError(f"this agent takes {game.name} observations of shape (batch, {size}), not {shape}")
    return np.asarray(observations)


def empty_prediction(game: Game[Any]) -> tuple[Array, Array]:
    """What `predict` returns for a batch of no rows, which a network cannot be run on."""
    return np.zeros((0, game.num_actions), np.float32), np.zeros(0, np.float32)
