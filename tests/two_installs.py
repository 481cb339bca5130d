"""The light and the full install side by side, in either order, editable or not, and after an uninstall.

`.ci/install` runs this in a virtual environment that has only what the light install needs, and hatchling:

    python two_installs.py LIGHT_WHEEL FULL_WHEEL
"""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LIGHT, FULL = "fantomes-envs", "fantomes"
WHEELS = {LIGHT: sys.argv[1], FULL: sys.argv[2]}
SOURCES = {LIGHT: CHECKOUT / "envs", FULL: CHECKOUT}

LOOK = """
import importlib.metadata, importlib.util, json, pickle, sys
import fantomes.geister.endgames

pickle.loads(pickle.dumps(fantomes.make_game("geister")))
assert fantomes.geister.endgames.shipped_endgames()
files = [file for name in sys.argv[1:] for file in importlib.metadata.files(name)]
assert len(set(files)) == len(files), "two packages own one file"
assert all(file.locate().exists() for file in files)
assert sum(file.name == "LICENSE" for file in files) == len(sys.argv[1:])
training = importlib.util.find_spec("fantomes_training")
print(json.dumps([fantomes.__file__, bool(training and training.origin)]))
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def install(name, editable):
    source = ["--no-build-isolation", "--editable", SOURCES[name]] if editable else [WHEELS[name]]
    pip("install", "--no-deps", "--no-compile", *source)


def check(installed, editable):
    """An editable install shows the checkout. Otherwise the full install's copy is the one in use, if there is one."""
    path, has_training = json.loads(subprocess.check_output([sys.executable, "-I", "-c", LOOK, *installed]))
    situation = f"{installed} installed, editable: {editable}, imported: {path}"
    assert has_training == (FULL in installed), situation
    if any(editable[name] for name in installed):
        assert Path(path).is_relative_to(CHECKOUT / "envs"), situation
    else:
        assert Path(path).parents[1].name == ("site-packages" if FULL in installed else "fantomes_envs"), situation


for choices in product([False, True], repeat=2):
    editable = dict(zip((LIGHT, FULL), choices, strict=True))
    install(LIGHT, editable[LIGHT])
    for first, second in ((LIGHT, FULL), (FULL, LIGHT)):
        install(second, editable[second])
        check([first, second], editable)
        pip("uninstall", "--yes", first)
        check([second], editable)
    pip("uninstall", "--yes", LIGHT)
