"""The configs, checkpoints and baseline curves that come with the package, by name."""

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


def baselines() -> dict[str, Path]:
    """Each folder of recorded runs, by a name such as `baselines/small`."""
    return {f"baselines/{path.name}": path for path in sorted(ROOT.glob("baselines/*")) if path.is_dir()}
