"""The manual's tables are current, its links lead somewhere, and its samples run."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from fantomes_training import train
from fantomes_training.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

SMALL_RUN = "--set total_steps=256 --set ppo.num_envs=16 --set ppo.n_steps=8 --set evaluation.games=2"
SHORTENED_BY = {
    "train": SMALL_RUN,
    "exploit": f"{SMALL_RUN} --games 2",
    "sweep": f"{SMALL_RUN} --jobs 1",
    "evaluate": "--games 4",
    "tournament": "--games 2",
}
ONLY_PARSED = ("play", "connect")  # they wait for a person or a server; their own tests run them


def test_each_table_stands_once_and_matches_the_code():
    tool, manual = runpy.run_path(str(ROOT / "tools" / "update_docs.py")), "".join(p.read_text("utf-8") for p in PAGES)
    for name in tool["tables"]():
        table = tool["updated"](f"<!-- table: {name} --><!-- end -->")
        assert (table.count("\n| `") > 1, manual.count(table)) == (True, 1), f"{name}: run tools/update_docs.py"


def test_the_recorded_games_match_the_code():
    files = runpy.run_path(str(ROOT / "tools" / "record_games.py"))["files"]()
    assert {path: path.read_text("utf-8") for path in (ROOT / "docs" / "recorded").iterdir()} == files


@every_page
def test_links_lead_to_files(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)"#]+)', page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@every_page
def test_links_lead_to_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text("utf-8"), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_page
@pytest.mark.filterwarnings("error::UserWarning", "ignore:ppo.muon_learning_rate has no effect")  # extending.md says so
def test_samples_run(page, tmp_path, monkeypatch):
    """A page's samples run in order, in one folder. Commands get a tiny budget."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {"__name__": "sample"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "yaml" and (named := re.match(r"# (\S+\.yaml)", code)):
            Path(named[1]).write_text(code, "utf-8")
        for line in re.findall(r"^fantomes (.*)", code, re.MULTILINE):
            words = shlex.split(line, comments=True)
            words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
            if words[0] in ONLY_PARSED:
                get_command(app).commands[words[0]].make_context(words[0], words[1:])
                continue
            shortening = "--games 2" if "solver" in words else SHORTENED_BY.get(words[0], "")
            if words[:2] == ["train", "geister"]:  # its strangers and its styles have budgets of their own
                shortening += " --set pool.stranger_steps=1 --set pool.styles=0"
            result = CliRunner().invoke(app, words + shortening.split())
            assert result.exit_code == 0, f"fantomes {line}: {result.exception!r}"
            if target:
                Path(target).write_text(result.stdout, "utf-8")


@pytest.mark.parametrize(("game", "opponent"), [("geister", "heuristic"), ("ludicitude", "perfect")])
def test_every_logged_metric_is_in_the_glossary(game, opponent, tmp_path):
    small = {
        "network": {"width": 8},
        "ppo": {"num_envs": 8, "n_steps": 200},
        "evaluation": {"games": 20, "opponent": opponent},
    }
    run = train({"game": game, "total_steps": 1, "threads": 1, **small}, tmp_path, progress=False)
    listed = re.findall(r"`([\w/*]+)`", (ROOT / "docs" / "metrics.md").read_text("utf-8"))
    columns = (run / "metrics.csv").read_text().splitlines()[0].split(",")
    assert [name for name in columns if not any(re.fullmatch(entry.replace("*", ".+"), name) for entry in listed)] == []
