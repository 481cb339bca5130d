"""The configs and checkpoints that come with the package, by name."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parents[1]
ROOT = _CHECKOUT if _PACKAGE.parent.name == "training" else _PACKAGE.parent / "fantomes_shipped"


def configs(archive: bool = True) -> dict[str, Path]:
    """Those of the archive still resolve, but are not offered."""
    return {path.stem: path for path in sorted(ROOT.glob("configs/**/*.yaml" if archive else "configs/*.yaml"))}


def checkpoints() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(ROOT.glob("checkpoints/*/checkpoint.json"))}


def earlier_weights(folder: Path) -> str | None:
    """If `folder` is a shipped checkpoint that got better weights, the name of those that it had before."""
    names = checkpoints()
    return earlier if names.get(folder.name) == folder and (earlier := f"{folder.name}-classic") in names else None
