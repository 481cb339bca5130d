"""Recorded runs in a report: the shipped baselines, and a frozen sample."""

import importlib
from pathlib import Path

import pytest

from fantomes import FantomesError
from fantomes_training import read_metrics, record, shipped
from fantomes_training.reports.table import summarise

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", shipped.baselines())
def test_the_manual_has_the_last_point_of_each_shipped_curve(name):
    manual = (ROOT / "docs" / "exploitability.md").read_text("utf-8")
    assert f"`{name}`" in manual
    for run in shipped.baselines()[name].iterdir():
        last = read_metrics(run)[-1]["eval/exploitability"]
        assert (f"{last:.3f}" if last > 0.001 else f"{last:.5f}") in manual


def test_the_baselines_are_found_by_name_with_their_seeds():
    rows = summarise("baselines/small")
    figures = sorted(row["exploitability"] for row in rows)
    assert figures == pytest.approx([0.033, 0.241, 0.363], abs=5e-4)
    with pytest.raises(FantomesError, match="did you mean 'baselines/small'"):
        summarise("baselines/smal")


def test_a_folder_of_your_own_comes_before_the_shipped_name():
    for seed in range(2):
        record(f"baselines/small/{seed}", name="mine", seed=seed).log(1, {"exploitability": 0.7 + seed / 10})
    (row,) = summarise("baselines/small")
    assert row["exploitability"] == pytest.approx(0.75)


def test_a_run_that_the_first_format_recorded_opens():
    (row,) = summarise(ROOT / "tests" / "samples" / "record-v1")
    assert row["exploitability"] == pytest.approx(0.289)


def test_the_tool_makes_the_shipped_tabular_curves_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    tool = importlib.import_module("make_baselines")
    monkeypatch.setattr(tool, "ROOT", tmp_path)
    tool.tabular("small", rounds=100)
    tool.copy("Copied", ROOT / "baselines" / "small" / "psro-0")
    assert read_metrics("baselines/small/copied-0") == read_metrics(ROOT / "baselines" / "small" / "psro-0")
    for run in ("fictitious-play-0", "magnetic-mirror-descent-0"):
        made = read_metrics(f"baselines/small-tabular/{run}")[-1]
        assert made == pytest.approx(read_metrics(ROOT / "baselines" / "small-tabular" / run)[2], abs=0.01)
