import numpy as np
import pytest
import torch

from fantomes import FantomesError
from fantomes.agents import RandomAgent
from fantomes.game_ids import ids_of
from fantomes.match import play_match
from fantomes_training.config import load_config
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.strangers import Strangers, draw_recipe
from fantomes_training.runs.assembly import assemble
from fantomes_training.runs.user_code import UserCode
from running import TINY, train_tiny


def pool_of(keys):
    config = load_config(TINY, {"opponent": "pool", "pool": keys})
    code = UserCode.read(None)
    ppo, _ = assemble(config, code, code.read_agents(config, {}), torch.device("cpu"), Ranks.alone())
    return ppo.versus.opponent, ppo.versus.game


def strangers_in(pool):
    (strangers,) = (member for member in pool.members if isinstance(member, Strangers))
    return strangers


def test_a_stranger_has_learned_the_game_before_it_joins():
    torch.manual_seed(0)
    pool, game = pool_of({"strangers": 1, "stranger_steps": 2_000_000})
    pool.before_rollout(0, np.random.default_rng(0), lambda: False)
    (stranger,) = strangers_in(pool).members
    assert play_match(game, stranger, RandomAgent(), None, 400, 0).points.mean() > 0.9


def test_a_new_stranger_replaces_the_oldest_when_it_is_due():
    pool, _ = pool_of({"strangers": 1, "stranger_steps": 1, "size": 2, "every": 10})
    line_ups = []
    for steps in (0, 9, 10, 20):
        pool.before_rollout(steps, np.random.default_rng(steps), lambda: False)
        line_ups.append(list(strangers_in(pool).members))
    first, second, third = line_ups[0][0], *line_ups[-1]
    assert line_ups == [[first], [first], [first, second], [second, third]]
    assert first is not third


def test_strangers_and_styles_take_their_shares_and_rivals_half_of_the_rest():
    pool, _ = pool_of({"strangers": 0.4, "styles": 0.2, "rivals": ["self"]})
    shares = np.bincount(pool.choose(ids_of(np.arange(5000), 0, 2))) / 5000
    assert pool.members[2] is strangers_in(pool)
    assert shares == pytest.approx([0.2, 0.2, 0.4, 0.2], abs=0.01)


def test_recipes_vary_and_keep_within_their_steps():
    recipes = [draw_recipe(1000, np.random.default_rng(seed)) for seed in range(100)]
    assert len({recipe.network for recipe in recipes}) == 8
    assert all(250 <= recipe.steps <= 1000 for recipe in recipes)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pool.strangers": 0.6, "pool.styles": 0.6}, "keep their sum within 1"),
        ({"pool.strangers": 0.5, "game": "ludicitude"}, "pool.strangers is for geister"),
    ],
)
def test_impossible_strangers_are_refused(tmp_path, keys, message):
    with pytest.raises(FantomesError, match=message):
        train_tiny(tmp_path / "run", {"opponent": "pool"} | keys)
