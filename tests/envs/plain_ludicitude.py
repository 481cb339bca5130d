"""Ludicitude written slowly and plainly from the rule sheet, to check the tables and the solver against."""

LINKS = {
    "pinwheel": [(12, 0), (16, 6), (14, 21), (18, 23)],
    "cross": [(12, 0), (14, 3), (16, 6), (18, 9), (12, 20), (14, 21), (16, 22), (18, 23)],
}
OUTER, MIDDLE, INNER = list(range(12)), list(range(12, 20)), list(range(20, 24))
NAMES = ["ghost_0", "ghost_1", "pacman"]
PACMAN = 2


def neighbours_on(board):
    pairs = LINKS[board] if isinstance(board, str) else [tuple(link) for link in board["links"]]
    pairs = pairs + [(track[i - 1], track[i]) for track in (OUTER, MIDDLE, INNER) for i in range(len(track))]
    return [{b if a == card else a for a, b in pairs if card in (a, b)} for card in range(24)]


class PlainLudicitude:
    """`start` is Pacman's unpacked first observation, which gives the deal. Every field is replaced, never mutated."""

    def __init__(self, start, board, target, teleport, capture, view_radius, hidden_objectives, max_rounds, **_):
        self.next_to, self.target, self.teleport, self.capture = neighbours_on(board), target, teleport, capture
        self.radius, self.hidden, self.max_rounds = view_radius, hidden_objectives, max_rounds
        self.keys_of = [{int(s), 5 + int(c)} for s, c in zip(start["symbols"], start["colours"], strict=True)]
        self.open, self.placed = frozenset(card for card in range(24) if start["open"][card]), frozenset()
        self.pawns, self.seen = (None, None, None), ((None, 0),) * 3
        self.player, self.doing, self.key, self.jumps, self.round = 0, "place", None, 2 * teleport, 0
        self.ending = self.winner = None

    def pacman_moves(self):
        *ghosts, here = self.pawns
        first = self.next_to[here] - set(ghosts)
        return (first | {card for via in first for card in self.next_to[via]}) - {here, *ghosts}

    def key_cards(self):
        return {card for card in range(24) if self.key in self.keys_of[card]}

    def jump_targets(self):
        return self.key_cards() - self.open - set(self.pawns)

    def legal(self):
        if self.doing == "place":
            starts = [card for card in MIDDLE if not ({card} | self.next_to[card]) & self.open]
            return [OUTER, INNER, starts][self.player]
        if self.doing == "key":
            return list(range(24, 34))
        if self.doing == "jump":
            return sorted(self.jump_targets() | {self.pawns[PACMAN]})
        if self.player == PACMAN:
            return sorted(self.pacman_moves())
        return sorted(self.next_to[self.pawns[self.player]] - {self.pawns[PACMAN] if self.capture == "trap" else None})

    def play(self, action):
        doing, player, came_from = self.doing, self.player, self.pawns[self.player]
        if doing == "key":
            self.key, self.doing = action - 24, "move"
        else:
            self.pawns = tuple(action if pawn == player else card for pawn, card in enumerate(self.pawns))
        if doing == "place":
            self.player = min(player + 1, PACMAN)
            self.doing = "place" if player != PACMAN else "key" if self.teleport else "move"
        elif doing == "jump":
            self.jumps -= action != came_from
            self.player, self.doing = 0, "move"
        elif doing == "move" and player == PACMAN:
            self.pacman_arrives(action)
        elif doing == "move":
            self.ghost_arrives(action)
        public = doing in ("place", "key")
        self.seen = tuple((self.pawns[p], self.round) if public or self.is_seen(p) else self.seen[p] for p in range(3))

    def pacman_arrives(self, card):
        if card in self.open:
            self.open, self.placed = self.open - {card}, self.placed | {card}
        if len(self.placed) == self.target:
            self.ending, self.winner = "objectives", 1
        elif self.jumps and card in self.key_cards() and self.jump_targets():
            self.doing = "jump"
        else:
            self.player = 0

    def ghost_arrives(self, card):
        self.round += self.player
        self.player += 1
        if card == self.pawns[PACMAN]:
            self.ending, self.winner = "caught", 0
        elif self.player == PACMAN and not self.pacman_moves():
            self.ending, self.winner = "cornered", 0
        elif self.round == self.max_rounds:
            self.ending = "move_limit"

    def is_seen(self, pawn):
        """By its enemy."""
        if self.radius is None or self.doing in ("place", "key"):
            return True
        cards = set(self.pawns[:PACMAN]) if pawn == PACMAN else {self.pawns[PACMAN]}
        for _ in range(self.radius):
            cards |= {other for card in cards for other in self.next_to[card]}
        if pawn != PACMAN and self.doing == "jump":
            cards |= self.key_cards() - self.open
        return self.pawns[pawn] in cards

    def expected(self, seat):
        """Parts of the observation of `seat`, as flat lists."""

        def plane(*cards):
            return [card in cards for card in range(24)]

        is_pacman = seat == PACMAN
        parts = {
            "open": plane(*self.open) if is_pacman or not self.hidden else plane(),
            "placed": plane(*self.placed),
            "agent": [pawn == seat for pawn in range(3)],
            "to_move": [pawn == self.player and not self.ending for pawn in range(3)],
            "key": [key == self.key for key in range(10)],
            "rounds_left": [(self.max_rounds - self.round) >> bit & 1 for bit in range(14)],
            "jumps_left": [self.jumps > n and (is_pacman or not self.radius) for n in range(2)],
            "jump_offered": [self.doing == "jump" and (is_pacman or not (self.radius or self.hidden))],
            "unseen_for": [],
        }
        for pawn, name in enumerate(NAMES):
            friend = (pawn == PACMAN) == is_pacman
            card, when = (self.pawns[pawn], self.round) if friend else self.seen[pawn]
            parts[name] = plane(self.pawns[pawn]) if friend or self.is_seen(pawn) else plane()
            parts[f"{name}_last_seen"] = plane(card)
            parts["unseen_for"] += [min(self.round - when, 15) >> bit & 1 for bit in range(4)]
        return parts
