import numpy as np
import pytest

from fantomes_training.ppo.rollout import sample_by_priority, take_largest


def test_priority_sampling_sees_a_small_steady_gain_that_the_largest_miss():
    rng = np.random.default_rng(0)
    steady = np.arange(100_000) % 2 == 0
    advantages = np.where(steady, 0.05, rng.normal(0, 0.5, len(steady))).astype(np.float32)
    rows, weights = sample_by_priority(advantages, 0.25, rng)
    assert np.average(steady[rows] * advantages[rows], weights=weights) == pytest.approx(0.025, abs=0.001)
    assert np.average(advantages[rows] ** 2, weights=weights) == pytest.approx((advantages**2).mean(), rel=0.03)
    assert steady[rows].mean() < 0.3
    assert not steady[take_largest(advantages, 0.25, rng)[0]].any()


@pytest.mark.parametrize("choose", [sample_by_priority, take_largest])
@pytest.mark.parametrize(("share", "count"), [(1, 40), (0.25, 10), (1e-9, 1)])
@pytest.mark.parametrize("scale", [0, 1])
def test_the_count_is_exact_so_that_ranks_take_as_many_minibatches(choose, share, count, scale):
    rng = np.random.default_rng(0)
    rows, weights = choose(scale * rng.normal(size=40).astype(np.float32), share, rng)
    assert len(set(rows)) == len(weights) == count
    assert rows.max() < 40
    assert weights.mean() == pytest.approx(1)
    assert share < 1 or (weights == 1).all()
