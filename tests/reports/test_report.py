"""`fantomes report`."""

import base64
import re

import pytest
from typer.testing import CliRunner

from fantomes import FantomesError
from fantomes_training import train
from fantomes_training.cli import app
from fantomes_training.reports.page import write_report
from fantomes_training.reports.runs import read_groups

PLOTS = ("scores", "losses", "endings", "results", "draws", "set-ups", "bluff", "reading")
LOSS = "steps,train/value_loss\n10,0.5\n20,0.4\n"


def make_run(folder, metrics=LOSS, config=""):
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(f"game: geister\ntotal_steps: 100\n{config}")
    (folder / "metrics.csv").write_text(metrics)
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
    scores = ["10,0.1\n30,0.3\n", "10,0.2\n20,0.3\n30,0.4\n", "10,0.3\n30,0.5\n40,0.6\n"]
    runs = [make_run(tmp_path / f"s{n}", f"steps,eval/score\n{rows}", f"seed: {n}") for n, rows in enumerate(scores)]
    other = make_run(tmp_path / "other", config="ppo: {gamma: 0.5}")
    seeds, alone = read_groups([runs[0], other, *runs])
    assert [[run.name for run in group.runs] for group in (seeds, alone)] == [["s0", "s1", "s2"], ["other"]]
    (curve,) = seeds.curves("eval/score")
    assert curve.steps.tolist() == [10, 20, 30]
    assert curve.values == pytest.approx([0.2, 0.3, 0.4])
    assert curve.margin == pytest.approx([0.2484] * 3, abs=1e-4)
    page = write_report([*runs, other], tmp_path / "page.html").read_text()
    assert "<td>ppo.gamma</td><td>0.997</td><td>0.5</td>" in page and "<td>0.433</td><td>0.054 to 0.813</td>" in page


def test_seeds_that_share_no_steps_keep_their_own_curves(tmp_path):
    runs = [make_run(tmp_path / str(n), f"steps,eval/score\n{n}0,0.5\n", f"seed: {n}") for n in (1, 2)]
    assert [curve.steps.tolist() for curve in read_groups(runs)[0].curves("eval/score")] == [[10], [20]]


def test_an_ending_that_stops_falls_to_zero_and_a_cut_line_is_ignored(tmp_path):
    metrics = "steps,eval/games,eval/draws,eval/endings/wins/escape\n10,50,5,20\n20,,,\n30,50,10,\n40,50,1"
    (group,) = read_groups([make_run(tmp_path / "run", metrics)])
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
