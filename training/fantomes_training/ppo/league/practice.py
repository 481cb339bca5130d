"""Practice: a rival starts again from nothing, against a learner that stands still. Old rivals get stuck in a trick."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from fantomes.versus import Versus
from fantomes_training.errors import Abandoned
from fantomes_training.games.opponent import Figures, Opponent, Saved
from fantomes_training.networks.agent import NetworkAgent
from fantomes_training.ppo.league.rivals import Rival
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.loop import PPO, Hooks
from fantomes_training.ppo.rewards import TrainingRewards


class Practice(Opponent):
    """It plays no game of the pool's. Each time that it is due, it is one rival's turn to train for `steps`."""

    def __init__(
        self,
        rivals: Sequence[Rival],
        learner: NetworkAgent,
        steps: int,
        is_due: Callable[[int], bool],
        must_stop: Callable[[], bool],
    ) -> None:
        self._rivals, self._learner, self._steps, self._is_due = rivals, learner, steps, is_due
        self._must_stop, self._turns = must_stop, 0

    def before_rollout(self, steps: int, rng: np.random.Generator) -> Figures:
        if not self._is_due(steps):
            return {}
        random_states = rng.bit_generator.state, torch.get_rng_state()
        rival = self._rivals[self._turns % len(self._rivals)]
        old, game = rival.learner, self._learner.game
        network = rival.fresh_network().to(next(old.network.parameters()).device)
        self._learner.network.eval()
        versus = Versus(game, old.config.num_envs, self._learner, None)
        versus.rng = rng
        versus.reset()
        ppo = PPO(Learner(network, game, old.config, old.bf16, old.ranks), versus, TrainingRewards(game, 0.0, None))
        while ppo.steps < self._steps:
            if self._must_stop():  # a resumed run takes this turn again, from the same random states
                rng.bit_generator.state = random_states[0]
                torch.set_rng_state(random_states[1])
                raise Abandoned
            paid = ppo.play_and_learn(ppo.steps / self._steps, Hooks()).rewards
        rival.learner = Learner(network.eval(), game, old.config, old.bf16, old.ranks)  # back at the first rates
        self._turns += 1
        return {"rivals/practice_score": float(1 - paid.mean()) / 2} if len(paid) else {}

    def save(self, saved: Saved) -> None:
        saved.shared["turns"] = torch.tensor(self._turns)

    def restore(self, saved: Saved) -> None:
        self._turns = int(saved.shared.get("turns", 0))
