"""The grammar of a spec, which is the text that names an agent.

    spec   = PREFIX ":" spec ("," spec)*  |  name ("@" key "=" value)*

A name is a scripted player, a shipped checkpoint, a path or `module:attribute`. The games' profiles declare the
prefixes. An option belongs to the nearest prefix around it that takes it, and otherwise to the name that it follows.
So `search:geister@budget=48@temperature=0` is a `search` with budget=48, whose member is `geister` with temperature=0.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

from fantomes.documents import user_path
from fantomes.errors import FantomesError, brief
from fantomes.registry import scripted_names
from fantomes_training import shipped
from fantomes_training.games import PROFILES
from fantomes_training.games.profile import Compound

_LAST_OPTION = re.compile(r"(.+)@(\w+)=([^@/\\]+)")
_MOST_PARTS = 50

Options: TypeAlias = tuple[tuple[str, str], ...]  # each key, with its value as it was typed


@dataclass(frozen=True)
class SpecTree:
    """A parsed spec. Two spellings of one spec give equal trees, and `str` gives text that parses to this tree."""

    name: str  # a prefix if it has members
    members: tuple[SpecTree, ...] = ()
    options: Options = ()

    def __str__(self) -> str:
        members = ",".join(map(str, self.members))
        options = "".join(f"@{key}={value}" for key, value in self.options)
        return f"{self.name}:{members}{options}" if self.members else f"{self.name}{options}"

    def walk(self) -> Iterator[SpecTree]:
        """This tree, then its members and theirs, depth first."""
        yield self
        for member in self.members:
            yield from member.walk()

    def names(self) -> list[str]:
        """The names at its leaves, from left to right."""
        return [tree.name for tree in self.walk() if not tree.members]

    def renamed(self, new_names: Mapping[str, str]) -> SpecTree:
        """The same tree, with the names that `new_names` has replaced."""
        if self.members:
            return replace(self, members=tuple(member.renamed(new_names) for member in self.members))
        return replace(self, name=new_names.get(self.name, self.name))


def parse_spec(text: str, *, on_disk: bool = True) -> SpecTree:
    """The tree of a spec. Nothing is loaded.

    The text of an existing path is one name, whatever is in it. With `on_disk=False` the disk is not consulted.
    """
    if text.count(":") + text.count("@") > _MOST_PARTS:
        raise FantomesError(f"{brief(text)} has more than {_MOST_PARTS} prefixes and options")
    tree = _complete(_split(text, on_disk))
    tree, _ = _assign_options(tree, outer_keys=())
    for part in tree.walk():
        keys = [key for key, _ in part.options]
        for key in keys:
            if keys.count(key) > 1:
                raise FantomesError(f"{brief(text)} sets {key} twice for {part.name}; remove one")
    return tree


def is_our_name(spec: object) -> bool:
    """Whether it is a shipped or a scripted name. Such a name comes before a path, unless its letter case differs."""
    return isinstance(spec, str) and (spec in shipped.checkpoints(retired=True) or spec in scripted_names())


def compounds_of(prefix: str) -> dict[str, Compound]:
    """What a prefix builds in each game that has it. The games agree on its grammar."""
    return {game: profile.compounds[prefix] for game, profile in PROFILES.items() if prefix in profile.compounds}


def _grammar_of(prefix: str) -> Compound:
    return next(iter(compounds_of(prefix).values()))


def _split(text: str, on_disk: bool) -> SpecTree:
    """The tree as it was written, with every option still on the name that it follows."""
    if on_disk and os.path.lexists(user_path(text)):
        return SpecTree(text)
    prefix, colon, rest = text.partition(":")
    prefix = prefix.lower()
    if colon and compounds_of(prefix):
        if rest.lower().startswith(f"{prefix}:"):
            raise FantomesError(f"{brief(text)}: write {prefix}: once")
        grammar = _grammar_of(prefix)
        members = [member.strip() for member in rest.split(",")] if grammar.members > 1 else [rest]
        fewest = grammar.members - 1 if grammar.reserves else grammar.members  # a reserve may be left out
        if not fewest <= len(members) <= grammar.members or not all(members):
            raise FantomesError(f"{grammar.usage}; not {brief(text)}")
        return SpecTree(prefix, tuple(_split(member, on_disk) for member in members))
    if option := _LAST_OPTION.fullmatch(text):
        leaf = _split(option[1], on_disk)
        return replace(leaf, options=(*leaf.options, (option[2].lower(), option[3])))
    return SpecTree(text.lower() if is_our_name(text.lower()) else text)


def _complete(tree: SpecTree) -> SpecTree:
    """Put prefixes in their standard order, and add each default reserve.

    So `adaptive:search:A` becomes `search:adaptive:A`, and `adaptive:geister` gains `geister-reserve`.
    """
    if not tree.members:
        return tree
    grammar = _grammar_of(tree.name)
    first, *others = tree.members
    if first.members and first.name == grammar.goes_inside:
        inner = replace(tree, members=(*first.members, *others))
        return replace(first, members=(_complete(inner),))
    if len(tree.members) < grammar.members and not first.members and first.name in grammar.reserves:
        others.append(SpecTree(grammar.reserves[first.name]))
    return replace(tree, members=tuple(map(_complete, [first, *others])))


def _assign_options(tree: SpecTree, outer_keys: Collection[str]) -> tuple[SpecTree, Options]:
    """The tree with each option in its place, and the options that are left for the prefixes around it.

    `outer_keys` are the options that those prefixes take.
    """
    if not tree.members:
        own = sorted(option for option in tree.options if option[0] not in outer_keys)
        left = tuple(option for option in tree.options if option[0] in outer_keys)
        return replace(tree, options=tuple(own)), left
    own_keys = _grammar_of(tree.name).options
    members = []
    own_options: list[tuple[str, str]] = []
    passed_on = []
    for member in tree.members:
        assigned, left = _assign_options(member, [*outer_keys, *own_keys])
        members.append(assigned)
        for key, value in left:
            # In search:team:A,search:B@budget=1@budget=2, the inner search gets the first and the outer one the second.
            is_repeat_for_outer = key in dict(own_options) and key in outer_keys
            if key in own_keys and not is_repeat_for_outer:
                own_options.append((key, value))
            else:
                passed_on.append((key, value))
    return SpecTree(tree.name, tuple(members), tuple(sorted(own_options))), tuple(passed_on)
