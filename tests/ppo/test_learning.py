import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import fantomes
from fantomes import FantomesError
from fantomes.geister.observation import LAYOUT
from fantomes_training import evaluate, exploit, load_agent
from fantomes_training.config import load_config
from fantomes_training.networks.inference import LegalPolicy
from running import UPDATE, in_process, metrics, train_tiny

LEARNER = {"network.width": 64, "ppo.num_envs": 256, "ppo.n_steps": 16, "ppo.batch_size": 512, "checkpoint_every": 1e9}


def score(agent, **arguments):
    return evaluate(agent, "random", games=400, **arguments)[0]["score"]


def test_self_play_learns_geister(tmp_path):
    assert score(train_tiny(tmp_path, LEARNER | {"total_steps": 300_000})) > 0.68  # an even player scores 0.5


def test_self_play_learns_both_sides_of_ludicitude(tmp_path):
    run = train_tiny(tmp_path, LEARNER | {"game": "ludicitude", "total_steps": 200_000, "temperature": 0})
    for role in ("pacman", "ghosts"):
        assert score(run, role=role) > score("random", game="ludicitude", role=role) + 0.15


def test_exploit_finds_a_weakness_and_reports_its_curve():
    overrides = LEARNER | {"total_steps": 20 * 4096, "checkpoint_every": 10 * 4096, "evaluation.games": 100}
    result = exploit("random", game="ludicitude", role="ghosts", overrides=overrides, games=200, progress=False)
    assert list(result["score_as"]) == ["pacman"]
    assert result["score"] > 0.75
    assert [point["steps"] for point in result["curve"]] == [10 * 4096, 20 * 4096]


def test_stock_maskable_ppo_learns_with_no_wrapper_and_comes_back_as_an_agent(tmp_path):
    MaskablePPO("MultiInputPolicy", gymnasium.make("fantomes/Geister-v0"), n_steps=64, n_epochs=1).learn(64)
    envs = fantomes.sb3.make_vec_env("fantomes/Geister-v0", 256, seed=0, opponent="random")
    model = MaskablePPO("MultiInputPolicy", envs, 2e-3, n_steps=32, batch_size=1024, n_epochs=2, seed=0)
    model.learn(200_000).save(tmp_path / "stock.zip")
    assert score(str(tmp_path / "stock.zip")) > 0.65


def test_one_side_trains_against_a_fixed_opponent(tmp_path):
    run = train_tiny(tmp_path, {"game": "ludicitude", "role": "ghosts", "opponent": "perfect"})
    assert list(evaluate(run, "random", games=4)[0]["score_as"]) == ["ghosts"]
    with pytest.raises(FantomesError, match="plays only ghosts"):
        evaluate(run, role="pacman")


def test_callbacks_get_the_policy_and_the_logger_and_can_stop_the_run(tmp_path):
    class Stop(BaseCallback):
        def _on_step(self):
            observation = self.training_env.versus.observe()
            actions, _ = self.model.predict(observation, action_masks=observation["action_mask"])
            self.logger.record("mine/legal", float(observation["action_mask"][np.arange(32), actions].mean()))
            self.logger.record("mine/note", "=1+1", exclude="tensorboard")
            return self.num_timesteps <= UPDATE

    rows = metrics(train_tiny(tmp_path, callbacks=[Stop()]))
    assert [(row["steps"], row["mine/legal"], row["mine/note"]) for row in rows] == [
        ("256", "1", "'=1+1"),
        ("512", "1", "'=1+1"),
    ]


def test_draw_reward_is_paid_in_training_but_not_in_evaluation(tmp_path):
    paid = set()

    def reward(transition):
        paid.update(transition.rewards[transition.terminated].ravel().tolist())
        return transition.rewards

    run = train_tiny(tmp_path, {"rules.max_plies": 2, "draw_reward": -0.25, "evaluation.games": 10}, reward=reward)
    assert paid == {-0.25}
    assert metrics(run)[-1]["eval/score"] == "0.5"


@pytest.mark.parametrize("scale", [1, 1e4, 1e30])
def test_extreme_logits_still_give_a_legal_action_and_a_distribution(scale):
    rng = np.random.default_rng(0)
    masks = (rng.random((500, 214)) < 0.05) | (np.arange(214) == 213)
    policy = LegalPolicy(*np.nonzero(masks), torch.randn(masks.sum()) * scale, masks.shape)
    assert np.array_equal(policy.rows[policy.sample(rng)], np.arange(500))
    assert np.allclose(policy.dense(policy.log_probs().exp(), 0).sum(dim=1), 1)


def test_actions_are_sampled_with_their_probabilities():
    rows, actions = np.divmod(np.arange(60_000), 3)
    policy = LegalPolicy(rows, actions, torch.tensor([0.1, 0.3, 0.6]).log().repeat(20_000), (20_000, 3))
    assert np.bincount(actions[policy.sample(np.random.default_rng(0))]) / 20_000 == pytest.approx(
        [0.1, 0.3, 0.6], abs=0.015
    )


def positions(name, moves):
    batch, rng = fantomes.make_batch(name, 200, seed=0), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(moves):
        step = batch.step(batch.game.scripted("heuristic").act(step.observation, step.action_mask, rng))
    return batch, step


def test_geister_policy_is_mirrored_with_the_board(geister_run):
    agent, answers = load_agent(geister_run), []
    for actions in ((144, 213, 7, 8, 36 + 13, 14), (144, 213, 10, 9, 108 + 16, 15)):
        state = agent.game.deal(1, None)
        for action in actions:
            state = agent.game.play(state, [action])
        answers.append(
            agent.predict(agent.game.observe(state), agent.game.action_mask(state))[0][0, :144].reshape(4, 6, 6)
        )
    assert answers[0][[0, 3, 2, 1], :, ::-1] == pytest.approx(answers[1], abs=1e-6)
    assert np.ptp(answers[0][answers[0] > 0]) > 1e-4


def test_ludicitude_policy_is_turned_with_the_board(ludicitude_run):
    agent, answers = load_agent(ludicitude_run), []
    for text in ("pawns=1,20,13 open=2,9,15,22", "pawns=7,22,17 open=8,3,19,20"):  # half a turn
        state = agent.game.parse_position(text)
        answers.append(agent.predict(agent.game.observe(state), agent.game.action_mask(state))[0][0])
    assert answers[0][[0, 12, 14, 15, 19, 21]] == pytest.approx(answers[1][[6, 16, 18, 19, 15, 23]], abs=1e-6)


def test_hidden_colours_reach_the_critic_but_never_the_policy(tmp_path):
    network = load_agent(train_tiny(tmp_path, {"network.critic_sees_all": True})).network
    batch, step = positions("geister", 12)
    blind, told = (
        network.read(step.observation, secrets) for secrets in (None, network.privileged_in(batch.get_state()))
    )
    assert torch.equal(blind.logits, told.logits)
    assert not torch.equal(blind.critic, told.critic)


def test_beliefs_agree_with_the_captures(geister_run):
    step = positions("geister", 30)[1]
    beliefs, parts = load_agent(geister_run).beliefs(step.observation), LAYOUT.unpack(step.observation)
    captured = (parts["enemy_row"] == 0) & (parts["set_up"] == 0)
    assert captured.sum() > 100
    assert beliefs[captured] == pytest.approx(parts["enemy_is_blue"][captured], abs=1e-5)
    assert beliefs.sum(axis=1) == pytest.approx(4, abs=1e-4)


def test_network_is_a_plain_module_that_agrees_with_the_agent(geister_run):
    agent, step = load_agent(geister_run), positions("geister", 9)[1]
    agent.bf16 = False
    logits, values = agent.network(torch.tensor(step.observation).float())
    policy = logits.masked_fill(torch.tensor(step.action_mask == 0), -torch.inf).softmax(dim=1)
    for ours, theirs in zip(agent.predict(step.observation, step.action_mask), (policy, values), strict=True):
        assert ours == pytest.approx(theirs.detach().numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("words", "start", "width", "finds"),
    [([], "geister-reserve", 320, True), (["init_from=null"], None, 256, False), (["network.width=8"], None, 8, False)],
)
def test_exploit_starts_from_shipped_weights_and_a_short_failure_is_no_finding(tmp_path, words, start, width, finds):
    words = [*words, "total_steps=64", "ppo.num_envs=8", "ppo.n_steps=8", "evaluation.games=0"]
    text = in_process("exploit", "bluffer", "--games", 20, "--out", tmp_path, *(f"--set={word}" for word in words))
    config = load_config(tmp_path / "config.yaml")
    assert (config.init_from, config.network.width, "best response scores" in text) == (start, width, finds)
    assert "too short" in text
