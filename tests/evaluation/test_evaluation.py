import csv
import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pytest

from fantomes import FantomesError, make_game
from fantomes.agents import RandomAgent
from fantomes_training import evaluate, load_agent, solve, tournament
from fantomes_training.evaluation.ratings import fit_ratings
from fantomes_training.intervals import wilson_interval
from running import UPDATE, fantomes, in_process, train_tiny


class Spy(RandomAgent):
    def __init__(self):
        self.seen = {}

    def act(self, observations, action_masks, rng, games=None):
        for game, observation in zip(games.tolist(), observations, strict=True):
            self.seen.setdefault(game, []).append(observation)
        return super().act(observations, action_masks, rng)


@dataclass
class Clumsy:
    """As a dataclass, it cannot be hashed."""

    def act(self, observations, action_masks, rng, games=None):
        return action_masks.argmin(axis=1)


class Delegating:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


def test_counts_add_up_seats_alternate_and_the_seed_decides():
    first, again, other = (evaluate("heuristic", game="geister", games=300, seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    for result in first:
        assert result["wins"] + result["draws"] + result["losses"] == 300
        assert result["score"] == pytest.approx((result["wins"] + result["draws"] / 2) / 300)
        assert result["score"] == pytest.approx(np.mean(list(result["score_as"].values())))
        assert sum(result["endings"]["wins"].values()) == result["wins"]
    assert first[0]["score"] >= 0.9


def test_interval_is_wilsons():
    assert wilson_interval(0.5, 100) == pytest.approx([0.4038, 0.5962], abs=1e-4)
    assert wilson_interval(1.0, 10) == pytest.approx([0.7225, 1.0], abs=1e-4)


def test_each_game_and_seat_has_its_own_id_across_opponents():
    spy = Spy()
    evaluate(spy, ["random", "heuristic"], game="ludicitude", role="ghosts", games=10)
    assert len(spy.seen) == 40
    for observations in spy.seen.values():
        parts = make_game("ludicitude").layout.unpack(np.array(observations))
        assert (parts["agent"] == parts["agent"][0]).all()
        assert parts["phase"][:, 0].tolist() == [1] + [0] * (len(observations) - 1)


def test_team_gives_each_ghost_its_own_agent():
    scores = [
        evaluate(spec, "random", game="ludicitude", role="ghosts", games=300)[0]["score"]
        for spec in ("random", "team:random,heuristic", "team:heuristic,heuristic")
    ]
    assert scores[0] < scores[1] < scores[2]


@pytest.mark.parametrize("role", ["pacman", "ghosts"])
@pytest.mark.parametrize("max_rounds", [30, 4])
def test_perfect_keeps_all_the_value_and_random_does_not(role, max_rounds):
    perfect, random = (
        evaluate(spec, "perfect", role=role, games=120, rules={"max_rounds": max_rounds})[0]
        for spec in ("perfect", "random")
    )
    assert (perfect["value_kept"], perfect["won_deals"], perfect["drawn_deals"]) == (
        1,
        perfect["wins"],
        perfect["draws"],
    )
    assert random["value_kept"] < 0.8
    assert random["won_deals"] == perfect["won_deals"]


def test_bluff_figures_of_a_player_who_sends_only_reds_from_one_set_up():
    class Honest(RandomAgent):
        def act(self, observations, action_masks, rng, games=None):
            reds = np.tile(make_game("geister").layout.unpack(observations)["own_red"].reshape(-1, 36), 4)
            preferred = np.pad(reds, ((0, 0), (0, 70))) | (np.arange(214) == 144)
            return (action_masks * (preferred + rng.random(action_masks.shape))).argmax(axis=1)

    bluff = evaluate(Honest(), "random", game="geister", games=50)[0]["bluff"]
    assert (bluff["red_when_sent_forward"], bluff["set_up_bits"]) == (1, 0)
    assert bluff["red_when_offered"] > 0.99
    assert list(bluff["blue_on_square"].values()) == [1, 1, 1, 1, 0, 0, 0, 0]


def test_ratings_recover_known_strengths():
    true = np.array([-200.0, 0, 50, 150])
    games = 10**6 * (1 - np.eye(4))
    assert fit_ratings(games / (1 + 10 ** ((true - true[:, None]) / 400)), games, [None] * 4)[0] == pytest.approx(
        true, abs=0.01
    )
    ratings, margins = fit_ratings(np.array([[0, 50], [50, 0]]), np.array([[0, 100], [100, 0]]), [None] * 2)
    assert (ratings[0], margins[0]) == pytest.approx((0, 1.96 * 173.72 / (2 * 25.25**0.5)), abs=0.01)
    assert np.isfinite(fit_ratings(np.array([[0, 9], [0, 0]]), np.array([[0, 9], [9, 0]]), [None] * 2)).all()


def test_tournament_rates_each_side_of_ludicitude():
    rows = tournament(["random", "heuristic", "perfect"], games=100)
    assert [row["agent"] for row in rows] == ["perfect", "heuristic", "random"] * 2
    assert [sum(row["rating"] for row in side) for side in (rows[:3], rows[3:])] == pytest.approx([0, 0], abs=1e-6)
    assert in_process("tournament", "random", "heuristic", "--game", "ludicitude", "--games", 2).count("rating") == 2


def test_a_rating_does_not_depend_on_which_side_the_game_favours():
    roles, games = ["ghosts"] * 2 + ["pacman"] * 2, 10**6 * np.kron([[0, 1], [1, 0]], np.ones((2, 2)))
    true = np.array([250.0, 350, -20, 20])
    ratings = fit_ratings(games / (1 + 10 ** ((true - true[:, None]) / 400)), games, roles)[0]
    assert ratings == pytest.approx([-50, 50, -20, 20], abs=0.01)


def test_forfeits_of_either_side_are_counted():
    (ours,), (theirs,) = (evaluate(*pair, game="geister", games=6) for pair in permutations([Clumsy(), "random"]))
    assert [(result["forfeits"], result["opponent_forfeits"]) for result in (ours, theirs)] == [(6, 0), (0, 6)]
    rows = tournament([Clumsy(), "random", "heuristic"], game="geister", games=6)
    assert {row["agent"]: row["forfeits"] for row in rows} == {"Clumsy": 12, "random": 0, "heuristic": 0}


@pytest.mark.parametrize(
    "words", ["evaluate {} --against random", "evaluate random --against {}", "tournament random {}"]
)
def test_forfeits_are_said_above_the_scores(words):
    spec = f"{__name__}:Clumsy"
    text = in_process(*words.format(spec).split(), "--game", "geister", "--games", 6)
    assert text.index(f"{spec} forfeited 6 of 6 games") < text.index("score")
    assert "forfeited" not in in_process(*words.format("heuristic").split(), "--game", "geister", "--games", 6)


def test_the_headline_says_which_side_each_score_is_for():
    lines = in_process("evaluate", "random", "--against", "pacman", "--against", "ghosts", "--games", 2).splitlines()
    assert [" ".join(line.split()[:4]) for line in lines[4:6]] == ["random as ghosts pacman", "random as pacman ghosts"]


def test_results_record_the_weights_that_they_met(geister_run):
    digest = hashlib.sha256((geister_run / "latest" / "weights.safetensors").read_bytes()).hexdigest()
    spec = str(geister_run / "latest")
    endgame = {"position": "....b./.B...R/..r.../....../....../...... 0", "plies": 1}
    results = [*evaluate("random", spec, games=2), *tournament([spec, "random"], games=2), solve(agent=spec, **endgame)]
    assert all(result["weights"] == {spec: digest[:16]} for result in results)
    assert "weights" not in in_process("evaluate", spec, "--games", 2).replace(spec, "")


@pytest.mark.filterwarnings("ignore:.*no effect on a network of your own")
def test_each_command_takes_a_network_of_ones_own(tmp_path):
    network = "cnn:Net"
    run = train_tiny(tmp_path / "run", {"total_steps": UPDATE}, network=network) / "latest"
    endgame = ["--position", "....b./.B...R/..r.../....../....../...... 0", "--plies", 1]
    for words in (
        ["evaluate", "random", "--against", run, "--games", 2],
        ["tournament", run, "random", "--games", 2],
        ["solve", "--agent", run, *endgame],
    ):
        assert str(run) in in_process(*words, "--network", network)
        with pytest.raises(FantomesError, match="`network="):
            in_process(*words)


def test_an_agent_that_delegates_keeps_its_game_and_beliefs():
    agent = load_agent("geister")
    plain, wrapped = (evaluate(each, "random", games=4)[0] for each in (agent, Delegating(agent)))
    assert wrapped["bluff"] == plain["bluff"]
    assert "enemy_colours_by_belief" in wrapped["bluff"]


def test_a_name_is_shown_as_it_was_typed(geister_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / (name := "[bold]λ_0.8 :smile:")).symlink_to(geister_run / "latest")
    setting, scores, *_ = in_process("evaluate", name, "--against", name, "--games", 2).split("\n\n")
    assert name in setting and name in scores
    assert name in in_process("tournament", name, "random", "--games", 2)


def test_tournament_rates_a_runs_checkpoints_and_csv_cells_stay_text(geister_run, tmp_path):
    (tmp_path / "=SUM(A1)").symlink_to(geister_run)
    done = fantomes("tournament", "=SUM(A1)", "heuristic", "--games", 20, "--csv", cwd=tmp_path)
    names = [row["agent"] for row in csv.DictReader(done.stdout.splitlines())]
    assert (names[0], sorted(names[1:])) == ("heuristic", [f"'=SUM(A1)/checkpoints/step-{n:012}" for n in (512, 1024)])


def test_census_of_symmetric_families_counts_every_playable_set():
    census = solve(every_deal=True)
    rules, sets = make_game("ludicitude").rules, np.arange(1 << 24)
    assert census["deals"] == (rules.starts(sets[np.bitwise_count(sets) == 4]) != 0).sum()
    assert census["pacman"] / census["deals"] == pytest.approx(solve(deals=300)["pacman"] / 300, abs=0.08)


def test_solve_command():
    done = fantomes("solve", "--position", "pawns=20,20,7 open=8,21,22 placed=9", "--json")
    result = json.loads(done.stdout)
    assert (result["winner"], result["rounds"], result["game"]) == ("pacman", 1, "ludicitude")


def test_evaluate_command_takes_a_users_module(tmp_path):
    (tmp_path / "mine.py").write_text("class First:\n def act(self, o, masks, rng, games=None): return masks.argmax(1)")
    done = fantomes(
        "evaluate", "mine:First", "--game", "geister", "--against", "random", "--games", 6, "--json", cwd=tmp_path
    )
    assert [(result["opponent"], result["games"]) for result in json.loads(done.stdout)] == [("random", 6)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate runs/missing", "no such run or checkpoint"),
        ("evaluate heuristic", "--game"),
        ("evaluate perfect --rule view_radius=2", "visible"),
        ("evaluate perfect --game geister", "plays ludicitude"),
        ("evaluate random --game geister --rule max_plies", "key=value"),
        ("evaluate no_such_module:agent --game geister", "No module named"),
        ("train demo --set ppo.gama=1", "did you mean 'ppo.gamma'"),
        ("train dmeo", "did you mean 'demo'"),
        ("solve --objectives 13,16,19,0", "no start"),
        ("solve --objectives one", "four cards"),
        ("solve --all --rule teleport=true", "--deals"),
        ("solve --rule teleport=true --rule target=2", "3 dice"),
    ],
)
def test_mistake_exits_2_with_one_message(arguments, cause, tmp_path):
    done = fantomes(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, fantomes_training.cli; print({'torch', 'matplotlib', 'optuna', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_scripted_player_takes_the_games_options():
    assert load_agent("heuristic", game="ludicitude", board="cross").rules.options.board == "cross"
    with pytest.raises(FantomesError, match="unknown key 'bord'"):
        load_agent("heuristic", game="ludicitude", bord="cross")
