"""One policy has one figure and one identity, whatever its form, its route and the grouping of its games."""

from statistics import fmean

import gymnasium
import numpy as np
import pytest

from cases import SAMPLES, ClaimsToLearn, draw_grouping, draw_rules, every_case, forms_of, generator, under_any_rules
from fantomes.replay import read_replays
from fantomes_training import evaluate, load_agent, read_metrics, sweep, tournament
from fantomes_training.reports.table import summarise
from running import TINY, UPDATE, train_tiny

pytestmark = under_any_rules
draw = pytest.fixture(generator, name="draw")

KINDS = {  # the game, and a spec in which {run} is a trained run of that game
    "script": ("geister", "bluffer"),
    "script of two sides": ("ludicitude", "heuristic"),
    "checkpoint": ("geister", "{run}"),
    "checkpoint with options": ("geister", "{run}@hunch=1@temperature=0.5"),
    "checkpoint of two sides": ("ludicitude", "{run}"),
    "onnx": ("ludicitude", str(SAMPLES / "export-v1.onnx")),
    "memory": ("geister", "{recurrent}"),
    "learning": ("geister", "adaptive:{run}"),
    "search": ("geister", "search:{run}@budget=24"),
    "team": ("ludicitude", "team:{run},heuristic"),
}
NAMES = ("agent", "opponent", "weights")


@pytest.fixture(scope="module")
def recurrent_run(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("recurrent") / "run", {"network.memory": 8, "total_steps": UPDATE})


@pytest.fixture(params=KINDS)
def game_and_spec(request, geister_run, ludicitude_run, recurrent_run):
    game, spec = KINDS[request.param]
    run = geister_run if game == "geister" else ludicitude_run
    return game, spec.format(run=run / "latest", recurrent=recurrent_run / "latest")


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("fantomes_training.games.geister.DEFAULT_GAMES", 50)


def figures(result):
    return {key: value for key, value in result.items() if key not in NAMES}


@every_case
def test_every_form_has_the_same_figures_and_hashes(game_and_spec, case, draw):
    game, spec = game_and_spec
    rules = draw_rules(draw, game, visible=spec.endswith(".onnx"))
    setting = {"game": game, "rules": rules, **draw_grouping(draw)}
    is_agent = draw.random() < 0.5  # or else the opponent
    results = []
    for form in forms_of(spec, game, rules).values():
        results += evaluate(*((form, "random") if is_agent else ("random", form)), **setting)
    for result in results[1:]:
        assert figures(result) == figures(results[0])
        assert set(result["weights"].values()) == set(results[0]["weights"].values())


@every_case
def test_a_tournament_and_the_replays_have_the_score_of_evaluate(game_and_spec, case, draw, tmp_path):
    game, spec = game_and_spec
    rules = draw_rules(draw, game, visible=spec.endswith(".onnx"))
    setting = {"game": game, "rules": rules, **draw_grouping(draw)}
    form = draw.choice(list(forms_of(spec, game, rules).values()))
    rows = [row for row in tournament([form, "random"], **setting) if row["agent"] != "random"]
    row = draw.choice(rows)

    (result,) = evaluate(form, "random", role=row["role"], replays=tmp_path / "games.json", **setting)
    assert (row["against"]["random"], row["weights"]) == (result["score"], result["weights"])
    if game == "geister":  # in Ludicitude, the row also has the games against its own other side
        assert row.get("score_by_game") == result.get("score_by_game")
    points = []
    for replay in read_replays(tmp_path / "games.json"):
        winner = replay.states()[-1].winner[0]
        points.append(0.5 if winner < 0 else replay.players[winner] != "random")
    assert fmean(points) == pytest.approx(result["score"])


@every_case
def test_every_form_plays_the_same_games_as_an_environments_opponent(game_and_spec, case, draw):
    game, spec = game_and_spec
    rules = draw_rules(draw, game, visible=spec.endswith(".onnx"))
    plays_pacman = load_agent(spec, game, **rules).role == "pacman"
    name = {"geister": "Geister", "ludicitude": "Ghosts" if plays_pacman else "Pacman"}[game]
    seed, size, histories = draw.randrange(99), draw.choice([1, 3]), []
    for form in forms_of(spec, game, rules).values():
        envs = gymnasium.make_vec(f"fantomes/{name}-v0", size, opponent=form, **rules)
        seen, history = envs.reset(seed=seed)[0], []
        for _ in range(10):
            seen, rewards, *_ = envs.step(seen["action_mask"].argmax(axis=1))
            history += [seen["observation"].tolist(), rewards.tolist()]
        histories.append(history)
    assert histories[1:] == [histories[0]] * 2


@every_case
@pytest.mark.parametrize("spec", ["perfect", "team:perfect,perfect"])
def test_perfect_keeps_all_the_value(spec, case, draw):
    rules = draw_rules(draw, "ludicitude", visible=True)
    rules |= {"board": draw.choice(["pinwheel", "cross"]), "capture": draw.choice(["contact", "trap"])}
    setting = {"rules": rules, **draw_grouping(draw)}
    forms = forms_of(spec, "ludicitude", rules)
    results = evaluate([*forms.values(), ClaimsToLearn(forms["object"])], "perfect", **setting)
    assert {result["value_kept"] for result in results} <= {1, None}  # None if it was dealt only lost games
    assert len({(result["score"], result["won_deals"], result["drawn_deals"]) for result in results}) == 1


def test_a_run_its_sweep_and_its_report_have_the_figures_of_evaluate(geister_run, recurrent_run, draw, tmp_path):
    """One sweep serves every kind of opponent, since each sweep starts a process."""
    opponents = ["bluffer", str(geister_run), str(recurrent_run), f"adaptive:{geister_run}"]
    settings = {"total_steps": UPDATE, "precision": "fp32", "rules.max_plies": 4, "evaluation.games": 100}
    seed = draw.randrange(99)
    grid = {"evaluation.opponent": opponents}
    rows = sweep(TINY, tmp_path, seeds=[seed], grid=grid, overrides=settings, jobs=1, progress=False)

    for opponent, row, reported in zip(opponents, rows, summarise(tmp_path), strict=True):
        (run,) = row["runs"]
        agent = load_agent(run)
        agent.bf16 = False
        (result,) = evaluate(agent, opponent, games=100, seed=seed)
        logged = read_metrics(run)[-1]
        assert (logged["eval/score"], logged["eval/effective_games"]) == (result["score"], result["effective_games"])
        assert logged["eval/bluff/set_up_bits"] == result["bluff"]["set_up_bits"]
        for figure in (row, reported):
            assert (figure["score"], figure["interval"]) == (result["score"], pytest.approx(result["interval"]))
            assert figure["weights"].items() <= result["weights"].items()
        assert np.ptp(row["fresh_interval"]) == pytest.approx(np.ptp(result["interval"]), abs=0.05)
        assert reported["verdict"] is None
    assert np.ptp(result["interval"]) > 0.7  # against the opponent that learns, in two matches

    (tmp_path / "best.yaml").write_text("# from when the sweep had one opponent")
    sweep(tmp_path, resume=True, progress=False)
    assert sorted(path.name for path in tmp_path.glob("best*")) == [f"best-{number}.yaml" for number in (1, 2, 3, 4)]
