"""Copy a run's checkpoint into `checkpoints/`, without its trainer state.

python tools/ship.py runs/ludicitude/latest pacman --role pacman
"""

import argparse

from fantomes_training import shipped
from fantomes_training.agents import checkpoint
from fantomes_training.agents.specs import open_checkpoint
from fantomes_training.output.files import write_folder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source")
parser.add_argument("name")
parser.add_argument("--role", help="the only side that it will play")
arguments = parser.parse_args()

source = open_checkpoint(arguments.source)
folder, manifest = source.folder, source.manifest
weights = {checkpoint.WEIGHTS: checkpoint.read_file(folder, manifest, checkpoint.WEIGHTS)}
manifest = manifest.model_copy(update={"role": arguments.role or manifest.role})
write_folder(shipped.ROOT / "checkpoints" / arguments.name, checkpoint.encode(manifest, weights))
