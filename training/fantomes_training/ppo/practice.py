"""Practice: the training of an opponent from random weights, between two of the learner's rollouts."""

from collections.abc import Callable

import numpy as np
import torch

from fantomes.agents import Agent
from fantomes.versus import Versus
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO
from fantomes_training.ppo.rollout import Results
from fantomes_training.ppo.state import RandomState


class PracticeAbandoned(Exception):
    """A signal has ended a practice. The run's state is as it was before the practice."""


def practise(
    new_learner: Callable[[], Learner],
    device: torch.device,
    opponent: Agent | None,
    steps: int,
    rng: np.random.Generator,
    must_stop: Callable[[], bool],
    draw_reward: float = 0.0,
) -> tuple[Learner, Results]:
    """Train a new learner against `opponent`, or by self-play without one. Returns it, and its last rollout's games."""
    random_state = RandomState(rng, device)
    before = random_state.state_dict()
    learner = new_learner()
    versus = Versus(learner.game, learner.config.num_envs, opponent, None, self_play=float(opponent is None))
    versus.rng = rng
    versus.reset()
    ppo = PPO(learner, versus, draw_reward)
    while ppo.steps < steps:
        if must_stop():
            random_state.load_state_dict(before)  # so that a resumed run repeats this practice exactly
            raise PracticeAbandoned
        _, results = ppo.play_and_learn(ppo.steps / steps)
    return learner, results
