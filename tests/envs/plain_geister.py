"""Geister written slowly and plainly from the rule sheet, history included, to check the bitboards against."""

from dataclasses import dataclass, field
from itertools import combinations

HOME = [(0, 1), (0, 2), (0, 3), (0, 4), (1, 1), (1, 2), (1, 3), (1, 4)]
WAYS = [(1, 0), (0, 1), (-1, 0), (0, -1)]
EXITS = {(5, 0): 3, (5, 5): 1}  # the direction that leaves from each
COUNTERS = ["moves", "approaches", "flights", "stands", "captures", "lingers"]


@dataclass
class Ghost:
    at: tuple | None  # (row, column) in its owner's frame
    blue: bool
    heading: int = 0
    counts: dict = field(default_factory=lambda: dict.fromkeys(COUNTERS, 0))


def across(at):
    return (5 - at[0], 5 - at[1])


class PlainGeister:
    def __init__(self, start=None, max_plies=300, observability="partial", endgame=None, **_):
        self.face_up = observability == "full"
        self.ghosts, self.movers = [[], []], [[], []]
        self.player, self.plies, self.max_plies = 0, 0, max_plies
        self.ending = self.winner = None
        for seat, side in enumerate(["own", "enemy"] if endgame else []):  # dealt, with player_0 to move
            parts = (start[f"{side}_{part}"].tolist() for part in ("row", "column", "is_blue"))
            for row, column, blue in zip(*parts, strict=True):
                self.ghosts[seat].append(Ghost((row - 1, column - 1) if row else None, bool(blue)))

    def on_board(self, seat):
        return {ghost.at: ghost for ghost in self.ghosts[seat] if ghost.at}

    def legal(self):
        if not self.ghosts[self.player]:
            return list(range(144, 214))
        own, actions = self.on_board(self.player), []
        for (row, column), ghost in own.items():
            for way, (down, over) in enumerate(WAYS):
                to = (row + down, column + over)
                inside = min(to) >= 0 and max(to) <= 5
                if (inside and to not in own) or (ghost.blue and EXITS.get(ghost.at) == way):
                    actions.append(36 * way + 6 * row + column)
        return sorted(actions)

    def play(self, action):
        seat, other = self.player, 1 - self.player
        self.player = other
        if action >= 144:
            blues = list(combinations(HOME, 4))[action - 144]
            self.ghosts[seat] = [Ghost(at, at in blues) for at in HOME]
            return
        way, at = action // 36, divmod(action % 36, 6)
        own, enemies = self.on_board(seat), {across(at): ghost for at, ghost in self.on_board(other).items()}
        to = None if EXITS.get(at) == way else (at[0] + WAYS[way][0], at[1] + WAYS[way][1])
        self.remember(seat, own, enemies, own[at], to, way)
        own[at].at = to
        self.plies += 1
        if to in enemies:
            enemies[to].at = None
        colours_left = {ghost.blue for ghost in self.on_board(other).values()}
        if to is None:
            self.ending, self.winner = "escape", seat
        elif True not in colours_left:
            self.ending, self.winner = "blues_captured", seat
        elif False not in colours_left:
            self.ending, self.winner = "reds_captured", other
        elif self.plies == self.max_plies:
            self.ending = "move_limit"

    def remember(self, seat, own, enemies, mover, to, way):
        def beside_enemy(at):
            return at is not None and any(abs(at[0] - row) + abs(at[1] - column) == 1 for row, column in enemies)

        for ghost in own.values():
            ghost.counts["stands"] += ghost is not mover and beside_enemy(ghost.at)
            ghost.counts["lingers"] += ghost.at in EXITS and to is not None
        mover.heading = way + 1
        mover.counts["moves"] += 1
        mover.counts["approaches"] += beside_enemy(to)
        mover.counts["captures"] += to in enemies
        mover.counts["flights"] += beside_enemy(mover.at) and not beside_enemy(to) and to not in enemies
        self.movers[seat] = [mover, *self.movers[seat][:2]]

    def expected(self, seat):
        """Parts of the observation of `seat`, as flat lists."""
        squares = [divmod(square, 6) for square in range(36)]
        own, enemies = self.on_board(seat), self.on_board(1 - seat)
        parts = {
            "own_blue": [at in own and own[at].blue for at in squares],
            "own_red": [at in own and not own[at].blue for at in squares],
            "enemy": [across(at) in enemies for at in squares],
            "enemy_blue": [self.face_up and across(at) in enemies and enemies[across(at)].blue for at in squares],
            "plies_left": [(self.max_plies - self.plies) >> bit & 1 for bit in range(14)],
            "set_up": [not self.ghosts[1]],
            "to_move": [seat == self.player and not self.ending],
            "gone": [],
        }
        for name, side in (("own", seat), ("enemy", 1 - seat)):
            ghosts = self.ghosts[side]
            for blue in (True, False):
                parts["gone"] += [sum(g.blue == blue and not g.at for g in ghosts) > n for n in range(4)]
            if ghosts:
                recent = list(zip(self.movers[side], (4, 2, 1), strict=False))
                parts[f"{name}_is_blue"] = [g.blue and (side == seat or self.face_up or not g.at) for g in ghosts]
                parts[f"{name}_row"] = [g.at[0] + 1 if g.at else 0 for g in ghosts]
                parts[f"{name}_column"] = [g.at[1] + 1 if g.at else 0 for g in ghosts]
                parts[f"{name}_heading"] = [g.heading for g in ghosts]
                parts[f"{name}_recent"] = [sum(weight for mover, weight in recent if mover is g) for g in ghosts]
                parts |= {f"{name}_{counter}": [min(g.counts[counter], 7) for g in ghosts] for counter in COUNTERS}
        return parts
