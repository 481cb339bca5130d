"""Networks as plain torch modules, and as ONNX files."""

import copy
import json
import pickle
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest
import torch

import cnn
from fantomes import FantomesError, make_batch, make_game
from fantomes.exported import OnnxAgent
from fantomes_training import evaluate, export, load_agent
from fantomes_training.agents.specs import read_spec
from fantomes_training.config import NetworkConfig
from fantomes_training.games import profile_of
from fantomes_training.networks.inference import NetworkAgent, run_network
from fantomes_training.networks.recurrence import RecurrentState
from running import UPDATE, StopAt, in_process, train_tiny

SAMPLES = Path(__file__).parents[1] / "samples"
FOG = {"teleport": True, "view_radius": 2, "hidden_objectives": True}
NETWORKS = {
    "geister": ("geister", {}, {"move_kinds": True, "memory": 64}),
    "ludicitude": ("ludicitude", FOG, {"tactics": True, "dice": True}),
}


def turns(game, games, count):
    """The observations, masks and ids of each turn of some random games."""
    batch, rng = make_batch(game.name, games, seed=0, **game.settings()), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(count):
        yield step.observation, step.action_mask, np.arange(games)
        step = batch.step(game.scripted("random").act(step.observation, step.action_mask, rng))


def positions(game, games=16, count=60):
    return [np.concatenate(parts) for parts in zip(*turns(game, games, count), strict=True)][:2]


def shaken(name, rules, keys):
    """With weights that are far from their first, many of which are zero."""
    torch.manual_seed(0)
    network = profile_of(name).network(game := make_game(name, **rules), NetworkConfig(width=16, **keys)).eval()
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return game, network


def in_fp32(agent):
    agent.bf16 = False
    return agent


CAPTURES = {
    "plain": lambda network, inputs: network,
    "trace": torch.jit.trace,
    "compile": lambda network, inputs: torch.compile(network, backend="eager"),
}


@pytest.mark.parametrize(("name", "capture"), [*product(NETWORKS, ["plain", "trace"]), ("geister", "compile")])
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_a_module_gives_the_logits_of_play_on_inputs_that_it_was_not_shown(name, capture):
    game, network = shaken(*NETWORKS[name])
    observations, masks = positions(game)
    states = [torch.randn(len(masks), network.memory_size)] * bool(network.memory_size)
    inputs = (torch.tensor(observations), *states)
    with torch.no_grad():
        logits, values, *_ = CAPTURES[capture](network, tuple(each[:1] for each in inputs))(*inputs)
        played = run_network(network, observations, masks, False, None, RecurrentState(*states) if states else None)
    torch.testing.assert_close(logits[masks != 0], played.policy.logits)
    torch.testing.assert_close(values, played.values)


@pytest.mark.parametrize("name", ["geister", "pacman-teleport"])
def test_gradients_reach_the_observation(name):
    agent = load_agent(name)
    observations = torch.tensor(positions(agent.game, 4, 20)[0]).float().requires_grad_()
    agent.network(observations)[0].sum().backward()
    assert observations.grad.any()


@pytest.fixture(scope="module")
def geister(tmp_path_factory):
    return Path(in_process("export", "geister", "--onnx", tmp_path_factory.mktemp("onnx") / "new" / "geister.onnx"))


def assert_plays_alike(file, agent):
    observations, masks = positions(agent.game)
    for rows in (slice(None), slice(70, 71)):
        chances, values = OnnxAgent.open(file).predict(observations[rows], masks[rows])
        np.testing.assert_allclose(chances, agent.probabilities(observations[rows], masks[rows]), atol=1e-4)
        np.testing.assert_allclose(values, agent.predict(observations[rows], masks[rows])[1], atol=1e-4)


def test_geister_plays_alike_and_its_file_says_what_it_is(geister):
    assert_plays_alike(geister, agent := in_fp32(load_agent("geister")))
    metadata = {entry.key: entry.value for entry in onnx.load(geister).metadata_props}
    assert (metadata["game"], metadata["role"], json.loads(metadata["rules"])) == ("geister", "", agent.game.settings())
    assert json.loads(metadata["layout"])["own_blue"] == [6, 6]
    assert b"fantomes_training" not in geister.read_bytes()  # no path of this machine


def test_pacman_with_tactics_plays_alike_in_his_role(tmp_path):
    file = export("pacman-teleport", tmp_path / "pacman.onnx")
    assert_plays_alike(file, in_fp32(load_agent("pacman-teleport")))
    result = evaluate(file, "random", games=50)[0]
    assert (result["rules"]["teleport"], load_agent(file).role, result["score"] > 0.9) == (True, "pacman", True)


def test_a_users_network_with_memory_plays_alike(tmp_path):
    torch.manual_seed(0)
    game = make_game("ludicitude")
    agent = in_fp32(NetworkAgent(cnn.Recurrent(game.layout.size, game.num_actions), game))
    exported = load_agent(export(agent, tmp_path / "own.onnx"))
    for turn in turns(game, 5, 6):
        for ours, theirs in zip(exported.predict(*turn), agent.predict(*turn), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)
    exported.finish(None, None, np.arange(3))
    assert (len(exported.memory), exported.has_probabilities) == (2, False)


def test_it_draws_its_actions_by_its_chances(geister):
    agent = pickle.loads(pickle.dumps(copy.deepcopy(load_agent(geister))))
    observations, masks = (each[[0] * 3000] for each in positions(agent.game, 1, 1))
    actions = agent.act(observations, masks, np.random.default_rng(0))
    chances = agent.probabilities(observations[:1], masks[:1])[0]
    np.testing.assert_allclose(np.bincount(actions, minlength=len(chances)) / len(actions), chances, atol=0.02)


def test_an_environment_plays_against_it_without_torch(geister):
    script = """
import sys
sys.modules["torch"] = sys.modules["fantomes_training"] = None
import gymnasium, fantomes
env = gymnasium.make("fantomes/Geister-v0", opponent="geister.onnx")
(seen, _), over = env.reset(seed=0), False
while not over:
    seen, reward, over, _, _ = env.step(seen["action_mask"].argmax())
assert reward == -1
"""
    subprocess.run([sys.executable, "-c", script], cwd=geister.parent, check=True)


def test_a_run_knows_it_by_its_content(geister, tmp_path):
    file = shutil.copy(geister, tmp_path / "rival.onnx")
    train_tiny(tmp_path / "run", {"opponent": str(file)}, callbacks=StopAt(UPDATE))
    train_tiny(tmp_path / "run", {"opponent": str(file)}, callbacks=StopAt(2 * UPDATE), resume=True)
    onnx.save(with_metadata(geister, temperature="1"), file)
    with pytest.raises(FantomesError, match="no longer has the weights"):
        train_tiny(tmp_path / "run", {"opponent": str(file)}, resume=True)


def with_metadata(file, **changes):
    model = onnx.load(file)
    entries = {entry.key: entry.value for entry in model.metadata_props} | changes
    onnx.helper.set_model_props(model, {key: value for key, value in entries.items() if value is not None})
    return model


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": None}, "did not write it"),
        ({"format_version": "2"}, "upgrade fantomes"),
        ({"rules_version": "1"}, "another version"),
        ({"layout": "{}"}, "another version"),
        ({"rules": "{"}, "its metadata: rules"),
    ],
)
def test_a_file_of_another_kind_is_refused(changes, cause, geister, tmp_path):
    onnx.save(with_metadata(geister, **changes), tmp_path / "other.onnx")
    with pytest.raises(FantomesError, match=f"other.onnx: .*{cause}"):
        load_agent(tmp_path / "other.onnx")


def test_mistakes_with_a_file_are_named(geister, tmp_path, monkeypatch):
    (tmp_path / "cut.onnx").write_bytes(geister.read_bytes()[:1000])
    for spec, cause in [(tmp_path / "cut.onnx", "cannot load"), ("none.onnx", "no such"), (geister, "plays geister")]:
        with pytest.raises(FantomesError, match=cause):
            load_agent(spec, "ludicitude")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(FantomesError, match=r"install .*\[onnx\]"):
        load_agent(geister)


class OneBatchSize(cnn.Net):
    def forward(self, observations):
        return tuple(each[: len(observations)] for each in super().forward(observations))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("search:geister", "search:geister: .*no search"),
        ("adaptive:geister", "AdaptiveAgent"),
        ("team:ghosts,ghosts", "GhostTeam"),
        ("geister-wary", "geister-wary@hunch=0"),
        ("heuristic", "heuristic has no network"),
        (NetworkAgent(OneBatchSize(0, 214), make_game("geister")), "every batch size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "own",
)
def test_what_a_graph_cannot_hold_is_refused(spec, cause, tmp_path):
    with pytest.raises(FantomesError, match=cause):
        export(spec, tmp_path / "agent.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_of_the_first_format_still_plays():
    assert evaluate(SAMPLES / "export-v1.onnx", "random", games=10)[0]["game"] == "ludicitude"


def test_a_file_has_one_identity_by_name_and_as_an_object(geister):
    named, made = read_spec(geister), read_spec(load_agent(geister))
    assert [*named.weights.values()] == [*made.weights.values()] != []
    assert named.fingerprint("geister") == made.fingerprint("geister")


@pytest.mark.parametrize("rules", [{"board": "cross"}, {"teleport": True}], ids=min)
def test_a_file_is_refused_under_other_rules_than_those_in_its_graph(rules):
    file = SAMPLES / "export-v1.onnx"
    for call in (
        lambda: load_agent(file, **rules),
        lambda: evaluate(load_agent(file), rules=rules),
        lambda: evaluate(f"search:{file}", rules=rules),
        lambda: gymnasium.make("fantomes/Pacman-v0", opponent=file, **rules),
    ):
        with pytest.raises(FantomesError, match=f"its graph is fixed to {min(rules)}="):
            call()


@pytest.mark.parametrize("keys", [{}, {"tactics": True}, {"dice": True}, {"tactics": True, "dice": True}], ids=str)
def test_a_network_lists_every_rule_that_changes_its_outputs(keys):
    game, network = shaken("ludicitude", FOG, keys)
    observations = torch.tensor(positions(game)[0])
    changes = {
        "board": "cross",
        "capture": "trap",
        "teleport": False,
        "view_radius": None,
        "hidden_objectives": False,
        "max_rounds": 9,
    }
    for rule, value in changes.items():
        if rule not in network.fixed_rules:
            _, other = shaken("ludicitude", FOG | {rule: value}, keys)
            assert torch.equal(network(observations)[0], other(observations)[0]), rule


def test_an_empty_batch_gives_empty_results(geister):
    agent = OnnxAgent.open(geister)
    observations, masks = (each[:0] for each in positions(agent.game, 1, 1))
    assert [each.shape for each in agent.predict(observations, masks)] == [masks.shape, (0,)]
