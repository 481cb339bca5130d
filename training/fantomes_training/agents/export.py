"""`export`: an agent's network, with its mask and its temperature, as an ONNX graph."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fantomes.agents import Agent
from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes.exported import INPUTS, OUTPUTS, Metadata, OnnxAgent, import_extra, is_exported
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.random_state import keeping_random_state
from fantomes_training.agents.specs import Spec, choose_game, read_spec
from fantomes_training.networks.inference import NetworkAgent, tempered, unwrapped
from fantomes_training.networks.network import Network
from fantomes_training.output import write_atomically

_OPSET = 18  # the first with bitwise operators
_EXAMPLE_ROWS = 2  # torch.export takes a size of 1 for a constant


class _Graph(nn.Module):
    """What is exported: from observations and masks to probabilities and values."""

    def __init__(self, agent: NetworkAgent) -> None:
        super().__init__()
        self.network = copy.deepcopy(unwrapped(agent.network)).cpu()
        self._secret_actions = agent.game.secret_actions
        self._temperature = agent.temperature

    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        states = () if state is None else (state,)
        logits, values, *next_states = self.network(observation.float(), *states)
        probabilities = tempered(logits, action_mask, self._secret_actions, self._temperature)
        return probabilities, values.reshape(-1), *next_states


def export(
    agent: Spec, onnx: str | PathLike[str], *, network: Networks = None, rules: Mapping[str, Any] | None = None
) -> Path:
    """Write an agent's network to the file `onnx`, and return its path. `rules` override those of its training.

    It replaces an earlier export, but no other file.
    """
    source = read_spec(agent, network)
    path = _checked_path(onnx)
    if not source.weights:
        raise FantomesError(f"{source.name} has no network to export")
    player = source.load(choose_game([source], None, rules))
    with errors_of(source.name):
        model = _convert(_exportable(player, source.name))
        OnnxAgent(model)  # refuses an operator that ONNX Runtime lacks
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, model)
    return path


def _checked_path(name: str | PathLike[str]) -> Path:
    path = user_path(name)
    if not is_exported(path):
        raise FantomesError(f"{path} must be a file whose name ends in .onnx, to be known as an agent")
    import_extra("onnxruntime")
    if path.exists() and (not path.is_file() or path.stat().st_size):
        try:
            OnnxAgent.open(path)
        except FantomesError:
            raise FantomesError(f"{path} exists and is not an exported agent; choose another `onnx=`") from None
    return path


def _exportable(agent: Agent, name: str) -> NetworkAgent:
    if not isinstance(agent, NetworkAgent) or type(agent).act is not NetworkAgent.act:
        raise FantomesError(
            "a graph holds one network that `fantomes train` made, and no search, team, adaptation or other code; "
            f"this is a {agent.class_name}"
        )
    noise = agent.per_game_noise()
    if noise:
        raise FantomesError(f"a graph cannot hold per-game noise; export {name}@{noise[0]}=0 to play without it")
    return agent


def _convert(agent: NetworkAgent) -> bytes:
    import_extra("onnxscript")
    game = agent.game
    inputs = [torch.zeros(_EXAMPLE_ROWS, size, dtype=torch.int8) for size in (game.layout.size, game.num_actions)]
    if agent.memory.size:
        inputs.append(torch.zeros(_EXAMPLE_ROWS, agent.memory.size))
    batch = torch.export.Dim("batch", max=2**31)  # with no bound, sizes that follow from it overflow
    shapes = [{0: batch}] * len(inputs)
    try:
        with _silence(), keeping_random_state(), torch.no_grad():
            # Given the module itself, the ONNX exporter would silently settle for one batch size.
            program = torch.export.export(_Graph(agent).eval(), tuple(inputs), dynamic_shapes=shapes)
            converted: Any = torch.onnx.export(
                program,
                opset_version=_OPSET,
                verbose=False,
                input_names=INPUTS[: len(inputs)],
                output_names=OUTPUTS[: len(inputs)],
                dynamic_shapes=shapes,
            )
    except Exception as error:  # a user's `forward` may fail in any way on symbolic tensors
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FantomesError(f"torch cannot export this network for every batch size: {cause}") from error
    import_extra("onnx_ir.passes.common").ClearMetadataAndDocStringPass()(converted.model)  # they hold stack traces
    converted.model.metadata_props.update(_metadata(agent).as_text())
    return converted.model_proto.SerializeToString()


def _metadata(agent: NetworkAgent) -> Metadata:
    network = unwrapped(agent.network)
    return Metadata(
        game=agent.game.name,
        rules_version=agent.game.rules_version,
        rules=agent.game.settings(),
        fixed_rules=network.fixed_rules if isinstance(network, Network) else (),
        role=agent.role or "",
        layout=agent.game.layout.signature(),
        temperature=agent.temperature,
    )


@contextmanager
def _silence() -> Iterator[None]:
    """Hide the exporter's logs and warnings, which are about its own workings."""
    disabled_before = logging.root.manager.disable
    logging.disable(max(disabled_before, logging.ERROR))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled_before)
