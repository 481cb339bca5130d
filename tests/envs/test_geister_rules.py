import numpy as np
import pytest
from variants import legal, make_env, result, start_at

from fantomes import FantomesError, geister_v0, make_batch

FORWARD, RIGHT, BACK, LEFT = 0, 36, 72, 108
START = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"
ON_THE_EXITS = "B....R/....../..rb../....../....../...... 0"


def at(position, **options):
    return start_at("geister", position, **options)


def test_players_set_up_in_turn_then_player_0_moves():
    env = make_env("geister")
    env.reset()
    for agent, action in (("player_0", 144), ("player_1", 213)):
        assert (env.agent_selection, legal(env)) == (agent, list(range(144, 214)))
        env.step(action)
    assert env.position() == ".rrrr./.bbbb./....../....../.RRRR./.BBBB. 0"


def test_ghost_steps_one_square_and_never_onto_its_own():
    assert legal(at("....rb/....../....../....../....../BR.... 0")) == [FORWARD + 0, FORWARD + 1, RIGHT + 1]


def test_ghost_does_not_wrap_around_the_edge():
    assert legal(at("....rb/....../....../R...../.....B/...... 0")) == [
        11,
        12,
        RIGHT + 12,
        BACK + 11,
        BACK + 12,
        LEFT + 11,
    ]


def test_player_1_acts_in_its_own_frame():
    env = at(START.replace(" 0", " 1"))
    env.step(FORWARD + 7)
    assert env.position() == ".rbrb./.brb../....r./....../.RBRB./.BRBR. 0"


def test_capture_is_optional_and_reveals_the_colour():
    env = at("....rb/....../....../..b.../..R.../B..... 0")
    assert {FORWARD + 8, RIGHT + 8} <= set(legal(env))
    assert geister_v0.layout.unpack(env.observe("player_0"))["gone"].sum(axis=1).tolist() == [3, 3, 2, 3]
    env.step(FORWARD + 8)
    assert geister_v0.layout.unpack(env.observe("player_0"))["gone"].sum(axis=1).tolist() == [3, 3, 3, 3]
    assert result(env) == ("playing", [0, 0])


@pytest.mark.parametrize(
    ("position", "action"), [(ON_THE_EXITS, 138), ("R....B/....../..rb../....../....../...... 0", 71)]
)
def test_blue_ghost_leaves_and_wins(position, action):
    env = at(position)
    env.step(action)
    assert result(env) == ("escape", [1, -1])


def test_red_ghost_cannot_leave():
    assert 71 not in legal(at(ON_THE_EXITS))


def test_nobody_leaves_forward_or_by_a_near_corner():
    assert legal(at("B...../....../..rb../....../....../B....R 0")) == [
        0,
        5,
        RIGHT,
        RIGHT + 30,
        BACK + 30,
        LEFT + 5,
        138,
    ]


def test_opponent_has_a_turn_to_take_the_ghost_on_the_exit():
    env = at(".r...b/B...../....../....../....../..BR.. 0")
    env.step(FORWARD + 24)
    assert result(env)[0] == "playing"
    env.step(RIGHT + 4)
    assert env.position() == "r....b/....../....../....../....../..BR.. 0"


def test_capturing_the_last_blue_wins():
    env = at("....r./....../....../..b.../..R.../B..... 0")
    env.step(FORWARD + 8)
    assert result(env) == ("blues_captured", [1, -1])


def test_capturing_the_last_red_loses():
    env = at("....b./....../....../..r.../..R.../B..... 0")
    env.step(FORWARD + 8)
    assert result(env) == ("reds_captured", [-1, 1])


def test_move_limit_is_a_draw_and_set_ups_are_not_plies():
    env = make_env("geister", max_plies=2)
    env.reset()
    for action in (144, 144, 7):
        env.step(action)
        assert result(env)[0] == "playing"
    env.step(7)
    assert result(env) == ("move_limit", [0, 0])


def test_win_on_the_last_ply_stands():
    env = at(ON_THE_EXITS, max_plies=1)
    env.step(138)
    assert result(env) == ("escape", [1, -1])


def test_runner_reaches_an_exit_the_same_way_with_either_colour():
    paths = []
    for row in ("B....R", "R....B"):
        env, rng, path = at(f"..rb../....../....../....../{row}/...... 0"), np.random.default_rng(0), []
        for reply in [FORWARD + 2, BACK + 8] * 2:
            seen = env.last()[0]
            path += env.game.scripted("runner").act(seen["observation"][None], seen["action_mask"][None], rng).tolist()
            env.step(path[-1])
            env.step(reply)
        paths.append(path)
    assert paths[0] == paths[1]
    assert paths[0] in ([6, 12, 18, 24], [11, 17, 23, 29])


def test_full_observability_shows_the_enemy_blues():
    blues = geister_v0.layout.unpack(at(START, observability="full").observe("player_0"))["enemy_blue"]
    assert np.flatnonzero(blues).tolist() == [25, 27, 32, 34]


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        (START[:-2], "side to move"),
        (START.replace(" 0", " 2"), "side to move"),
        (START[7:], "six rows"),
        (START.replace("R", "x"), "not 'x'"),
        (START.replace("R", "B"), "player_0 has 8 blue"),
        (START.replace("r", "."), "player_1 has 0 red"),
        (START + " set-up", "only a side that has set up"),
        (7, "a position is text"),
    ],
)
def test_malformed_position_is_refused(position, cause):
    with pytest.raises(FantomesError, match=cause):
        at(position)


def test_bluffer_advances_its_front_row_and_the_ghost_after_three_reds_is_an_even_guess():
    batch, rng = make_batch("geister", 4000, seed=0), np.random.default_rng(0)
    step, bluffer = batch.reset(), batch.game.scripted("bluffer")
    for _ in range(10):
        step = batch.step(bluffer.act(step.observation, step.action_mask, rng))
    parts = batch.game.layout.unpack(step.observation)
    blues = np.bincount(parts["own_is_blue"][:, 4:].sum(axis=1), minlength=5) / 4000
    assert blues[2:].sum() == 0
    assert blues[0] / (blues[0] + blues[1] / 4) == pytest.approx(0.5, abs=0.03)  # a blue comes last one time in four
    assert parts["own_row"][:, :4].max() == 1
    assert parts["own_moves"][:, 4:].sum(axis=1).mean() > 2
