"""The configs and checkpoints that come with the package, by name."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE.parents[1] if _PACKAGE.parent.name == "training" else _PACKAGE.parent / "fantomes_shipped"


def configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(ROOT.glob("configs/*.yaml"), key=lambda path: path.stem)}


def checkpoints(retired: bool = False) -> dict[str, Path]:
    """Those on offer. `retired` adds the weights that names had before, kept for what was stored against them."""
    found = ROOT.glob(f"checkpoints/{'**' if retired else '*'}/checkpoint.json")
    return {path.parent.name: path.parent for path in sorted(found)}
