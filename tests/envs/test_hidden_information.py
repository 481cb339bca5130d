"""Twin games that differ only in what one side cannot see must look the same to it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from variants import every_variant, legal, make_env, play_randomly, start_at

from fantomes import geister_v0, make_batch

seeded = settings(max_examples=25, deadline=None, derandomize=True)


def view(env, agent):
    """All that the agent can learn from the environment."""
    observation, seat = env.observe(agent), env.possible_agents.index(agent)
    arrays = (observation["observation"], observation["action_mask"], env.observation_mask(agent))
    texts = (env.information_state(agent), env.game.draw_text(env._as_batch(), seat))
    return [array.tolist() for array in arrays], texts, env.infos[agent]


@every_variant
def test_observation_is_the_full_one_times_the_mask(name, options):
    env, rng, blanked = make_env(name, **options), np.random.default_rng(0), False
    for seed in range(6):
        env.reset(seed=seed)
        for _ in play_randomly(env, rng, 80):
            assert env.state_space.contains(env.state())
            for agent in env.agents:
                observation, mask, full = env.observe(agent), env.observation_mask(agent), env.full_observation(agent)
                assert env.observation_space(agent).contains(observation)
                assert set(mask) <= {0, 1}
                assert np.array_equal(observation["observation"], full * mask)
                blanked |= (observation["observation"] != full).any()
    hides = options.get("view_radius") or options.get("hidden_objectives")
    assert blanked == bool(hides or (name == "geister" and "observability" not in options))


@seeded
@given(
    seed=st.integers(0, 2**32), seat=st.integers(0, 1), set_ups=st.sets(st.integers(144, 213), min_size=2, max_size=2)
)
def test_geister_colours_stay_hidden_until_a_move_reveals_them(seed, seat, set_ups):
    twins, rng, agent = (
        [make_env("geister", max_plies=30) for _ in range(2)],
        np.random.default_rng(seed),
        f"player_{seat}",
    )
    own = int(rng.integers(144, 214))
    for env, hidden in zip(twins, set_ups, strict=True):
        env.reset()
        env.step(hidden if seat else own)
    assert view(twins[0], agent) == view(twins[1], agent)
    for env, hidden in zip(twins, set_ups, strict=True):
        env.step(own if seat else hidden)

    def captured_colours(env):
        return sorted(letter for letter in env.position().split()[0] if letter in ("BR" if seat else "br"))

    while captured_colours(twins[0]) == captured_colours(twins[1]) and not twins[0].terminations[agent]:
        assert view(twins[0], agent) == view(twins[1], agent)
        action = int(rng.choice(sorted(set(legal(twins[0])) & set(legal(twins[1])))))
        for env in twins:
            env.step(action)
    assert not np.array_equal(twins[0].state(), twins[1].state())


def test_geister_position_text_does_not_leak_through_the_numbering_of_ghosts():
    twins = [start_at("geister", f"{row}/....../....../....../..RB../...... 0") for row in (".rbb..", ".bbr..")]
    assert view(twins[0], "player_0") == view(twins[1], "player_0")


@seeded
@given(seed=st.integers(0, 2**32))
def test_objectives_stay_hidden_until_a_die_is_placed(seed):
    twins, rng = [make_env("ludicitude", hidden_objectives=True) for _ in range(2)], np.random.default_rng(seed)
    for env in twins:
        env.reset(seed=seed, options={"objectives": rng.choice(12, 4, replace=False)})
    while len({env.position().split()[3] for env in twins}) == 1 and not twins[0].terminations["ghost_0"]:
        for ghost in ("ghost_0", "ghost_1"):
            assert view(twins[0], ghost) == view(twins[1], ghost)
        action = int(rng.choice(sorted(set(legal(twins[0])) & set(legal(twins[1])))))
        for env in twins:
            env.step(action)


@pytest.mark.parametrize(
    ("agent", "first", "second"),
    [
        ("ghost_0", [4, 22, 21], [2, 22, 21]),  # Pacman goes two ways
        ("ghost_1", [4, 22, 21], [5, 10, 22, 21]),  # he jumps in one game only
        ("ghost_1", [], [5]),  # he is being offered a jump
        ("pacman_0", [4, 22, 21], [4, 20, 23]),  # the ghosts go two ways
    ],
)
def test_moves_and_jumps_out_of_sight_stay_hidden(agent, first, second):
    position = "pawns=21,20,3 open=8,9,15,17 key=triangle"
    twins = [start_at("ludicitude", position, teleport=True, view_radius=2) for _ in range(2)]
    for env, actions in zip(twins, (first, second), strict=True):
        for action in actions:
            env.step(action)
    assert view(twins[0], agent) == view(twins[1], agent)
    assert not np.array_equal(twins[0].state(), twins[1].state())


def test_information_state_recalls_what_the_position_forgets():
    states = []
    for order in ((7, 7, 8), (8, 7, 7)):
        env = start_at("geister", ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0")
        for action in order:
            env.step(action)
        states.append((env.position(), env.information_state("player_1")))
    assert states[0][0] == states[1][0]
    assert states[0][1] != states[1][1]


def test_sampled_states_agree_with_the_observation_and_vary_in_what_it_hides():
    batch, other, rng = make_batch("geister", 200, seed=0), make_batch("geister"), np.random.default_rng(0)
    step, heuristic, differs = batch.reset(), batch.game.scripted("heuristic"), 0
    for _ in range(60):
        states = geister_v0.sample_states(step.observation, rng)
        sampled = other.set_state(states)
        for field in ("observation", "action_mask", "player"):
            assert np.array_equal(getattr(sampled, field), getattr(step, field))
        full = batch.game.observe(states, reveal=True)
        parts = geister_v0.layout.unpack(full)
        assert (parts["enemy_is_blue"].sum(axis=1) == 4 * parts["enemy_row"].any(axis=1)).all()
        differs += (full != batch.game.observe(batch.get_state(), reveal=True)).any(axis=1).mean() / 60
        step = batch.step(heuristic.act(step.observation, step.action_mask, rng))
    assert differs > 0.8


@pytest.mark.parametrize("max_plies", [7, 300, 10_000])
def test_a_sampled_state_has_the_plies_left_whatever_the_move_limit(max_plies):
    batch, rng = make_batch("geister", 8, seed=0, max_plies=max_plies), np.random.default_rng(0)
    search, step = make_batch("geister", max_plies=max_plies), batch.reset()
    for _ in range(12):
        sampled = search.set_state(geister_v0.sample_states(step.observation, rng))
        assert np.array_equal(sampled.observation, step.observation)
        actions = step.action_mask.argmax(axis=1)
        step = batch.step(actions)
        assert np.array_equal(search.step(actions).terminated, step.terminated)
