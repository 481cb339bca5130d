"""Per-side returns on games small enough to work out on paper. The discount is 1/2."""

import numpy as np
import pytest

from fantomes_training.ppo.rollout import advantages_per_side

NOTHING = (0, 0)


def returns(sides, values, rewards, dones, gae_lambda):
    columns = [
        np.array(column)[:, None] for column in (np.float32(values), sides, np.float32(rewards), np.bool_(dones))
    ]
    return (advantages_per_side(*columns, gamma=0.5, gae_lambda=gae_lambda)[:, 0] + values[:-1]).tolist()


def test_loser_is_paid_although_the_winner_moves_last():
    assert returns([0, 1, 0, 0], [0.1, 0.2, 0.3, 0.9], [NOTHING, NOTHING, (1, -1)], [0, 0, 1], 1) == pytest.approx(
        [0.5, -1, 1]
    )


def test_draw_pays_nothing_and_is_not_bootstrapped():
    assert returns([0, 1, 0], [0.4, -0.4, 0.9], [NOTHING] * 2, [0, 1], 0) == pytest.approx([0, 0], abs=1e-6)


def test_draw_reward_goes_to_both_sides():
    assert returns([0, 1, 0], [0.4, -0.4, 0.9], [NOTHING, (-0.2, -0.2)], [0, 1], 1) == pytest.approx([-0.2, -0.2])


def test_rollout_that_stops_mid_game_bootstraps_each_side_with_its_own_sign():
    assert returns([0, 1, 0], [0.1, 0.2, 0.8], [NOTHING] * 2, [0, 0], 1) == pytest.approx([0.4, -0.4])


def test_side_that_moves_twice_in_a_row():
    sides, values, rewards = [1, 0, 0, 1, 0], [0.1, 0.2, 0.4, 0.6, 0.9], [NOTHING] * 3 + [(-1, 1)]
    assert returns(sides, values, rewards, [0, 0, 0, 1], 1) == pytest.approx([0.5, -0.5, -1, 1])
    assert returns(sides, values, rewards, [0, 0, 0, 1], 0) == pytest.approx([0.3, 0.2, -1, 1])
    # Half of the next own value, half of the next own return, then the discount.
    assert returns(sides, values, rewards, [0, 0, 0, 1], 0.5) == pytest.approx([0.4, -0.15, -1, 1])


def test_nothing_crosses_from_one_game_into_the_next():
    rewards = [NOTHING, (-1, 1), NOTHING, (1, -1)]
    assert returns([0, 1, 0, 1, 0], [0.5] * 5, rewards, [0, 1, 0, 1], 1) == pytest.approx([-1, 1, 1, -1])
