"""The configs and checkpoints that come with the package, by name."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_IN_CHECKOUT = _PACKAGE.parent.name == "training"
ROOT = _PACKAGE.parents[1] if _IN_CHECKOUT else _PACKAGE.parent / "fantomes_shipped"


def configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(ROOT.glob("configs/*.yaml"), key=lambda path: path.stem)}


def checkpoints(retired: bool = False) -> dict[str, Path]:
    """Each shipped checkpoint's folder. `retired` adds those that were replaced, which stored runs may still need."""
    found = ROOT.glob("checkpoints/**/checkpoint.json" if retired else "checkpoints/*/checkpoint.json")
    return {path.parent.name: path.parent for path in sorted(found)}
