"""Rewrite the manual's tables of options, observation parts and config keys from the code that declares them.

A table lies between `<!-- table: NAME -->` and `<!-- end -->`. A test fails when one is out of date.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from fantomes.layout import Layout, Part
from fantomes.registry import GAMES
from fantomes.schema import Schema
from fantomes_training.config import Config

DOCS = Path(__file__).parents[1] / "docs"


def keys(schema: type[Schema], prefix: str = "") -> Iterator[list[str]]:
    """A row for each key: its dotted name, its default and its docstring."""
    for name, field in schema.model_fields.items():
        if isinstance(field.default, Schema):
            yield from keys(type(field.default), f"{prefix}{name}.")
        else:
            default = json.dumps(field.get_default(call_default_factory=True), default=str).strip('"')
            yield [f"`{prefix}{name}`", "required" if field.is_required() else f"`{default}`", field.description or ""]


def unrepeated(layout: Layout) -> list[Part]:
    """Without the parts that mean what an earlier one does. The page says how they repeat."""
    meanings = [part.meaning for part in layout.parts]
    return [part for index, part in enumerate(layout.parts) if part.meaning not in meanings[:index]]


def part_row(layout: Layout, part: Part) -> list[str]:
    start = layout.slices[part.name].start
    return [f"`{part.name}`", str(start), " × ".join(map(str, part.shape)), str(part.high), part.meaning]


def tables() -> dict[str, list[list[str]]]:
    """Each table's rows, with the header first, by its name."""
    found = {"config": [["key", "default", "meaning"], *keys(Config)]}
    for name, game in GAMES.items():
        found[f"{name} options"] = [["option", "default", "meaning"], *keys(type(game().options))]
        parts = [part_row(game.layout, part) for part in unrepeated(game.layout)]
        found[f"{name} observation"] = [["part", "start", "shape", "largest", "meaning"], *parts]
    return found


def updated(text: str) -> str:
    """A page's text with its tables rewritten."""

    def render(match: re.Match[str]) -> str:
        header, *rows = tables()[match[1]]
        lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
        return "\n".join([f"<!-- table: {match[1]} -->", *lines, "<!-- end -->"])

    return re.sub(r"<!-- table: (.*?) -->.*?<!-- end -->", render, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(updated(page.read_text("utf-8")), "utf-8")
