"""What a new user meets: help, lists, output, errors and the notebook."""

import copy
import json
import os
import pickle
import re
import shlex
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch
import yaml
from nbclient import NotebookClient
from typer.main import get_command

from fantomes import FantomesError, __version__, geister_v0, make_batch
from fantomes_training import evaluate, load_agent, output, read_metrics, save_agent, solve, train
from fantomes_training.cli import app
from fantomes_training.cli.options import with_flags
from fantomes_training.evaluation.seeds import weights_in
from running import COMMAND, TINY, UPDATE, fantomes, in_process, train_tiny, wait_for, write_config

ROOT = Path(__file__).parents[2]
COMMANDS = get_command(app).commands


def in_one_process(lines, cwd, after="", **environment):
    code = "import sys\nfrom fantomes_training.cli import main\n"
    code += f"for words in {[line.split() for line in lines]}:\n    sys.argv[1:] = words\n"
    code += f"    try:\n        main()\n    except SystemExit as end:\n        assert not end.code, words\n{after}"
    done = subprocess.run([sys.executable, "-c", code], cwd=cwd, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_help_version_and_lists_load_no_torch(tmp_path):
    lines = ["--help", "-h", "--version", "agents", "config", "config demo"]
    printed = in_one_process(lines, tmp_path, "assert 'torch' not in sys.modules").decode()
    assert f"fantomes {__version__}\n" in printed
    assert re.search(r"ghosts-teleport +trained +ludicitude +ghosts +target=3, teleport=true", printed)
    assert re.search(r"bluffer +scripted +geister", printed) and "classic" not in printed


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_parses(name):
    words = shlex.split(re.search(r"Example: fantomes ([^>\n]*)", in_process(name, "-h"))[1])
    assert COMMANDS[name].make_context(name, words[1:]).info_name == words[0]


@pytest.mark.parametrize("encoding", ["cp932", "cp1252"])
def test_commands_survive_an_encoding_that_lacks_their_characters(encoding, tmp_path):
    write_config(tmp_path / "tiny.yaml", total_steps=UPDATE)
    lines = ["--help", *(f"{name} --help" for name in COMMANDS), "agents", "config", "train tiny.yaml --out ôλ"]
    lines += ["evaluate ôλ --games 2 --replays games.json", "replay games.json"]
    printed = in_one_process(lines, tmp_path, PYTHONIOENCODING=encoding).decode(encoding)
    assert "ôλ".encode(encoding, "backslashreplace").decode(encoding) + " as player_0" in printed


def test_evaluate_leads_with_the_score_and_the_main_figure():
    lines = in_process("evaluate", "pacman", "--against", "perfect", "--games", 20).splitlines()
    kept = evaluate("pacman", "perfect", games=20)[0]["value_kept"]
    assert lines[2].split()[:7] == ["agent", "opponent", "score", "95%", "interval", "value", "kept"]
    assert f"pacman does so in {kept:.1%}" in "\n".join(lines[:10])
    assert max(map(len, lines)) <= 80


def test_results_are_headed_by_the_agent_whose_results_they_are():
    text = in_process("evaluate", "pacman", "--against", "ghosts", "--games", 2, "--match-length", 2)
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert not any(line.startswith("ghosts") for line in lines)
    assert "pacman: how its games ended against ghosts" in lines


def test_blues_by_square_are_a_board():
    shares = evaluate("bluffer", "random", games=50)[0]["bluff"]["blue_on_square"]
    *_, columns, front, back = in_process("evaluate", "bluffer", "--against", "random", "--games", 50).splitlines()
    assert columns.split() == list("bcde")
    assert front.split() == ["2", *(f"{shares[str(square)]:.0%}" for square in range(7, 11))]
    assert back.split() == ["1", *(f"{shares[str(square)]:.0%}" for square in range(1, 5))]


def test_several_agents_each_get_the_result_that_they_would_alone():
    together = in_process("evaluate", "runner", "bluffer", "--against", "random", "--games", 20, "--json")
    assert together == [*evaluate("runner", "random", games=20), *evaluate("bluffer", "random", games=20)]


def test_progress_counts_every_game_of_every_pair(monkeypatch, capsys):
    monkeypatch.setattr(output, "_LOG_EVERY", -1)
    evaluate("runner", ["random", "heuristic"], games=6)
    counts = list(map(int, re.findall(r"(\d+) of 12 games", capsys.readouterr().err)))
    assert counts == sorted(counts) and {0, 6} < set(counts) and max(counts) < 12


def test_a_spec_carries_its_options(tmp_path):
    search = load_agent("search:geister@budget=48@Temperature=0")
    assert (search.budget, search.agent.temperature) == (48, 0)
    assert [each.temperature for each in load_agent("team:ghosts@temperature=1,ghosts@temperature=2").members] == [1, 2]
    run = train_tiny(tmp_path / "a@b=1", {"opponent": "geister@temperature=1", "total_steps": UPDATE})
    assert list(json.loads((run / "origin.json").read_text())["checkpoints"]) == ["geister"]
    assert load_agent(f"{run}@temperature=0.25").temperature == 0.25


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("search:geister@depth=2", "has no option 'depth'; it takes budget, hunch, temperature"),
        ("geister@budget=2", "has no option 'budget'; it takes hunch, temperature"),
        ("runner@temperature=1", "it takes none"),
        ("geister@temperature=hot", "temperature: should be a valid number"),
    ],
)
def test_a_wrong_option_is_refused_with_the_right_ones(spec, cause):
    with pytest.raises(FantomesError, match=cause):
        load_agent(spec)


def test_a_drive_stays_with_its_path_in_a_spec():
    weights = {r"C:\runs\a": "1", "D:/b": "2", "other": "3"}
    assert list(weights_in([r"team:C:\runs\a@temperature=0,search:D:/b"], weights)) == [r"C:\runs\a", "D:/b"]


def test_python_is_told_the_argument_and_the_command_line_the_flag(tmp_path):
    run = train_tiny(tmp_path / "run", {"total_steps": UPDATE})
    with pytest.raises(FantomesError, match=r"add `resume=True`, or choose another `out=`$"):
        train_tiny(run)
    with pytest.raises(FantomesError, match="`every_deal=` does not apply") as refusal:
        solve(game="geister", every_deal=True)
    assert with_flags(refusal.value).startswith("--all does not apply")
    assert fantomes("train", run).stderr.endswith("add --resume, or choose another --out\n")


@pytest.mark.parametrize(
    "line",
    [
        "evaluate random",
        "evaluate random --game geister --games 20000 --replays games.json",
        "evaluate random --game geister --replays missing/games.json",
        "tournament random heuristic",
        "exploit heuristic --game ludicitude",
        "solve --all --deals 3",
        "solve --all --rule teleport=true",
        "solve --game geister",
        "solve --position small --games 10",
    ],
)
def test_an_error_names_only_flags_that_its_command_has(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FantomesError) as refusal:
        in_process(*line.split())
    message = with_flags(refusal.value)
    flags = {flag for option in COMMANDS[line.split()[0]].params for flag in option.opts}
    assert set() < set(re.findall(r"--[a-z-]+", message)) <= flags and "`" not in message


def test_a_rounded_budget_is_said_and_a_signal_acknowledged_before_the_save(tmp_path):
    config, log = write_config(tmp_path / "long.yaml", total_steps=10**6 * UPDATE - 1), tmp_path / "log"
    with log.open("w") as file:
        process = subprocess.Popen([*COMMAND, "train", config, "--out", tmp_path / "run"], stderr=file)
    try:
        wait_for(lambda: read_metrics(tmp_path / "run"), lambda: process.poll() is None)
    finally:
        process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert re.search(r"rounded up to 256,000,000: .*\nstopping: .*\nsaved at step", log.read_text(), re.DOTALL)


def test_a_fine_tuned_network_is_saved_as_a_checkpoint(tmp_path):
    agent, step = load_agent("ghosts@temperature=1"), make_batch("ludicitude", 4, seed=0).reset()
    before = agent.predict(step.observation, step.action_mask)[1]
    agent.network(torch.from_numpy(step.observation))[1].sum().backward()
    torch.optim.SGD(agent.network.parameters(), 0.01).step()
    again = load_agent(folder := save_agent(agent, tmp_path / "tuned"))
    tuned = agent.predict(step.observation, step.action_mask)[1]
    assert np.array_equal(again.predict(step.observation, step.action_mask)[1], tuned) and (tuned != before).any()
    assert (again.role, again.temperature) == ("ghosts", 1)
    with pytest.raises(FantomesError, match="not an empty folder"):
        save_agent(agent, folder)
    with pytest.raises(FantomesError, match="not a Runner"):
        save_agent(load_agent("runner"), tmp_path / "script")


def test_on_windows_a_rename_waits_for_a_reader(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "in use")] * 2

    def like_windows(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    output.write_folder(tmp_path / "latest", {"a": b"old"})
    monkeypatch.setattr(Path, "replace", like_windows)
    monkeypatch.setattr(sys, "platform", "win32")
    output.write_folder(tmp_path / "latest", {"a": b"new"})
    assert (tmp_path / "latest" / "a").read_bytes() == b"new"


def test_positions_and_results_are_still_plain_data():
    (env := geister_v0.env()).reset()
    for data in (env.position(), evaluate("runner", "random", games=2)):
        copies = [yaml.safe_load(yaml.safe_dump(data)), json.loads(json.dumps(data)), pickle.loads(pickle.dumps(data))]
        assert [*copies, copy.deepcopy(data)] == [data] * 4


def test_a_name_stays_text_in_a_notebooks_table(tmp_path):
    run = train(TINY | {"total_steps": UPDATE}, tmp_path / "<b>", progress=False)
    assert "&lt;b&gt;" in (shown := evaluate(run, "random", games=2)._repr_html_()) and "<b>" not in shown


def test_the_light_package_needs_nothing_that_the_full_one_lacks():
    light, full = (tomllib.loads((ROOT / each / "pyproject.toml").read_text("utf-8")) for each in ("envs", "."))
    assert set(light["project"]["dependencies"]) < set(full["project"]["dependencies"])


def test_both_packages_have_the_same_licence():
    assert (ROOT / "envs" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_the_notebook_runs_and_shows_boards_tables_and_a_bar(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    text = (ROOT / "examples" / "first_hour.ipynb").read_text("utf-8").replace("games=200", "games=4")
    notebook = nbformat.reads(text.replace('minutes\\": 1', 'minutes\\": 0.02, \\"evaluation.games\\": 4'), 4)
    others = [
        "env.position()",
        "import gymnasium; gymnasium.make('fantomes/Pacman-v0')",
        "from fantomes.replay import read_replays; read_replays(run / 'game.json')[0]",
    ]
    notebook.cells += map(nbformat.v4.new_code_cell, others)
    client, messages = NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}), []
    process_message = client.process_message
    client.process_message = lambda message, *rest: messages.append(message) or process_message(message, *rest)
    client.execute()
    board, _, plot, table, game, *boards = (cell.outputs[-1].data for cell in notebook.cells if "outputs" in cell)
    assert all("image/png" in each for each in (board, plot, *boards))
    assert "<td>geister</td><td>heuristic</td>" in table["text/html"] and "image/gif" in game["text/html"]
    assert any("<progress" in str(message["content"]) for message in messages)


def test_agents_and_the_card_recommend_the_same_players():
    advice = "adaptive:geister against people, adaptive:geister in a tournament, geister for export"
    assert f"In geister, use {advice}." in in_process("agents")
    card = (Path(__file__).parents[2] / "docs" / "checkpoints.md").read_text("utf-8")
    for choice in advice.split(", "):
        spec, purpose = choice.split(" ", 1)
        assert f"| {purpose} | `{spec}` |" in card
