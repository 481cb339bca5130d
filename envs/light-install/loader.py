"""The light install's `fantomes.py`, which imports the real package in its own place.

The full install owns the folder `fantomes/`. So that the two never share a file, the light install keeps its copy in
`fantomes_envs/fantomes/`. Any other copy on the path comes first, since the full install needs the one it came with.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

own_folder = Path(__file__).with_name("fantomes_envs")
copies = [Path(folder, "fantomes", "__init__.py").absolute() for folder in (*sys.path, own_folder)]
spec = spec_from_file_location("fantomes", next(filter(Path.is_file, copies)))
sys.modules["fantomes"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["fantomes"])
