"""A seed gives the games that it gave in release 0.1.0, which wrote the sample."""

import json
from pathlib import Path

import pytest
from seeded_games import cases, digest

RELEASED = json.loads((Path(__file__).parents[1] / "samples" / "seeded-games-0.1.0.json").read_text())


@pytest.mark.parametrize("case", RELEASED)
def test_observations_rewards_and_infos_are_the_released_ones(case):
    assert digest(dict(cases())[case]) == RELEASED[case]
