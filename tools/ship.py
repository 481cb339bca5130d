"""Copy a run's checkpoint into `checkpoints/`, without its trainer state.

python tools/ship.py runs/ludicitude/latest pacman --role pacman
"""

import argparse

from fantomes_training import checkpoint, shipped
from fantomes_training.run_folder import write_folder
from fantomes_training.specs import open_checkpoint

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source")
parser.add_argument("name")
parser.add_argument("--role", help="the only side that it will play")
arguments = parser.parse_args()

folder, manifest = open_checkpoint(arguments.source)
weights = {checkpoint.WEIGHTS: checkpoint.read_file(folder, manifest, checkpoint.WEIGHTS)}
manifest = manifest.model_copy(update={"role": arguments.role or manifest.role})
write_folder(shipped.ROOT / "checkpoints" / arguments.name, checkpoint.encode(manifest, weights))
