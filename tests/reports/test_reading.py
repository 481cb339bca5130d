"""A report can be read by itself, and holds only what is true of its own runs."""

import json

import pytest

from fantomes import FantomesError
from fantomes_training import read_metrics, record
from fantomes_training.intervals import wilson_interval
from fantomes_training.reports.charts import all_charts
from fantomes_training.reports.groups import read_groups
from fantomes_training.reports.page import write_report
from fantomes_training.reports.plots import draw
from fantomes_training.reports.table import as_csv, summarise
from running import UPDATE, train_tiny

SMALL = "rules: {endgame: small}\n"


def stored_run(folder, rows, config="", origin=None):
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(f"game: geister\ntotal_steps: 100\n{config}")
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if origin:
        (folder / "origin.json").write_text(json.dumps({"format_version": 2} | origin))
    return folder


def scored(folder, config="", origin=None, **figures):
    row = {"steps": 100, "eval/score": 0.5} | {f"eval/{name}": value for name, value in figures.items()}
    return stored_run(folder, [row], config, origin)


def figure(runs, name):
    groups = read_groups(runs)
    return draw(next(chart for chart in all_charts(groups) if chart.name == name), groups, columns=3)


def legend(runs, name):
    return [text.get_text() for text in figure(runs, name).legends[0].get_texts()]


def test_a_new_report_removes_the_earlier_ones_plots_and_nothing_else(tmp_path):
    run, out = scored(tmp_path / "run"), tmp_path / "out"
    write_report(run, out, "pdf")
    (out / "report-scores.svg").write_text("redrawn for a paper")
    write_report(run, out)
    assert sorted(path.name for path in out.iterdir()) == ["report-scores.png", "report-scores.svg", "report.html"]
    with pytest.raises(FantomesError, match=r"report-scores\.svg exists and is not part of a report"):
        write_report(run, out, "svg")
    assert (out / "report-scores.svg").read_text() == "redrawn for a paper"


def test_the_page_says_what_its_figures_are_and_why_a_difference_is_missing(tmp_path):
    runs = [
        scored(tmp_path / "exact", SMALL + "evaluation: {opponent: runner}", exploitability=0.2),
        scored(tmp_path / "sampled", SMALL + "hunch: 1", exploitability=0.3, sampled_games=1000),
        scored(tmp_path / "whole-game"),
    ]
    page = write_report(runs, tmp_path / "out").read_text()
    for words in (
        "<td>1 (seed 0)</td>",
        "lower is better",
        "won against runner or heuristic",
        "exploitability 0.300, sampled in 1,000 games",
        "different measures (exploitability sampled in 1,000 games and exact exploitability)",
        "not compared with the rows above: another game, rules or role",
    ):
        assert words in page
    assert legend(runs, "exploitability") == ["1. exact", "2. sampled, sampled"]
    assert legend(runs, "scores")[0] == "1. exact, against runner"


def test_a_legend_has_the_users_names_and_no_hash(tmp_path):
    def with_loss(folder, name, fingerprint):
        return scored(tmp_path / folder, origin={"given": {"loss": {"name": name, "fingerprint": fingerprint * 16}}})

    weak, strong, other = with_loss("weak", "KL", "a"), with_loss("strong", "KL", "b"), with_loss("l2", "L2", "c")
    assert legend([weak, strong], "scores") == ["1. weak", "2. strong"]
    assert legend([weak, other], "scores") == ["1. given loss=KL", "2. given loss=L2"]
    config = "init_from: runs/base"
    runs = [scored(tmp_path / name, config, {"checkpoints": {"runs/base": name[0] * 16}}) for name in ("early", "done")]
    assert legend(runs, "scores") == ["1. early", "2. done"]


@pytest.mark.parametrize(
    ("chart", "metric", "most"),
    [
        ("exploitability", "eval/exploitability", 1),
        ("losses", "train/explained_variance", 1),
        ("bluff", "eval/bluff/set_up_bits", 6.13),
        ("value-kept", "eval/value_kept", 1),
    ],
)
def test_a_band_stays_within_what_the_figure_can_be(tmp_path, chart, metric, most):
    runs = [
        stored_run(tmp_path / str(seed), [{"steps": step, metric: value} for step in (50, 100)], f"seed: {seed}")
        for seed, value in enumerate((0.05, 0.99))
    ]
    (band,) = figure(runs, chart).axes[0].collections
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((0, most), abs=0.001)


def test_recorded_runs_stand_beside_ours_under_their_own_name(tmp_path):
    runs = [
        scored(tmp_path / f"ppo-{seed}", f"{SMALL}seed: {seed}", exploitability=0.5 + seed / 100) for seed in (0, 1)
    ]
    for seed in (0, 1):
        runs.append(record(tmp_path / f"{seed}", name="CFR", seed=seed, game="geister", rules={"endgame": "small"}))
        runs[-1].log(100, {"exploitability": 0.2 + seed / 100, "regret": 3})
        runs[-1].log(200 + seed, {"exploitability": 0.1 + seed / 100})
    runs.append(record(tmp_path / "bare", name="Q-learning"))
    runs[-1].log(7, {"score": -0.5})

    ours, cfr, bare = rows = summarise(runs)
    assert (ours["settings"], cfr["name"], cfr["seeds"], cfr["settings"]) == ({}, "CFR", [0, 1], {})
    assert cfr["exploitability_interval"] == pytest.approx([0.105 - 0.0635, 0.105 + 0.0635], abs=1e-4)
    assert (cfr["compared_at"], cfr["difference"], cfr["verdict"]) == (100, pytest.approx(-0.3), "better")
    assert (bare["score"], bare["interval"], bare["verdict"]) == (-0.5, None, None)
    assert len(as_csv(rows).splitlines()) == 4
    assert legend(runs, "exploitability")[1] == "2. CFR"
    assert [axes.get_title() for axes in figure(runs, "other").axes] == ["regret"]
    assert "ppo." not in write_report(runs, tmp_path / "out").read_text()


def test_a_stored_evaluation_in_matches_counts_each_match_as_one_game(tmp_path):
    (row,) = summarise(scored(tmp_path / "run", games=100, match_length=50))
    assert row["interval"] == pytest.approx([0.095, 0.905], abs=0.001)


def test_an_exploitability_over_a_sample_of_deals_has_the_interval_of_that_sample(tmp_path):
    settings = {"game": "ludicitude", "temperature": 0, "total_steps": UPDATE, "rules.max_rounds": 3}
    run = train_tiny(tmp_path, settings | {"evaluation.games": 2, "evaluation.solver_deals": 6})
    logged = read_metrics(run)[-1]
    not_lost = logged["eval/best_response/won_deals"] + logged["eval/best_response/drawn_deals"]
    assert summarise(run)[0]["exploitability_interval"] == wilson_interval(logged["eval/exploitability"], not_lost)
