"""A spec is one tree, and an agent has one identity by every route."""

import shutil

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fantomes import FantomesError, make_batch
from fantomes_training import evaluate, load_agent, save_agent, shipped
from fantomes_training.agents.spec_tree import SpecTree, parse_spec
from fantomes_training.agents.specs import read_spec


def test_a_tree_has_each_option_where_it_applies():
    geister, reserve = SpecTree("geister"), SpecTree("geister-reserve", options=(("temperature", "0"),))
    tree = SpecTree("search", (SpecTree("adaptive", (geister, reserve)),), (("budget", "48"),))
    for text in (
        "search:adaptive:geister,geister-reserve@temperature=0@budget=48",
        "Adaptive:Search:Geister@Budget=48, geister-reserve@temperature=0",
        "adaptive:search:geister,geister-reserve@budget=48@temperature=0",
    ):
        assert parse_spec(text) == tree
    assert [part.name for part in tree.walk()] == ["search", "adaptive", "geister", "geister-reserve"]
    assert len({tree, parse_spec(str(tree))}) == 1


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (r"team:C:\runs\a@temperature=0,search:D:/b", [r"C:\runs\a", "D:/b"]),
        ("search:my.module:make", ["my.module:make"]),
        ("adaptive:geister@temperature=1", ["geister", "geister-reserve"]),
        ("runs/a,b/x@y=1/best", ["runs/a,b/x@y=1/best"]),
    ],
)
def test_the_names_in_a_spec(text, names):
    assert parse_spec(text).names() == names


def test_renaming_keeps_the_options_and_the_default_reserve():
    tree = parse_spec("adaptive:geister@temperature=1").renamed({"geister": "old"})
    assert str(tree) == "adaptive:old@temperature=1,geister-reserve"


PIECES = ["search:", "team:", "adaptive:", "geister", "a", ",", ",", "@budget=1", "@budget=2", "@temperature=0"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join))
def test_any_text_is_refused_or_prints_as_a_spec_of_the_same_tree(text):
    try:
        tree = parse_spec(text)
    except FantomesError:
        return
    assert parse_spec(str(tree)) == tree


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("geister@temperature=0@temperature=1", "sets temperature twice"),
        ("search:geister@budget=1@budget=2", "sets budget twice"),
        ("search:", "a search names one agent"),
        ("search:adaptive:" * 500, "more than 50"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_spec_is_refused(text, cause):
    with pytest.raises(FantomesError, match=cause):
        load_agent(text)


@pytest.mark.parametrize(
    "spec",
    [
        "search:adaptive:geister,geister-reserve@temperature=3",
        "adaptive:search:geister,geister-reserve@temperature=3",
        "search:team:ghosts,ghosts@temperature=3",
    ],
)
def test_an_option_belongs_to_the_network_that_it_follows(spec):
    first, second = load_agent(spec).agent.members
    assert first.temperature != 3
    assert second.temperature == 3


def test_a_budget_on_an_agent_with_no_search_is_reported():
    with pytest.warns(UserWarning, match="budget has no effect"):
        load_agent("team:random,random", budget=5)


DISTINCT = {
    "geister": [
        *("random", "heuristic", "runner", "bluffer", "geister", "geister@temperature=2", "geister@hunch=1"),
        *("search:geister", "search:geister@budget=48", "search:geister@temperature=2", "search:runner"),
        *("adaptive:geister", "adaptive:geister,geister", "adaptive:search:geister"),
    ],
    "ludicitude": [
        *("heuristic", "perfect", "pacman", "ghosts", "pacman-teleport", "search:pacman"),
        *("team:ghosts,random", "team:random,ghosts", "search:team:ghosts,random", "team:search:ghosts,random"),
    ],
}


@pytest.mark.parametrize("game", DISTINCT)
def test_an_agent_has_one_identity_by_name_and_as_an_object_and_no_other_has_it(game):
    fingerprints = set()
    for spec in DISTINCT[game]:
        named, made = read_spec(spec), read_spec(load_agent(spec, game))
        assert named.fingerprint(game) == made.fingerprint(game), spec
        assert [*named.weights.values()] == [*made.weights.values()], spec
        fingerprints.add(named.fingerprint(game))
    assert len(fingerprints) == len(DISTINCT[game])


def test_weights_keep_their_hash_when_saved_again_and_lose_it_when_changed(tmp_path):
    def hashes(spec):
        return [*read_spec(spec).weights.values()]

    agent = load_agent("pacman-teleport")  # stored in half precision
    assert hashes(save_agent(agent, tmp_path / "same")) == hashes("pacman-teleport")
    with torch.no_grad():
        agent.network.embed.bias += 1e-5
    assert hashes(save_agent(agent, tmp_path / "tuned")) == hashes(agent) != hashes("pacman-teleport")


def test_an_existing_folder_is_one_name_whatever_its_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shipped.checkpoints()["pacman"], "a,b@c=1")
    assert load_agent("search:a,b@c=1@temperature=2").agent.temperature == 2


@pytest.mark.filterwarnings("ignore:.*other rules")
@pytest.mark.parametrize("rules", [{"board": "cross"}, {"teleport": True}], ids=min)
def test_an_object_plays_under_other_rules_as_its_name_does_and_is_left_as_it_was(rules):
    agent = load_agent("pacman")
    network, settings_before = agent.network, agent.game.settings()
    by_object, by_name = (evaluate(each, "heuristic", rules=rules, games=100)[0] for each in (agent, "pacman"))
    assert by_object["endings"] == by_name["endings"]
    step = make_batch("ludicitude", 32, seed=0, **rules).reset()
    values = [load_agent(each, **rules).predict(step.observation, step.action_mask)[1] for each in (agent, "pacman")]
    assert np.array_equal(*values)
    assert agent.network is network
    assert agent.game.settings() == settings_before


def test_a_team_object_is_refused_on_another_board():
    with pytest.raises(FantomesError, match="built for other rules"):
        gymnasium.make("fantomes/Pacman-v0", opponent=load_agent("team:ghosts,random"), board="cross")


def test_a_policy_function_is_an_agent_as_an_object_and_from_a_module(tmp_path, monkeypatch):
    code = "def uniform(observations, masks):\n    return masks / masks.sum(axis=1, keepdims=True)\n"
    (tmp_path / "some_policies.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    function = load_agent("some_policies:uniform")
    arguments = {"game": "geister", "rules": {"endgame": "small"}, "games": 20}
    results = [evaluate(each, "random", **arguments)[0] for each in ("some_policies:uniform", function, "random")]
    assert results[0]["score"] == results[1]["score"]
    assert results[0]["exploitability"] == results[1]["exploitability"] == results[2]["exploitability"]


def test_a_run_keeps_a_folder_whose_name_a_scripted_player_took_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shipped.checkpoints()["geister"], "searcher")
    (weights,) = read_spec("./searcher").weights.values()
    assert read_spec("searcher").weights == {}
    assert read_spec("searcher", pins={"searcher": weights}).weights == {"searcher": weights}
