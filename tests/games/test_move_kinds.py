import numpy as np
import pytest

import fantomes
from fantomes import FantomesError
from fantomes.geister.rules import DIRECTIONS
from fantomes_training import evaluate, load_agent
from fantomes_training.games.geister.features import Ghosts, make_tables
from fantomes_training.games.geister.move_kinds import classify
from running import train_tiny


def steps(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def plainly(own, enemy, ghost, blue, to):
    """The three kinds of one move and its victim's square, from the squares of the ghosts."""
    start, friends = own[ghost], [square for other, square in own.items() if other != ghost]
    exits, homes = [(5, 0), (5, 5)], [(0, 0), (0, 5)]

    def nearest(squares, to):
        return min((steps(square, to) for square in squares), default=20)

    def number(*flags):
        return int("".join(str(int(flag)) for flag in flags), 2)

    def lateness(guards):
        threatened = [home for home in homes if nearest(enemy, home) < 5]
        return 2 + np.clip(max((nearest(guards, h) - nearest(enemy, h) for h in threatened), default=-2), -2, 1)

    touch = [any(steps(square, other) == 1 for other in enemy) for square in (start, to)]
    fighting = number(blue, to in enemy, *touch, nearest(friends, to) == 1)
    leads = nearest(exits, start) == min(nearest(exits, square) for square in own.values())
    free = any(steps(to, corner) + 1 < nearest(enemy, corner) for corner in exits)
    racing = number(blue, nearest(exits, to) < nearest(exits, start), leads, free, to[0] > start[0])
    takes_lead = to in enemy and any(steps(to, home) == nearest(enemy, home) < 5 for home in homes)
    guarding = 8 * lateness([start, *friends]) + 2 * lateness([to, *friends]) + takes_lead
    return [fighting, 32 + racing, 64 + guarding], 6 * to[0] + to[1] if to in enemy else 36


def test_kinds_equal_a_plain_reading_of_the_board():
    rng, games, seen = np.random.default_rng(0), 150, set()
    row, column = np.divmod(np.array([rng.permutation(36)[:16] for _ in range(games)], np.int8).T.reshape(2, 8, -1), 6)
    blue, present = (rng.random((2, 2, 8, games)) < 0.6).astype(np.int8)
    present[:, :2] = 1
    kinds, victims = classify(make_tables().like(row), Ghosts(row, column, blue, present))
    for game in range(games):
        own, enemy = (
            {k: (int(row[s, k, game]), int(column[s, k, game])) for k in range(8) if present[s, k, game]}
            for s in (0, 1)
        )
        for direction, (up, across) in enumerate(DIRECTIONS.values()):
            for ghost, (r, c) in own.items():
                to = (r + up, c + across)
                if min(to) >= 0 and max(to) < 6 and to not in own.values():
                    found = kinds[:, direction, ghost, game].tolist(), victims[direction, ghost, game]
                    assert found == plainly(own, list(enemy.values()), ghost, blue[0, ghost, game], to)
                    seen.update(found[0])
    assert len(seen) > 60


def test_init_from_may_drop_the_history_and_add_it_again(tmp_path):
    shipped = load_agent("geister")
    still = {"network": shipped.network.config.model_dump(), "ppo.learning_rate": 1e-12, "ppo.muon_learning_rate": 0}
    blind = train_tiny(tmp_path / "blind", still | {"init_from": "geister", "network.history": False})
    again = train_tiny(tmp_path / "again", still | {"init_from": str(blind)})
    assert evaluate(blind, "random", games=100)[0]["score"] > 0.8  # the other weights are kept

    batch, rng = fantomes.make_batch("geister", 16, seed=0), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(20):
        step = batch.step(shipped.act(step.observation, step.action_mask, rng))
    first, second, third = (
        load_agent(agent).predict(step.observation, step.action_mask)[0] for agent in (shipped, blind, again)
    )
    assert third == pytest.approx(second, abs=0.03)  # bf16 rounds otherwise in a wider layer
    assert first != pytest.approx(second, abs=0.03)


def test_init_from_may_grow_the_network_but_not_shrink_it(geister_run, tmp_path):
    still = {"ppo.learning_rate": 1e-12, "ppo.muon_learning_rate": 0}
    run = train_tiny(
        tmp_path / "added", still | {"init_from": str(geister_run), "network.move_kinds": True, "network.blocks": 3}
    )
    batch = fantomes.make_batch("geister", 4, seed=0)
    step = batch.reset()
    for _ in range(5):
        step = batch.step(step.action_mask.argmax(axis=1))
    before, after = (load_agent(agent).predict(step.observation, step.action_mask)[0] for agent in (geister_run, run))
    assert after == pytest.approx(before, abs=1e-4)
    with pytest.raises(FantomesError, match=r"blocks\.\d\.first\.bias is .* there and absent here"):
        train_tiny(tmp_path / "dropped", {"init_from": str(run)})
