"""A figure does not depend on how its games were grouped, and is compared only with its like."""

import numpy as np
import pytest

from fantomes import FantomesError, make_game
from fantomes.geister.observation import COLOURINGS
from fantomes.geister.rules import FIRST_SET_UP
from fantomes.match import Watcher, play_match
from fantomes.replay import read_replays
from fantomes_training import evaluate, load_agent, sweep, tournament
from fantomes_training.evaluation.ratings import fit_ratings
from fantomes_training.intervals import wilson_interval
from fantomes_training.reports.table import summarise
from running import UPDATE, train_tiny


class Learner:
    """A script that says that it learns, so that its games are played one after another."""

    learns = True

    def __init__(self, game, script):
        self.script = make_game(game).scripted(script)

    def act(self, observations, action_masks, rng, games=None):
        return self.script.act(observations, action_masks, rng, games)

    def finish(self, observations, rewards, games):
        pass


class WinsAsFirst:
    """In Geister it forfeits every game in which it is the second player."""

    learns = True

    def act(self, observations, action_masks, rng, games=None):
        return np.where(games % 2, action_masks.argmin(axis=1), action_masks.argmax(axis=1))

    def finish(self, observations, rewards, games):
        pass


@pytest.mark.parametrize("length", [1, 7, 10, 60])
def test_agents_that_do_not_learn_have_the_same_figures_in_any_matches(length):
    (plain,) = evaluate("heuristic", "perfect", games=60)
    (grouped,) = evaluate("heuristic", "perfect", games=60, match_length=length)
    assert {key: grouped[key] for key in plain} == plain


@pytest.mark.parametrize("length", [4, 5])
def test_best_play_keeps_all_the_value_in_matches(length):
    (plain,) = evaluate("perfect", "perfect", games=42)
    (grouped,) = evaluate(Learner("ludicitude", "perfect"), "perfect", games=42, match_length=length)
    assert grouped["value_kept"] == 1
    assert plain["value_kept_interval"] == wilson_interval(1, plain["won_deals"] + plain["drawn_deals"])
    assert grouped["value_kept_interval"][0] < plain["value_kept_interval"][0]
    assert [grouped[key] for key in ("score", "won_deals")] == [plain[key] for key in ("score", "won_deals")]


@pytest.mark.parametrize(("games", "length"), [(16, 4), (12, 4), (15, 5)])
def test_the_score_by_game_number_does_not_show_the_seat(games, length):
    (result,) = evaluate(
        WinsAsFirst(), "random", game="geister", rules={"max_plies": 2}, games=games, match_length=length
    )
    assert result["score_by_game"] == [0.25] * length


def test_each_game_has_one_place_and_sides_alternate_within_a_match():
    game = make_game("geister", max_plies=2)
    records = play_match(game, WinsAsFirst(), game.scripted("random"), None, 15, seed=0, length=4)
    order = np.lexsort((records.numbers, records.matches))
    assert records.numbers[order].tolist() == [0, 1, 2, 3] * 3 + [0, 1, 2]
    assert records.sides[order].tolist() == [0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0]


class Batches(Watcher):
    def __init__(self):
        self.batches = []

    def watch(self, indices, states, actions, by_first):
        self.batches.append(indices)


def test_a_match_plays_one_game_at_a_time_in_order_and_waits_for_no_other_match():
    game, watcher = make_game("geister"), Batches()
    records = play_match(game, Learner("geister", "heuristic"), game.scripted("random"), None, 14, 0, [watcher], 4)
    for match in range(4):
        playing = [batch[records.matches[batch] == match] for batch in watcher.batches]
        games = np.concatenate(playing)
        assert all(len(indices) == 1 for indices in playing[: len(games)])
        assert (np.diff(records.numbers[games]) >= 0).all()
        assert set(games) == set(np.flatnonzero(records.matches == match))


def test_the_set_ups_of_games_that_are_out_of_step_all_count(tmp_path):
    path = tmp_path / "games.json"
    (result,) = evaluate(
        Learner("geister", "heuristic"), "random", game="geister", games=16, match_length=4, replays=path
    )
    set_ups = [replay.actions[replay.players.index("Learner")] - FIRST_SET_UP for replay in read_replays(path)]
    assert list(result["bluff"]["blue_on_square"].values()) == pytest.approx(COLOURINGS[set_ups].mean(axis=0))


def test_replays_are_saved_in_the_order_of_play(tmp_path):
    arguments = {"game": "geister", "rules": {"max_plies": 2}, "games": 4, "match_length": 2}
    evaluate(WinsAsFirst(), "random", replays=tmp_path / "games.json", **arguments)
    replays = read_replays(tmp_path / "games.json")
    assert [replay.players.index("WinsAsFirst") for replay in replays] == [0, 1, 1, 0]
    assert [len(replay.actions) for replay in replays] == [4, 2, 2, 4]


def test_two_objects_of_one_class_keep_their_own_names_and_hashes():
    names, short = ["geister", "geister-wary"], {"rules": {"max_plies": 2}, "games": 2}
    with pytest.warns(UserWarning, match="was trained with"):
        (by_name,), (result,) = evaluate(*names, **short), evaluate(*map(load_agent, names), **short)
        rows = tournament(list(map(load_agent, names)), **short)
    assert result["weights"] == rows[0]["weights"]
    assert [result["weights"][result[key]] for key in ("agent", "opponent")] == list(by_name["weights"].values())


def test_a_learner_with_one_match_a_pair_is_rated_by_its_results():
    rows = tournament([Learner("geister", "heuristic"), "runner", "random"], game="geister", games=12)
    scores = [row["score"] for row in rows]
    assert scores == sorted(scores, reverse=True)
    points = np.array([[12 * row["against"].get(other["agent"], 0) for other in rows] for row in rows])
    ratings, margins = fit_ratings(points, 12 * (1 - np.eye(3)), [None] * 3)
    assert [row["rating"] for row in rows] == pytest.approx(ratings)
    assert all(row["interval"][1] - row["rating"] > margin for row, margin in zip(rows, margins, strict=True))


def test_a_sampled_exploitability_is_not_compared_with_an_exact_one(tmp_path, monkeypatch):
    monkeypatch.setattr("fantomes_training.games.geister.DEFAULT_GAMES", 200)
    small = {"rules.endgame": "small", "rules.max_plies": 3, "total_steps": UPDATE, "evaluation.games": 4}
    runs = [train_tiny(tmp_path / f"memory-{size}", small | {"network.memory": size}) for size in (0, 4, 8)]
    rows = summarise(runs)
    assert [(row["sampled_games"], row["compared_with"]) for row in rows] == [(None, None), (200, None), (200, 2)]


def test_a_search_does_not_steer_by_sampled_and_exact_exploitabilities_together(tmp_path):
    with pytest.raises(FantomesError, match="all exact or all sampled"):
        sweep("endgame-small", tmp_path, grid={"network.memory": [0, 8]}, search={"ppo.gamma": (0.5, 0.9)})
