"""Copy a run's checkpoint into `checkpoints/`, without its trainer state.

python tools/ship.py runs/ludicitude-cross pacman-cross ghosts-cross

A name that starts with a role plays only that role. The first name holds the weights, and the others share them.
"""

import argparse

from fantomes.registry import GAMES
from fantomes_training import shipped
from fantomes_training.agents import checkpoint
from fantomes_training.agents.specs import open_checkpoint
from fantomes_training.output import write_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source")
parser.add_argument("names", nargs="+")
arguments = parser.parse_args()

for name, folder in shipped.checkpoints().items():
    if name not in arguments.names and checkpoint.read_manifest(folder).weights_in in arguments.names:
        parser.error(f"{name} shares the weights that this would replace; name it too")

source, holder = open_checkpoint(arguments.source), arguments.names[0]
manifest = source.manifest
weights = checkpoint.read_file(source.folder, manifest, checkpoint.WEIGHTS)
for name in arguments.names:
    role = next((role for role in GAMES[manifest.game].roles if name.startswith(role)), manifest.role)
    stored = (
        {"format_version": 1, "weights_in": None} if name == holder else {"format_version": 2, "weights_in": holder}
    )
    files = checkpoint.encode(manifest.model_copy(update={"role": role, **stored}), {checkpoint.WEIGHTS: weights})
    if name != holder:
        del files[checkpoint.WEIGHTS]
    write_folder(shipped.ROOT / "checkpoints" / name, files)
