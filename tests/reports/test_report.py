"""`fantomes report`."""

import base64
import csv
import json
import re

import pytest
from matplotlib.font_manager import FontProperties, findfont, get_font
from scipy import stats
from typer.testing import CliRunner

from fantomes import FantomesError
from fantomes_training import train
from fantomes_training.cli import app
from fantomes_training.reports.charts import all_charts
from fantomes_training.reports.groups import read_groups
from fantomes_training.reports.page import write_report
from fantomes_training.reports.plots import _fonts, draw
from fantomes_training.reports.table import summarise
from running import in_process, metrics, train_tiny

PLOTS = ("scores", "losses", "endings", "results", "draws", "set-ups", "bluff", "reading")
LOSS = "steps,train/value_loss\n10,0.5\n20,0.4\n"


def make_run(folder, text=LOSS, config=""):
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(f"game: geister\ntotal_steps: 100\n{config}")
    (folder / "metrics.csv").write_text(text)
    return folder


def test_a_real_run_gets_every_plot_in_the_page_and_beside_it(tmp_path):
    config = {
        "game": "geister",
        "total_steps": 512,
        "threads": 1,
        "rules": {"max_plies": 24},
        "network": {"width": 8},
        "ppo": {"num_envs": 16, "n_steps": 32},
        "evaluation": {"games": 40},
    }
    run = train(config, tmp_path / "run", progress=False)
    result = CliRunner().invoke(app, ["report", str(run), "--out", str(tmp_path / "out")], catch_exceptions=False)
    assert result.stdout == f"{tmp_path / 'out' / 'report.html'}\n"
    page = (tmp_path / "out" / "report.html").read_text()
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    embedded = [base64.b64decode(source.removeprefix("data:image/png;base64,")) for source in sources]
    assert embedded == [(tmp_path / "out" / f"report-{name}.png").read_bytes() for name in PLOTS]


def test_seeds_make_one_curve_with_students_interval(tmp_path):
    scores = ["10,0.1\n30,0.3\n", "10,0.2\n20,0.3\n30,0.4\n", "10,0.3\n30,0.5\n"]
    runs = [make_run(tmp_path / f"s{n}", f"steps,eval/score\n{rows}", f"seed: {n}") for n, rows in enumerate(scores)]
    other = make_run(tmp_path / "other", config="ppo: {gamma: 0.5}")
    seeds, alone = read_groups([runs[0], other, *runs])
    assert [[run.name for run in group.runs] for group in (seeds, alone)] == [["s0", "s1", "s2"], ["other"]]
    (curve,) = seeds.curves("eval/score")
    assert curve.steps.tolist() == [10, 20, 30]
    assert curve.values == pytest.approx([0.2, 0.3, 0.4])
    assert curve.margin == pytest.approx([0.2484] * 3, abs=1e-4)
    page = write_report([*runs, other], tmp_path / "page.html").read_text()
    assert "<td>ppo.gamma</td><td>0.997</td><td>0.5</td>" in page
    assert "<td>score 0.400</td>\n<td>0.152 to 0.648</td>" in page


def test_seeds_that_share_no_steps_keep_their_own_curves(tmp_path):
    runs = [make_run(tmp_path / str(n), f"steps,eval/score\n{n}0,0.5\n", f"seed: {n}") for n in (1, 2)]
    assert [curve.steps.tolist() for curve in read_groups(runs)[0].curves("eval/score")] == [[10], [20]]


def test_an_ending_that_stops_falls_to_zero_and_a_cut_line_is_ignored(tmp_path):
    text = "steps,eval/games,eval/draws,eval/endings/wins/escape\n10,50,5,20\n20,,,\n30,50,10,\n40,50,1"
    (group,) = read_groups([make_run(tmp_path / "run", text)])
    assert group.curves("eval/endings/wins/escape")[0].values.tolist() == [0.4, 0]
    assert group.curves("eval/draws")[0].values.tolist() == [0.1, 0.2]


@pytest.mark.filterwarnings("error")
def test_names_stay_text(tmp_path):
    run = make_run(tmp_path / "<img src=x onerror=f()> $^_{$ 幽", config="evaluation: {opponent: <script>}")
    page = write_report([run, make_run(tmp_path / "plain")], tmp_path / "out").read_text("utf-8")
    assert "&lt;img src=x onerror=f()&gt; $^_{$ 幽" in page and "&lt;script&gt;" in page
    assert "<img src=x" not in page and "<script" not in page


def test_a_report_replaces_only_an_earlier_report(tmp_path):
    run, scored = make_run(tmp_path / "run"), make_run(tmp_path / "scored", "steps,eval/draws,eval/games\n10,1,2\n")
    write_report([scored], tmp_path / "out")
    write_report([run], tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["report-losses.png", "report.html"]
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(FantomesError, match="not part of a report"):
        write_report([run], tmp_path / "mine.html")
    with pytest.raises(FantomesError, match="cannot write"):
        write_report([run], tmp_path / "mine.html" / "out")
    assert (tmp_path / "mine.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing", "not a run: no such folder"),
        (".", "not a run: it has no config.yaml"),
        ("young/config.yaml", "not a run: it is a file"),
        ("young", "no metrics yet"),
        ("foreign", "no column 'steps'"),
    ],
)
def test_what_is_not_a_run_is_refused(tmp_path, name, message):
    make_run(tmp_path / "young", "steps\n")
    make_run(tmp_path / "foreign", "a,b\n1,2\n")
    with pytest.raises(FantomesError, match=message):
        write_report([tmp_path / name], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def make_seeds(folder, scores, config=""):
    """Their evaluations are so long that only the seeds' spread counts."""
    config += "\nevaluation: {games: 100000%s}" % (", opponent: random" * (folder.name == "easy"))
    return [
        make_run(folder / str(seed), f"steps,eval/score\n10,0.5\n20,{score}\n", f"seed: {seed}\n{config}")
        for seed, score in enumerate(scores)
    ]


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([0.81, 0.86, 0.8], "better"),
        ([0.3, 0.33, 0.35, 0.31], "worse"),
        ([0.5, 0.7, 0.66], "too few seeds to tell"),
        ([0.5, 0.7, 0.66, 0.58, 0.61], "no clear difference"),
    ],
)
def test_a_difference_has_welchs_interval(tmp_path, scores, verdict):
    baseline = [0.6, 0.62, 0.55, 0.58, 0.65]
    runs = make_seeds(tmp_path / "a", baseline) + make_seeds(tmp_path / "b", scores, "network: {symmetry: false}")
    first, second = summarise(runs)
    assert (first["name"], second["name"]) == ("network.symmetry=true", "network.symmetry=false")
    assert (first["verdict"], second["verdict"], second["settings"]) == (None, verdict, {"network.symmetry": False})
    welch = stats.ttest_ind(scores, baseline, equal_var=False).confidence_interval()
    assert second["difference_interval"] == pytest.approx(list(welch))


def test_one_seed_gives_no_interval_and_another_opponent_no_difference(tmp_path):
    runs = [*make_seeds(tmp_path / "a", [0.1]), *make_seeds(tmp_path / "b", [0.9], "draw_reward: -1")]
    _, lone, easy = summarise([*runs, *make_seeds(tmp_path / "easy", [0.9])])
    assert (lone["difference"], lone["difference_interval"], lone["verdict"]) == (0.8, None, "too few seeds to tell")
    assert (easy["score"], easy["difference"]) == (0.9, None)


def scored(folder, scores, config=""):
    return make_run(folder, "steps,eval/score\n" + "".join(f"{step},{scores[step]}\n" for step in scores), config)


def test_a_stopped_run_is_not_averaged_with_finished_ones_and_is_compared_at_equal_steps(tmp_path):
    runs = [
        scored(tmp_path / "a0", {20: 0.2, 100: 0.9}),
        scored(tmp_path / "a1", {20: 0.3, 100: 0.8}, "seed: 1"),
        scored(tmp_path / "a2", {20: 0.1}, "seed: 2"),
        scored(tmp_path / "stopped", {20: 0.35, 30: 0.4}, "draw_reward: -1"),
        scored(tmp_path / "off-step", {25: 0.3}, "draw_reward: -0.5"),
        scored(tmp_path / "longer-updates", {56: 0.5, 112: 0.95}, "ppo: {n_steps: 7}"),
    ]
    first, *others = summarise(runs)
    assert (first["seeds"], first["score"], first["behind"]) == ([0, 1], pytest.approx(0.85), [str(runs[2])])
    compared = [(row["compared_at"], row["difference"]) for row in others]
    assert compared == [(20, pytest.approx(0.1)), (None, None), (None, pytest.approx(0.1))]
    assert "+0.100 from row 1 at step 20: " in write_report(runs, tmp_path / "out").read_text()


def test_a_stage_is_compared_with_the_same_stage(tmp_path):
    for name, scores in (("0.5", (0.2, 0.8)), ("0.9", (0.3, 0.6))):
        make_run(tmp_path / name, config="stages: [{}, {}]")
        for number, score in enumerate(scores, 1):
            scored(tmp_path / name / f"stage-{number}", {100: score}, f"ppo: {{gamma: {name}}}")
    compared = [(row["compared_with"], row["difference"]) for row in summarise([tmp_path / "0.5", tmp_path / "0.9"])]
    assert compared == [(None, None), (None, None), (1, pytest.approx(0.1)), (2, pytest.approx(-0.2))]


def test_other_weights_within_an_opponents_spec_are_another_test(tmp_path):
    runs = [scored(tmp_path / name, {100: 0.5}, "evaluation: {opponent: 'search:runs/λ'}") for name in "abc"]
    for run, digest in zip(runs, "121", strict=True):
        (run / "origin.json").write_text(json.dumps({"format_version": 2, "checkpoints": {"runs/λ": digest * 16}}))
    rows = summarise(runs)
    assert [row["compared_with"] for row in rows] == [None, None, 1] and rows[1]["weights"] == {"runs/λ": "2" * 16}


@pytest.mark.filterwarnings("error")
def test_seeds_that_all_agree_have_the_interval_of_their_games(tmp_path):
    runs = make_seeds(tmp_path / "a", [0.7] * 3) + make_seeds(tmp_path / "b", [0.1] * 3, "draw_reward: -1")
    _, same, mixed = summarise(runs + make_seeds(tmp_path / "c", [0.1, 0.2, 0.3], "draw_reward: 1"))
    assert same["difference_interval"] == pytest.approx([-0.602, -0.598], abs=1e-4)
    assert mixed["difference_interval"] == pytest.approx([-0.7484, -0.2516], abs=1e-4)


@pytest.mark.filterwarnings("error")
def test_a_letter_that_the_plots_font_lacks_comes_from_another(tmp_path):
    groups = read_groups(make_run(tmp_path / "run-⌚⌖"))
    assert any(get_font(findfont(FontProperties(family=[name]))).get_char_index(ord("⌖")) for name in _fonts(groups))


def test_the_table_comes_as_csv_and_json_and_text_starts_no_formula(tmp_path):
    runs = make_seeds(tmp_path / "a", [0.4, 0.6]) + make_seeds(tmp_path / "b", [0.2], "opponent: =1+1\ndraw_reward: -1")
    rows = in_process("report", *runs, "--out", tmp_path / "out", "--json")
    lines = list(csv.DictReader(in_process("report", *runs, "--out", tmp_path / "out", "--csv").splitlines()))
    assert [(len(row["runs"]), row["score"]) for row in rows] == [(2, 0.5), (1, 0.2)]
    assert [(line["seeds"], line["score"], line["difference"]) for line in lines] == [
        ("2", "0.5", ""),
        ("1", "0.2", "-0.3"),
    ]
    assert [lines[1][key] for key in ("opponent", "evaluated_against", "draw_reward")] == ["'=1+1", "heuristic", "-1.0"]


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("PDF", b"%PDF")])
def test_plots_come_as_vector_files(tmp_path, format, start):
    write_report(make_run(tmp_path / "run"), tmp_path / "out", format)
    assert (tmp_path / "out" / f"report-losses.{format.lower()}").read_bytes().startswith(start)
    with pytest.raises(FantomesError, match="one of png, svg, pdf"):
        write_report(tmp_path / "run", tmp_path / "out", "jpg")


def test_a_short_run_has_curves_that_fill_their_axes_and_belief_beside_counting(tmp_path):
    short = {"total_steps": 1280, "checkpoint_every": 10**6, "evaluation.games": 40, "rules.max_plies": 40}
    run, charts = train_tiny(tmp_path / "run", short), {chart.name: chart for chart in all_charts()}
    enemy = draw(charts["reading"], read_groups(run), 3).axes[0]
    logged = [
        [float(row[f"eval/bluff/enemy_colours_by_{by}"]) for row in metrics(run)] for by in ("belief", "counting")
    ]
    assert [list(line.get_ydata()) for line in enemy.lines] == [pytest.approx(row, abs=1e-6) for row in logged]
    assert len(logged[0]) == 5
    (axes,) = draw(charts["scores"], read_groups(make_seeds(tmp_path / "a", [0.6])), 3).axes
    assert axes.get_ylim() == pytest.approx((0.5, 0.6), abs=0.01)
