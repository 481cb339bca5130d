import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from fantomes import FantomesError
from fantomes_training.config import load_config
from fantomes_training.ppo.ranks import Ranks
from fantomes_training.ppo.rivals import Rival, advantages_per_game
from fantomes_training.runs.assembly import assemble
from fantomes_training.runs.user_code import UserCode
from running import TINY, UPDATE, metrics, train_tiny, weights


@pytest.mark.parametrize("seed", range(20))
def test_advantages_of_interleaved_games_equal_those_of_each_alone(seed):
    rng = np.random.default_rng(seed)
    games, values = rng.integers(8, size=rng.integers(1, 40)), rng.uniform(-1, 1, 40).astype(np.float32)
    finished, rewards = rng.permutation(12)[:6], rng.integers(-1, 2, 6).astype(np.float32)
    expected = {}
    for game in np.unique(games):
        places, advantage = list(np.flatnonzero(games == game)), 0
        target = rewards[finished == game][0] if game in finished else 0.9 * values[places.pop()]
        for place in reversed(places):
            advantage = expected[place] = target - values[place] + 0.9 * 0.5 * advantage
            target = 0.9 * values[place]
    rows, advantages = advantages_per_game(games, values[: len(games)], finished, rewards, 0.9, 0.5)
    assert dict(zip(rows, advantages, strict=True)) == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    quick = {
        "ppo": {"num_envs": 256, "learning_rate": 0.01, "keep": 0.25, "batch_size": 256},
        "network.move_kinds": True,
    }
    return train_tiny(tmp_path_factory.mktemp("rival") / "run", quick | {"total_steps": 1})


def test_practice_makes_a_rival_strong_within_one_update_and_spends_no_steps(tmp_path, rival):
    pool = {"rivals": [str(rival)], "practice": 60_000}
    first, second = metrics(train_tiny(tmp_path / "run", {"opponent": "pool", "pool": pool, "total_steps": 2 * UPDATE}))
    assert float(first["rivals/practice_score"]) > 0.75
    assert (int(first["steps"]), second["rivals/practice_score"]) == (UPDATE, "")


def test_practice_needs_rivals(tmp_path):
    with pytest.raises(FantomesError, match=r"pool\.practice is for pool\.rivals"):
        train_tiny(tmp_path / "run", {"opponent": "pool", "pool.practice": 1})


def test_a_rival_learns_to_beat_a_still_learner_and_its_folder_is_untouched(tmp_path, rival):
    before = weights(rival)
    still = {"ppo.learning_rate": 1e-12, "ppo.muon_learning_rate": 0, "ppo.keep": 0.01}
    size = {"ppo.num_envs": 256, "ppo.n_steps": 32, "total_steps": 90_000, "checkpoint_every": 10**6}
    run = train_tiny(
        tmp_path / "run", still | size | {"opponent": "pool", "pool": {"share": 1, "rivals": [str(rival)]}}
    )
    scores = [float(row["rivals/score_0"]) for row in metrics(run) if row.get("rivals/score_0")]
    assert np.mean(scores[-3:]) > 0.75
    assert weights(rival) == before


def test_the_rival_self_learns_and_restarts_from_the_oldest_past_copy():
    config = load_config(TINY, {"pool": {"rivals": ["self"], "share": 1, "every": 10, "size": 2}})
    code = UserCode.read(None)
    ppo, _ = assemble(config, code, code.read_agents(config, {}), torch.device("cpu"), Ranks.alone())
    ppo.versus.reset()
    pool, rng = ppo.versus.opponent, np.random.default_rng(0)
    (rival,) = (agent for agent in pool.walk() if isinstance(agent, Rival))

    learners, rivals = [], []
    for steps in (0, 5, 10, 20):
        pool.before_rollout(steps, rng, lambda: False)
        learners.append(parameters_to_vector(ppo.learner.network.parameters()).tolist())
        rivals.append(parameters_to_vector(rival.learner.network.parameters()).tolist())
        _, results = ppo.play_and_learn(0.5)
        pool.after_update(results, rng)
    assert rivals[0] == rivals[2] == learners[0]
    assert rivals[1] not in learners
    assert rivals[3] == learners[2]


@pytest.mark.parametrize("keys", [{"pool.practice": 1}, {"role": "pacman", "pool.agents": ["random"]}], ids=str)
def test_the_rival_self_is_refused_where_it_has_no_meaning(keys):
    with pytest.raises(FantomesError, match="self does not work with role or"):
        load_config(TINY, {"game": "ludicitude", "pool.rivals": ["self"]} | keys)


@pytest.mark.parametrize("game", ["geister", "ludicitude"])
def test_a_rival_may_go_a_rollout_without_a_game(request, tmp_path, game):
    pool = {"share": 0.01, "rivals": [str(request.getfixturevalue(f"{game}_run"))] * 3}
    run = train_tiny(tmp_path / "run", {"game": game, "opponent": "pool", "pool": pool, "ppo.n_steps": 1})
    assert int(metrics(run)[-1]["steps"]) == 4 * UPDATE


@pytest.mark.parametrize(
    ("rival", "cause"),
    [("heuristic", "is not a checkpoint"), ("geister", "another game"), ("pacman", "must play both sides")],
)
def test_a_rival_is_a_checkpoint_for_both_sides(tmp_path, rival, cause):
    with pytest.raises(FantomesError, match=f"pool.rivals: .*{cause}"):
        train_tiny(tmp_path / "run", {"game": "ludicitude", "opponent": "pool", "pool.rivals": [rival]})
    assert not (tmp_path / "run").exists()
