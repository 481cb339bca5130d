"""By every route, an agent sees only its own seat, and the caller's objects, files and global state stay unchanged."""

import copy
import pickle
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from cases import ClaimsToLearn, Delegating, draw_grouping, draw_rules, every_case, generator, under_any_rules
from fantomes import make_game
from fantomes.agents import RandomAgent
from fantomes_training import evaluate, exploit, load_agent, solve, tournament
from fantomes_training.reports.table import summarise
from running import UPDATE, train_tiny

pytestmark = under_any_rules
draw = pytest.fixture(generator, name="draw")

SPYS_SET_UP, OTHER_SET_UP = 144, 213  # in Geister, the first and the last colouring


def by_evaluate(agent, other, game, role, rules, draw, folder):
    evaluate(agent, other, game=game, role=role, rules=rules, **draw_grouping(draw))


def as_opponent(agent, other, game, role, rules, draw, folder):
    evaluate(other, agent, game=game, role=other_role(role), rules=rules, **draw_grouping(draw))


def by_tournament(agent, other, game, role, rules, draw, folder):
    tournament([other, agent], game=game, rules=rules, **draw_grouping(draw))


def by_environment(agent, other, game, role, rules, draw, folder):
    name = {None: "Geister", "pacman": "Ghosts", "ghosts": "Pacman"}[role]
    envs = gymnasium.make_vec(f"fantomes/{name}-v0", draw.choice([1, 4]), opponent=agent, **rules)
    seen, rng = envs.reset(seed=draw.randrange(99))[0], np.random.default_rng(0)
    for _ in range(20):
        seen = envs.step(other.act(seen["observation"], seen["action_mask"], rng))[0]


def by_training(agent, other, game, role, rules, draw, folder):
    settings = {"game": game, "role": other_role(role), "rules": rules, "total_steps": UPDATE, "evaluation.games": 4}
    summarise(train_tiny(folder / "run", settings | {"opponent": "random"}, opponent=agent))


def by_exploit(agent, other, game, role, rules, draw, folder):
    small = {"total_steps": 64, "ppo.num_envs": 8, "ppo.n_steps": 8, "network.width": 16, "evaluation.games": 2}
    exploit(agent, game=game, role=role, rules=rules, overrides=small, games=4, progress=False)


def other_role(role):
    return {None: None, "pacman": "ghosts", "ghosts": "pacman"}[role]


ROUTES = [by_evaluate, as_opponent, by_tournament, by_environment, by_training, by_exploit]


class SetsUp(RandomAgent):
    """It plays at random, but in Geister always from one set-up."""

    def __init__(self, set_up):
        self.set_up = set_up

    def act(self, observations, action_masks, rng, games=None):
        actions = super().act(observations, action_masks, rng)
        return np.where(actions >= SPYS_SET_UP, self.set_up, actions)


class Spy:
    """It has every optional method, and notes each observation that it, or a copy of it, is given."""

    has_beliefs = True

    def __init__(self, role):
        self.role = role
        self.seen = []

    def __deepcopy__(self, memo):
        return copy.copy(self)

    def act(self, observations, action_masks, rng, games=None):
        self.seen += list(observations.copy())
        return SetsUp(SPYS_SET_UP).act(observations, action_masks, rng)

    def beliefs(self, observations):
        self.seen += list(observations.copy())
        return np.full((len(observations), 8), 0.5)

    def finish(self, observations, rewards, games):
        self.seen += list(observations.copy())


@every_case
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("game", ["geister", "ludicitude"])
@pytest.mark.filterwarnings("ignore:.*no effect")
def test_a_spy_sees_no_secret_of_another_seat(game, route, case, draw, tmp_path):
    role = None if game == "geister" else "ghosts"
    rules = {"max_plies": 12} if game == "geister" else {"max_rounds": 4, "hidden_objectives": True}
    spy = Spy(role)
    form = draw.choice([spy, Delegating(spy), ClaimsToLearn(spy)])
    route(form, SetsUp(OTHER_SET_UP), game, role, rules, draw, tmp_path)

    assert len(spy.seen) > 5
    parts = make_game(game).layout.unpack(np.array(spy.seen))
    if game == "geister":
        has_set_up = parts["own_is_blue"].any(axis=1)
        assert (parts["own_is_blue"][has_set_up] == [1, 1, 1, 1, 0, 0, 0, 0]).all()
        assert not parts["enemy_blue"].any()
        assert not parts["enemy_is_blue"][parts["enemy_row"] > 0].any()
    else:
        assert not parts["agent"][:, 2].any()
        assert not parts["open"].any()


def global_state():
    generators = random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002
    return generators, torch.get_num_threads(), torch.is_grad_enabled(), Path.cwd()


def files_in(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@every_case
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.filterwarnings("ignore:.*no effect")
def test_the_callers_files_rules_and_global_state_stay_as_they_were(
    route, case, draw, geister_run, tmp_path, monkeypatch
):
    (working := tmp_path / "working").mkdir()
    monkeypatch.chdir(working)
    monkeypatch.setattr("fantomes_training.games.geister.DEFAULT_GAMES", 50)
    spec = draw.choice(["runner", "{run}", "adaptive:{run}", "search:{run}@budget=24"]).format(run=geister_run / "best")
    rules = draw_rules(draw, "geister")
    form = draw.choice([spec, load_agent(spec, "geister", **rules)])

    torch.rand(1)  # so that the state is not the one that an earlier run left
    before = global_state(), files_in(geister_run, working), dict(rules)
    route(form, RandomAgent(), "geister", None, rules, draw, tmp_path)
    assert (global_state(), files_in(geister_run, working), rules) == before


class Counter:
    """It learns in `act`, and has no `finish`."""

    learns = True
    turns = 0

    def act(self, observations, action_masks, rng, games=None):
        self.turns += len(observations)
        return action_masks.argmax(axis=1)


def by_solve(agent, other, game, role, rules, draw, folder):
    solve(position="small", plies=3, agent=agent, games=20)


@every_case
@pytest.mark.parametrize("route", [by_evaluate, as_opponent, by_tournament, by_exploit, by_solve])
@pytest.mark.filterwarnings("ignore:.*no effect")
def test_measuring_an_agent_that_learns_teaches_it_nothing(route, case, draw, geister_run, tmp_path, monkeypatch):
    monkeypatch.setattr("fantomes_training.games.geister.DEFAULT_GAMES", 50)
    rules = draw_rules(draw, "geister")
    counter, adaptive = Counter(), load_agent(f"adaptive:{geister_run}", **rules)
    learned = copy.deepcopy(adaptive.learned_arrays)
    route(
        draw.choice([counter, Delegating(counter), adaptive, Delegating(adaptive)]),
        "random",
        "geister",
        None,
        rules,
        draw,
        tmp_path,
    )
    assert counter.turns == 0
    np.testing.assert_equal(adaptive.learned_arrays, learned)
