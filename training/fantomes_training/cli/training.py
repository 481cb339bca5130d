"""`fantomes train` and `fantomes config`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from fantomes_training import shipped
from fantomes_training.cli import options


def train(
    config: Annotated[str, typer.Argument(help="A YAML file, or a shipped name (see `fantomes config`).")],
    out: Annotated[Path | None, typer.Option(help="The run folder. By default runs/ and the config's name.")] = None,
    settings: options.Settings = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
    stage: Annotated[
        int | None, typer.Option(min=1, help="Start a config's stages at this one, from the weights of init_from.")
    ] = None,
    networks: options.TrainedNetworks = None,
) -> None:
    """Train an agent by PPO, and print the run folder."""
    from fantomes_training.config import load_config, parse_assignments

    overrides = parse_assignments(settings)
    load_config(config, overrides)  # a mistake shows before torch has loaded

    from fantomes_training.runs.training import train

    with options.exit_when_interrupted():
        folder = train(config, out, overrides=overrides, resume=resume, network=networks, stage=stage)
    if os.environ.get("RANK", "0") == "0":
        print(folder)


def config(name: Annotated[str | None, typer.Argument(help="A shipped config. Without it, list them.")] = None) -> None:
    """Print a shipped config with its comments, to start your own."""
    if name is None:
        for each, path in shipped.configs().items():
            print(f"{each:21} {path.read_text('utf-8').splitlines()[0].lstrip('# ')}")
        return
    from fantomes.errors import known_name

    configs = shipped.configs()
    sys.stdout.buffer.write(configs[known_name("shipped config", name, configs)].read_bytes())
