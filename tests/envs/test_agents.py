import numpy as np
import pytest

from fantomes.agents import RandomAgent, best_actions, legal_pairs


@pytest.mark.parametrize("actions", [1, 34, 63, 64, 65, 214, 700])
@pytest.mark.parametrize("share", [0.05, 0.5, 1])
def test_random_agent_counts_down_from_the_last_legal_action(actions, share):
    rng = np.random.default_rng(0)
    masks = (rng.random((50, actions)) < share).astype(np.int8)
    masks[np.arange(50), rng.integers(actions, size=50)] = 1
    draws = np.random.default_rng(1).random(50)
    expected = [np.flatnonzero(mask)[::-1][int(draw * mask.sum())] for mask, draw in zip(masks, draws, strict=True)]
    assert RandomAgent().act(None, masks, np.random.default_rng(1)).tolist() == expected


def test_best_action_is_the_first_of_the_highest_that_are_legal():
    masks = np.array([[0, 1, 1, 1], [0, 0, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1]])
    scores = np.array([-3, -1, -1, 0, 2, -np.inf, -np.inf])
    assert best_actions(*legal_pairs(masks), scores, masks.shape).tolist() == [2, 0, 2, 2]
