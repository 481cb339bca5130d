"""`sweep`: many runs of one config, over seeds, a grid or a search."""

import os
import pickle
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle

from fantomes.batch import check_count
from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief
from fantomes_training.agents.own_networks import Networks, OwnNetwork, read_networks
from fantomes_training.config import Config, ConfigSource, config_path, parse_assignments
from fantomes_training.output import ProgressBar
from fantomes_training.runs import machine
from fantomes_training.runs.machine import explained_disk_errors
from fantomes_training.sweeps.folder import BEST, PLAN, SweepFolder, holds_a_sweep
from fantomes_training.sweeps.grid import Grid, rank, write_best
from fantomes_training.sweeps.plan import Plan, check_continues, checked_configs, make_plan
from fantomes_training.sweeps.workers import Crew, Job


def sweep(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    *,
    seeds: Iterable[int] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    search: Mapping[str, Iterable[float]] | None = None,
    trials: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    network: Networks = None,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Train each setting with each seed, write the best one's config, and return the settings from best to worst.

    `grid` has lists of values, and `search` has `(low, high)`, by dotted key. `config`, `overrides` and `network` are
    as for `train`; `config` may also be a sweep's folder. A failed run raises nothing: see each row's `errors`.
    """
    if isinstance(config, str | PathLike) and os.path.isfile(user_path(config) / PLAN):  # noqa: PTH113 (Path raises on a long name)
        out, then = config if out is None else out, SweepFolder(user_path(config)).plan()
        config, grid, search = then.config, then.grid | dict(grid or {}), search or then.search
        seeds, trials = then.seeds if seeds is None else seeds, then.trials if trials is None else trials
    networks = read_networks(network)
    name = (networks[0].name or "module:attribute") if networks and networks[0] else None
    plan = make_plan(config, overrides, seeds, grid, search, trials, name)
    configs = checked_configs(plan)
    count = _job_count(jobs, configs, plan.trials or len(plan.combinations()) * len(plan.seeds))
    pickled, bar = _pickled(networks), ProgressBar(progress)
    folder = SweepFolder(user_path(out) if out is not None else _default_folder(config, configs[0]))
    with explained_disk_errors(folder.path):
        work = _begin(folder, plan, resume)
        bar.say(f"{folder.path}: {work.left()} of {work.size()} to train, {count} at a time")
        Crew(work, bar).run([Job(pickled) for _ in range(count)])
        if write_best(work, (rows := rank(work))[0]):
            bar.say(f"the best config is in {folder.path / BEST}")
    return rows


def _default_folder(source: ConfigSource, config: Config) -> Path:
    return Path("runs", f"{config.game if isinstance(source, Config | Mapping) else config_path(source).stem}-sweep")


def _job_count(jobs: int | None, configs: Sequence[Config], tasks: int) -> int:
    """By default, as many as the cores and the memory hold."""
    largest = max(configs, key=lambda config: machine.memory_needed(config, config.make_game()))
    machine.check_memory(largest, game := largest.make_game(), 1)
    room = int(machine.memory_limit() // machine.memory_needed(largest, game))
    if jobs is None:
        return max(1, min(tasks, room, machine.core_count() // max(config.threads or 1 for config in configs)))
    if (jobs := min(tasks, check_count("jobs", jobs))) > room:
        raise FantomesError(f"{jobs} jobs of this config need more memory than this machine has; use --jobs {room}")
    return jobs


def _pickled(networks: list[OwnNetwork | None]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(networks))
    except (pickle.PicklingError, TypeError) as error:
        raise FantomesError(f"cannot send the network to a job: {error}; name it as module:attribute") from None


def _begin(folder: SweepFolder, plan: Plan, resume: bool) -> Grid:
    folder.make()
    with folder.lock:
        if holds_a_sweep(folder.path):
            if not resume:
                raise FantomesError(f"{folder.path} already holds a sweep; add --resume, or choose another --out")
            check_continues(folder.path, folder.plan(), plan)
        folder.write_plan(plan)
    if not plan.search:
        return Grid(folder, plan)
    from fantomes_training.sweeps.search import Search

    return Search(folder, plan)


# A sweep's seeds, grid and ranges, as the command line writes them.

_ITEM = re.compile(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'|[^,])+""")  # a comma in brackets or quotes stays


def parse_seeds(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*\d{1,20}([,\s]+\d{1,20})*[,\s]*", text, re.ASCII):
        raise FantomesError(f"--seeds takes whole numbers with commas between them, such as 0,1,2; not {brief(text)}")
    return list(map(int, re.findall(r"\d+", text)))


def parse_grid(words: Sequence[str] | None) -> dict[str, list[Any]]:
    return {key: _values(key, _ITEM.findall(text)) for key, text in _by_key(words, "--grid", "key=a,b").items()}


def parse_ranges(words: Sequence[str] | None) -> dict[str, list[Any]]:
    return {key: _values(key, text.split(":")) for key, text in _by_key(words, "--search", "key=low:high").items()}


def _by_key(words: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for word in words or ():
        key, _, text = (part.strip() for part in word.partition("="))
        if not key or not text:
            raise FantomesError(f"{flag} takes {form}, not {brief(word)}")
        if key in texts:
            raise FantomesError(f"{flag} has {brief(key)} twice; give it once, as {form}")
        texts[key] = text
    return texts


def _values(key: str, texts: list[str]) -> list[Any]:
    return [parse_assignments([f"{key}={text.strip()}"])[key] for text in texts]
