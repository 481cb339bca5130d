"""`export`: an agent's network, with its mask and its temperature, as an ONNX graph."""

import copy
import logging
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fantomes.documents import user_path
from fantomes.errors import FantomesError, errors_of
from fantomes.exported import INPUTS, OUTPUTS, Metadata, OnnxAgent, import_extra, is_exported
from fantomes_training.agents.own_networks import Networks
from fantomes_training.agents.specs import Spec, choose_game, read_spec
from fantomes_training.networks.inference import NetworkAgent, tempered
from fantomes_training.output import write_atomically

_OPSET = 18  # the first with bitwise operators


class _Graph(nn.Module):
    def __init__(self, agent: NetworkAgent) -> None:
        super().__init__()
        self.network = copy.deepcopy(agent.network).cpu()
        self._secret_actions, self._temperature = agent.game.secret_actions, agent.temperature

    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor | None = None) -> tuple[Tensor, ...]:
        logits, values, *after = self.network(observation.float(), *(() if state is None else (state,)))
        return tempered(logits, action_mask, self._secret_actions, self._temperature), values.reshape(-1), *after


def export(
    agent: Spec, onnx: str | PathLike[str], *, network: Networks = None, rules: Mapping[str, Any] | None = None
) -> Path:
    """Write an agent's network to the file `onnx`, and return its path. `rules` override those of its training."""
    source, path = read_spec(agent, network), user_path(onnx)
    if not is_exported(path):
        raise FantomesError(f"{path} must be a file whose name ends in .onnx, to be known as an agent")
    if not source.weights:
        raise FantomesError(f"{source.name} has no network to export")
    player = source.load(choose_game([source], None, rules))
    with errors_of(source.name):
        if not isinstance(player, NetworkAgent) or type(player).act is not NetworkAgent.act:
            raise FantomesError(
                "a graph holds one network that `fantomes train` made, and no search, team, adaptation or other code; "
                f"this is a {type(player).__name__}"
            )
        for option in player.per_game_noise():
            raise FantomesError(f"a graph cannot hold per-game noise; export {source.name}@{option}=0 instead")
        model = _convert(player)
        OnnxAgent(model)  # refuses an operator that ONNX Runtime lacks
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, model)
    return path


def _convert(agent: NetworkAgent) -> bytes:
    for package in ("onnxruntime", "onnxscript"):
        import_extra(package)
    game, count = agent.game, 3 if agent.memory.size else 2
    examples = [torch.zeros(2, size, dtype=torch.int8) for size in (game.layout.size, game.num_actions)]
    inputs = (*examples, torch.zeros(2, agent.memory.size))[:count]
    shapes = [{0: torch.export.Dim("batch", max=2**31)}] * count  # with no bound, sizes that follow from it overflow
    names: Any = {"input_names": INPUTS[:count], "output_names": OUTPUTS[:count], "dynamic_shapes": shapes}
    logging.disable(logging.ERROR)  # the exporter talks of its own workings
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            # Given the module itself, the exporter would settle for one batch size without a word.
            program = torch.export.export(_Graph(agent).eval(), inputs, dynamic_shapes=shapes)
            converted: Any = torch.onnx.export(program, opset_version=_OPSET, verbose=False, **names)
    except Exception as error:  # a user's `forward` may fail in any way on symbolic tensors
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FantomesError(f"torch cannot export this network for every batch size: {cause}") from error
    finally:
        logging.disable(logging.NOTSET)
    metadata = Metadata(
        game=game.name,
        rules_version=game.rules_version,
        rules=game.settings(),
        role=agent.role or "",
        layout=game.layout.signature(),
        temperature=agent.temperature,
    )
    import_extra("onnx_ir.passes.common").ClearMetadataAndDocStringPass()(converted.model)  # of stack traces
    converted.model.metadata_props.update(metadata.as_text())
    return converted.model_proto.SerializeToString()
