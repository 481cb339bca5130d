import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from fantomes import FantomesError, make_game
from fantomes.actions import legal_pairs
from fantomes.game_ids import BLOCK
from fantomes.geister.rules import DIRECTIONS, ESCAPES, FIRST_SET_UP, SET_UPS
from fantomes.match import play_match
from fantomes.replay import read_replays
from fantomes_training import exploit, load_agent
from fantomes_training.cli import app
from fantomes_training.config import load_config
from fantomes_training.games.geister import evolution
from fantomes_training.games.geister.evolution import SEARCH_EVERY, Effort, StyleLeague, evolve
from fantomes_training.games.geister.figures import CHARTS
from fantomes_training.games.geister.styles import (
    FEATURES,
    PATIENCE,
    SET_UP,
    STYLE_SIZE,
    Moves,
    Styles,
    describe,
    features_of,
    plans_of,
    random_styles,
)
from fantomes_training.ppo.learner import Learner
from fantomes_training.ppo.pool import Pool
from fantomes_training.ppo.ranks import Ranks
from running import UPDATE, in_process, metrics, train_tiny, weights

GAME, SHORT_GAME = make_game("geister"), make_game("geister", max_plies=6)
NAMES = [feature.name for feature in FEATURES]
START = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"
TINY = Effort(generations=2, children=8, qualifiers=4, qualifier_pairs=1, parents=3, final_pairs=1)


class Clumsy:
    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmin(axis=1)


def rng(seed=0):
    return np.random.default_rng(seed)


def action(square, direction):
    return 36 * list(DIRECTIONS).index(direction) + square


def style_with(reds=None, blues=None, plans=(0, 1)):
    style = np.zeros(STYLE_SIZE, np.float32)
    for colour, likings in enumerate((reds, blues)):
        for name, weight in (likings or {}).items():
            plans_of(style)[plans, colour, NAMES.index(name)] = weight
    return style


def choices(agent, position, numbers=(0,)):
    states = GAME.parse_position(position).select(np.zeros(len(numbers), int))
    return agent.act(GAME.observe(states), GAME.action_mask(states), rng(), games=2 * np.array(numbers)).tolist()


def moves_with(name, states):
    rows, actions = legal_pairs(GAME.action_mask(states))
    return set(actions[features_of(Moves(GAME.observe(states), rows, actions))[:, NAMES.index(name)]].tolist())


@pytest.mark.parametrize(
    ("name", "position", "expected"),
    [
        ("capture", "b...../....../..r.../..R.../....../.....B 0", [(14, "forward")]),
        ("gamble", "b...../....../..r.../..R.../....../.....B 0", [(14, "forward")]),
        ("gamble", "br..../....../..r.../..R.../....../.....B 0", []),
        ("flee", "b...../....../..r.../..R.../....../.....B 0", [(14, "left"), (14, "right"), (14, "back")]),
        ("contact", "b...../..r.../....../..R.../....../.....B 0", [(14, "forward")]),
        ("free run", "....rb/....../B...../....../....../.....R 0", [(18, "forward")]),
        ("free run", "..r..b/....../B...../....../....../.....R 0", []),
        ("save", "b...../....../....../....../....../rR...B 0", [(1, "left")]),
        ("guard", "b....r/....../....../....../....../..R..B 0", [(2, "left")]),
        ("cover", "b...../....../....../r...../....../..R..B 0", [(2, "left")]),
        ("desert", "b...../....../....../r...../....../..R..B 0", [(2, "right"), (2, "forward")]),
        ("escort", "b....r/....../....../....../....../R.B... 0", [(0, "right"), (2, "left")]),
    ],
)
def test_a_feature_holds_for_the_moves_that_it_names(name, position, expected):
    assert moves_with(name, GAME.parse_position(position)) == {action(*move) for move in expected}


def test_waiting_and_feinting_undo_a_step():
    states = GAME.parse_position("b...../..r.../....../..R.../....../.....B 0")
    assert moves_with("wait", states) == set()
    for move in (action(14, "forward"), action(5, "forward")):
        states = GAME.play(states, np.array([move]))
    assert moves_with("wait", states) == moves_with("feint", states) == {action(20, "back")}


def test_a_style_leaves_the_board_whatever_its_weights():
    stay = Styles(style_with(reds={"move": 1000}))
    assert choices(stay, "B....b/.....r/....../....../....../.....R 0") == [ESCAPES[0]]


def test_a_style_sets_its_blues_on_the_squares_that_it_likes():
    style, states = style_with(), GAME.deal(1, rng())
    style[SET_UP] = [9, 0, 0, 9, 0, 9, 9, 0]
    (set_up,) = Styles(style).act(GAME.observe(states), GAME.action_mask(states), rng())
    assert SET_UPS[set_up - FIRST_SET_UP] == (1, 4, 8, 9)


def test_a_style_changes_plan_after_a_capture():
    agent = Styles(style_with(reds={"advance": 9}, plans=0) + style_with(blues={"advance": 9}, plans=1))
    assert set(choices(agent, START, range(40))) == {7, 9}
    assert set(choices(agent, START.replace(".rbrb.", "..brb."), range(40))) == {8, 10}


def test_each_pair_of_games_has_its_own_style():
    agent = Styles(np.array([style_with(reds={"advance": 9}), style_with(blues={"advance": 9})]))
    by_blue = np.isin(choices(agent, START, 5 * BLOCK + np.arange(6)), (8, 10))
    assert by_blue.tolist() == [False, False, True, True, False, False]


def test_random_styles_play_only_legal_moves():
    strict = make_game("geister", on_illegal="raise", max_plies=80, observability="full")
    match = play_match(strict, Styles(random_styles(50, rng())), strict.scripted("random"), None, 100, 0)
    assert match.results.mean() > 0


def test_a_style_is_described_by_its_largest_weights():
    style = style_with(reds={"rush": 3, "capture": -9}, plans=0) + style_with(blues={"move": 5}, plans=1)
    style[SET_UP] = [9, 0, 0, 9, 0, 9, 9, 0]
    set_up, reds_before, _, _, blues_after = describe(style)
    assert set_up.endswith("blues on b1, e1, c2, d2.")
    assert reds_before.startswith("Before capture 1, its reds: capture -9.0, rush +3.0,")
    assert blues_after.startswith("After capture 1, its blues: move +5.0,")
    style[PATIENCE] = 4  # more captures than a game can have
    assert [sentence[:8] for sentence in describe(style)[1:]] == ["All game"] * 2


def test_the_reports_grid_names_the_home_squares_as_the_page_does():
    cells = CHARTS[0].cells
    assert list(cells.values()) == ["b1", "c1", "d1", "e1", "b2", "c2", "d2", "e2"]
    assert next(iter(cells)) == "eval/bluff/blue_on_square/1"


def test_the_manual_explains_every_feature():
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []


def test_evolution_finds_a_style_that_beats_the_runner():
    game, runner = make_game("geister", max_plies=50), GAME.scripted("runner")
    effort = Effort(generations=5, children=48, qualifiers=12, qualifier_pairs=4, parents=4, final_pairs=10)
    best = evolve(game, runner, rng(), effort).styles[0]
    found, unselected = (
        play_match(game, Styles(styles), runner, None, 200, 1).results.mean()
        for styles in (best, random_styles(100, rng()))
    )
    assert found > max(0.2, unselected + 0.4)


def test_a_search_depends_on_its_seed_alone_and_reports_its_progress():
    shares, agent = [], GAME.scripted("random")
    first, again, other = (evolve(SHORT_GAME, agent, rng(seed), TINY, progress=shares.append) for seed in (0, 0, 1))
    assert np.array_equal(first.styles, again.styles)
    assert not np.array_equal(first.styles, other.styles)
    assert shares[:3] == [1 / 3, 2 / 3, 1]


def test_a_search_keeps_the_move_limit():
    ranking = evolve(make_game("geister", max_plies=2), GAME.scripted("random"), rng(), TINY)
    assert (ranking.scores == 0.5).all()


def test_a_search_starts_from_its_ancestors():
    ancestors = np.full((4, STYLE_SIZE), 100, np.float32)
    assert (evolve(SHORT_GAME, GAME.scripted("random"), rng(), TINY, ancestors).styles > 50).all()


@pytest.fixture
def league(monkeypatch):
    monkeypatch.setattr(evolution, "_EFFORT", TINY)
    return StyleLeague(SHORT_GAME, GAME.scripted("random"), 1.0)


def test_the_league_searches_when_due_from_nothing_and_from_its_winners_in_turn(league):
    figures = [league.before_rollout(steps, rng()) for steps in (0, SEARCH_EVERY - 1, SEARCH_EVERY)]
    assert [list(logged) for logged in figures] == [["styles/fresh_score"], [], ["styles/seeded_score"]]


def test_a_game_in_progress_keeps_its_style_through_searches(league):
    numbers = np.arange(10)
    playing, to_come = league.styles_of(numbers), league.styles_of(numbers + 10)
    for search in range(3):
        choices(league, START, numbers)
        league.before_rollout(search * SEARCH_EVERY, rng(search))
        assert np.array_equal(league.styles_of(numbers), playing)
    assert not np.array_equal(league.styles_of(numbers + 10), to_come)


def test_the_league_forgets_line_ups_that_no_game_uses(league):
    for search in range(5):
        choices(league, START, [search])
        league.before_rollout(search * SEARCH_EVERY, rng(search))
    assert len(league.line_ups) == 2


def test_a_restored_league_goes_on_exactly_as_the_original(league):
    league.before_rollout(0, rng())
    choices(league, START, range(20))
    restored = StyleLeague(SHORT_GAME, GAME.scripted("random"), 1.0)
    restored.restore(league.state())
    for steps in (1, SEARCH_EVERY):
        assert restored.before_rollout(steps, rng(1)) == league.before_rollout(steps, rng(1))
        assert choices(restored, START, 3 * BLOCK + np.arange(60)) == choices(league, START, range(60))
    np.testing.assert_equal(restored.state(), league.state())


def test_a_run_against_styles_plays_them_and_resumes_to_the_same_weights(league, tmp_path, monkeypatch):
    monkeypatch.setattr(evolution, "SEARCH_EVERY", UPDATE)
    keys = {"opponent": "pool", "pool.share": 1, "pool.styles": 0.5, "rules.max_plies": 10}
    whole = train_tiny(tmp_path / "whole", keys)
    shutil.copytree(whole, tmp_path / "cut")
    for folder in ("latest", "best", f"checkpoints/step-{4 * UPDATE:012}"):
        shutil.rmtree(tmp_path / "cut" / folder)
    assert weights(train_tiny(tmp_path / "cut", keys, resume=True)) == weights(whole)
    assert weights(train_tiny(tmp_path / "none", keys | {"pool.styles": 0})) != weights(whole)
    assert [bool(row["styles/fresh_score"]) for row in metrics(whole)] == [True, False, False, False]


def test_styles_get_their_share_of_every_pool_members_games():
    config = load_config({"game": "geister", "total_steps": UPDATE, "opponent": "pool", "pool": {"styles": 0.3}})
    learner = Learner(load_agent("geister").network, GAME, config.ppo, False, Ranks.alone())
    for others in range(1, 8):
        pool = Pool(config, learner, [GAME.scripted("random")] * (others - 1), [])
        shares = np.bincount(pool.choose(2 * np.arange(30_000))) / 30_000
        assert shares == pytest.approx([0.7 / others] * others + [0.3], abs=0.01)


def test_exploit_with_styles_scores_describes_and_records_the_best_one(tmp_path, monkeypatch):
    monkeypatch.setattr(evolution, "Effort", lambda: Effort(3, 24, 8, 2, 3, 4))
    words = (
        f"exploit random --game geister --with Styles --rule max_plies=60 --games 40 --seed 3 --replays {tmp_path}/r"
    )
    result = json.loads(CliRunner().invoke(app, [*words.split(), "--json"]).stdout)
    assert [result[key] for key in ("agent", "method", "seed", "games")] == ["random", "styles", 3, 40]
    assert 0.5 < result["interval"][0] <= result["score"]
    assert result["description"][0] in CliRunner().invoke(app, words.split()).stdout
    assert [sorted(replay.players) for replay in read_replays(tmp_path / "r")] == [["found by styles", "random"]] * 40


def test_exploit_says_when_the_agent_forfeits(monkeypatch):
    monkeypatch.setattr(evolution, "Effort", lambda: TINY)
    text = in_process("exploit", f"{__name__}:Clumsy", "--game", "geister", "--with", "styles", "--games", 4)
    assert "Clumsy forfeited 4 of 4 games" in text


def test_styles_are_refused_for_a_game_that_has_none():
    with pytest.raises(FantomesError, match="unknown way to exploit ludicitude 'styles'"):
        exploit("pacman", method="styles")
