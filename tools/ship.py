"""Copy a run's checkpoint into `checkpoints/`, without its trainer state.

python tools/ship.py runs/ludicitude-exact-cross pacman-cross ghosts-cross --half

A name that starts with a role plays only that role. The first name holds the weights, and the others share them.
The weights that a name had move to `checkpoints/retired/`, where whatever was stored against them finds them.
"""

import argparse
from pathlib import Path

from fantomes.registry import GAMES
from fantomes_training import shipped
from fantomes_training.agents.checkpoint import CHECKPOINT_FORMAT, WEIGHTS, Checkpoint, encode, encode_tensors
from fantomes_training.agents.locations import find_checkpoint
from fantomes_training.output import write_folder


def retire(name: str, old: Checkpoint) -> None:
    retired = shipped.ROOT / "checkpoints" / "retired"
    retired.mkdir(exist_ok=True)
    old.folder.rename(retired / f"{name}-{old.hash[:8]}")


def ship(name: str, new: Checkpoint, weights: bytes, holder: str) -> None:
    """Write the checkpoint `name`. Only `holder` gets the file of weights, and another name refers to it."""
    roles = GAMES[new.manifest.game].roles
    role = next((role for role in roles if name.startswith(role)), new.manifest.role)
    changes = {"format_version": CHECKPOINT_FORMAT, "role": role, "weights_in": None if name == holder else holder}
    manifest = new.manifest.model_copy(update=changes)
    files = encode(manifest, {WEIGHTS: weights})
    if name != holder:
        del files[WEIGHTS]
    write_folder(shipped.ROOT / "checkpoints" / name, files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--half", action="store_true", help="round the weights to 16 bits, which halves the file")
    arguments = parser.parse_args()

    new = Checkpoint.open(find_checkpoint(arguments.source))
    weights = new.read(WEIGHTS)
    if arguments.half:
        weights = encode_tensors({name: tensor.half() for name, tensor in new.tensors(WEIGHTS).items()})

    existing = {name: Checkpoint.open(path) for name, path in shipped.checkpoints().items()}
    for name, old in existing.items():
        if name not in arguments.names and old.manifest.weights_in in arguments.names:
            parser.error(f"{name} shares the weights that this would replace; name it too")

    for name in arguments.names:
        if name in existing and existing[name].read(WEIGHTS) != weights:
            retire(name, existing[name])
        ship(name, new, weights, holder=arguments.names[0])


if __name__ == "__main__":
    main()
