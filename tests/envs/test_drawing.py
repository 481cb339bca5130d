"""The pictures: what they show, what they must not, and that they need no display."""

import os
import subprocess
import sys
from itertools import product

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import render_test

from fantomes import drawing as window
from fantomes import geister_v0, ludicitude_v0, make_game
from fantomes.ludicitude import drawing
from fantomes.ludicitude.board import CARDS, TRACK_OF

GHOST, PACMAN = 0, 2
START = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def same(game, first, second, viewer):
    return np.array_equal(*(game.draw_image(game.parse_position(text), viewer) for text in (first, second)))


@pytest.mark.parametrize("viewer", [0, 1])
def test_enemy_colours_change_no_pixel_through_a_game(viewer):
    game, rng = make_game("geister"), np.random.default_rng(0)
    states = game.deal(2, rng)
    for ply in range(-2, 9):
        if ply < 0:
            actions = [150, 150 if states.player[0] == viewer else 200]
        else:
            actions = [rng.choice(np.flatnonzero(game.action_mask(states).all(axis=0)))] * 2
        states = game.play(states, actions)
        if ply in (-2, -1, 7, 8):
            assert np.array_equal(*(game.draw_image(states.select(row), viewer) for row in (0, 1)))
    for onlooker in (1 - viewer, None):
        assert not np.array_equal(*(game.draw_image(states.select(row), onlooker) for row in (0, 1)))


def test_full_observability_and_captures_show_enemy_colours():
    assert not same(make_game("geister", observability="full"), START, START.replace(".rbrb.", ".brrb."), 0)
    assert not same(make_game("geister"), START.replace(".rbrb.", "..brb."), START.replace(".rbrb.", "..rrb."), 0)


SIGHT, TELEPORT = {"view_radius": 2}, {"view_radius": 2, "teleport": True}
UNSEEN = "pawns=3,4,18 open=1,5,10,22 round=3 seen=2,5,17 seen_round=1,1,1"
KEYED = f"{UNSEEN} key=black"


@pytest.mark.parametrize(
    ("options", "first", "second", "blind", "knowing"),
    [
        (SIGHT, UNSEEN, UNSEEN.replace("3,4,18", "3,4,23"), GHOST, PACMAN),
        (SIGHT, UNSEEN, UNSEEN.replace("3,4,18", "9,8,18"), PACMAN, GHOST),
        (SIGHT, UNSEEN, UNSEEN.replace("2,5,17", "2,5,19"), PACMAN, GHOST),
        (SIGHT, UNSEEN, UNSEEN.replace("1,1,1", "2,1,1"), GHOST, PACMAN),
        ({"hidden_objectives": True}, UNSEEN, UNSEEN.replace("1,5,10", "2,7,11"), GHOST, PACMAN),
        (TELEPORT, f"{KEYED} jumps=2", f"{KEYED} jumps=1", GHOST, PACMAN),
        (TELEPORT, f"{KEYED} phase=jump", f"{KEYED} phase=pacman", GHOST, PACMAN),
    ],
    ids=["pacman", "ghosts", "last seen where", "last seen when", "objectives", "jumps left", "jump offered"],
)
def test_a_ludicitude_secret_shows_to_one_side_only(options, first, second, blind, knowing):
    game = make_game("ludicitude", **options)
    assert same(game, first, second, blind)
    assert not same(game, first, second, knowing)


def test_the_cards_out_of_sight_are_those_beyond_the_radius():
    game = make_game("ludicitude", view_radius=2)
    state = game.parse_position(UNSEEN)
    changed = (game.draw_image(state, PACMAN) != game.draw_image(state, None)).any(axis=-1)
    edges = [drawing._polar(drawing._RADIUS[card], drawing._ANGLE[card]) - 29 for card in range(CARDS)]
    assert [changed[int(at.imag), int(at.real)] for at in edges] == list(game.board.distance[18] > 2)


def test_any_link_of_a_users_board_keeps_clear_of_other_cards():
    centres = np.array(list(map(drawing._polar, drawing._RADIUS, drawing._ANGLE)))
    for outer, inner in product(range(CARDS), repeat=2):
        if TRACK_OF[outer] < TRACK_OF[inner]:
            offsets = np.array(drawing._route(outer, inner))[:, None] - np.delete(centres, [outer, inner])
            assert np.maximum(abs(offsets.real), abs(offsets.imag)).min() > drawing.CARD_SIZE / 2


def test_a_users_board_draws_its_own_links():
    boards = [{"black": [0, 13, 17, 22], "links": [[0, 20], [13, card]]} for card in (7, 8)]
    games = [make_game("ludicitude", board=board) for board in boards]
    first, second = (game.draw_image(game.parse_position("pawns=0,20,16 open=1,5,10,22")) for game in games)
    assert first.dtype == np.uint8 and first.shape == second.shape == (816, 736, 3)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("module", [geister_v0, ludicitude_v0])
def test_pettingzoo_render_test(module, monkeypatch):
    show = window.show
    monkeypatch.setattr(window, "show", lambda pixels, title, fps: show(pixels, title, 0))
    render_test(module.env)


def test_record_video(tmp_path):
    env = gymnasium.make("fantomes/Geister-v0", render_mode="rgb_array", max_plies=4)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    (observation, _), over = env.reset(seed=0), False
    while not over:
        observation, _, over, _, _ = env.step(observation["action_mask"].argmax())
    env.close()
    (video,) = tmp_path.glob("videos/*.mp4")
    assert video.stat().st_size > 5000


@pytest.mark.parametrize("driver", [{}, {"SDL_VIDEODRIVER": "absent"}])
def test_pygame_loads_late_and_silently_and_the_window_needs_no_display(driver):
    script = """
import sys, fantomes
assert "pygame" not in sys.modules
env = fantomes.geister_v0.env(render_mode="human")
env.reset()
env.render()
pygame = sys.modules["pygame"]
shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
game = fantomes.make_game("geister")
assert (shown == game.draw_image(game.deal(1, None))).all()
env.close()
assert pygame.display.get_surface() is None
"""
    kept = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and not k.startswith(("SDL", "PYGAME"))}
    result = subprocess.run([sys.executable, "-c", script], env=kept | driver, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
