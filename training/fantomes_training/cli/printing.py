"""Results as a terminal shows them."""

import json
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fantomes import make_game
from fantomes.geister.position import name_square
from fantomes.ludicitude.position import describe
from fantomes.schema import flatten
from fantomes_training.output import MAIN_FIGURES, cell

_GAME_GROUPS = (0, 1, 2, 3, 5, 10, 20, 50)  # the games of a match that share a column lie between two of these
_SHOWN_FROM = 0.005  # a rarer move is left out of an endgame's table
_GROUPS = {  # of an evaluation's details: each title, and its keys
    "score by side": ["score_as"],
    "how games ended": ["endings"],
    "against perfect play": ["won_deals", "won_converted", "drawn_deals", "drawn_held"],
    "bluff": ["bluff"],
}

Result = dict[str, Any]


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf")))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are shown as they are, never read as markup. A column of text is aligned left."""
    table, rows = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False), list(rows)
    for number, column in enumerate(columns):
        is_text = not number or any(isinstance(row[number], str | dict) for row in rows)
        table.add_column(Text(column), justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def print_setting(subject: str, result: Result) -> None:
    """A line that says what was measured. It names the rules that are not the game's defaults."""
    defaults = make_game(result["game"]).settings()
    rules = cell({key: value for key, value in result["rules"].items() if value != defaults.get(key)})
    print(f"{subject} at {result['game']}, {rules}{', ' if rules else ''}seed {result['seed']}\n")


def print_evaluation(results: list[Result]) -> None:
    """The scores and what they mean; then, for one agent, the details in groups."""
    first, agents = results[0], list(dict.fromkeys(result["agent"] for result in results))
    print_setting(f"{first['games']:,} game{'s' * (first['games'] > 1)} of {', '.join(agents)}", first)
    for result in results:
        print_forfeits(result["agent"], result["forfeits"], result["games"], f" against {result['opponent']}")
        print_forfeits(result["opponent"], result["opponent_forfeits"], result["games"])
    main = [key for key in MAIN_FIGURES if any(key in result for result in results)]
    keys = ["opponent", "score", "interval", *main]
    keys = ["agent", *keys] if len(agents) > 1 else [*keys, "wins", "draws", "losses"]
    keys += ["playing"] * any(len(result["score_as"]) == 1 for result in results)
    rows = (result | {"playing": ", ".join(result["score_as"])} for result in results)
    titles = [key.replace("_", " ").replace("interval", "95% interval") for key in keys]
    print_table(titles, ([row.get(key) for key in keys] for row in rows))
    sentences = dict.fromkeys(_meanings(results, len(agents) == 1))
    print("", *(textwrap.fill(sentence, 79) for sentence in sentences), sep="\n")
    print_score_by_game(results, "opponent" if len(agents) == 1 else "agent")
    if len(agents) == 1:
        _print_details(results)


def _meanings(results: list[Result], one_agent: bool) -> Iterable[str]:
    yield "The score is the share of games won, with a draw as half a win."
    for result in results:
        name, (low, high) = result["agent"], result["interval"]
        if (kept := result.get("value_kept")) is not None:
            yield "Value kept is how often an agent does as well as best play would, in the deals that are not lost."
            yield from [f"{name} does so in {kept:.1%} of those deals."] * one_agent
        elif len(results) == 1 and len(result["score_as"]) == 2:
            verdict = "is stronger than" if low > 0.5 else "is weaker than" if high < 0.5 else "cannot be told from"
            yield f"Over these games, {name} {verdict} {result['opponent']}."
        if reds := len(results) == 1 and result.get("bluff", {}).get("red_when_sent_forward"):
            yield f"{reds:.0%} of the ghosts that it sends forward are red; at 50%, an advance tells nothing."
        if "exploitability" in result:
            sample = result["sampled_games"]
            how = f"sampled in {sample:,} games a seat, so it errs high" if sample else "exact"
            yield f"Exploitability: {result['exploitability']:.4f} ({how}). {name} loses that to a best response."


def _print_details(results: list[Result]) -> None:
    opponents = [result["opponent"] for result in results]
    for title, keys in _GROUPS.items():
        figures = [{key: result[key] for key in keys if key in result} for result in results]
        flat = [flatten(each.get(keys[0], {}) if len(keys) == 1 else each, ": ") for each in figures]
        if names := [name for name in dict.fromkeys(name for each in flat for name in each) if "square" not in name]:
            print()
            rows = (
                [name if keys == ["score_as"] else name.replace("_", " "), *(f.get(name) for f in flat)]
                for name in names
            )
            print_table([title, *opponents], rows)
    if any(results[0].get("bluff", {}).get("blue_on_square", {}).values()):
        squares = [name_square(int(square), 0) for square in results[0]["bluff"]["blue_on_square"]]
        shares = [fmean(each) for each in zip(*(r["bluff"]["blue_on_square"].values() for r in results), strict=True)]
        print("\nHow often each home square held a blue, from player_0's seat:\n")
        print("   " + "".join(f"{square[0]:>5}" for square in squares[:4]))
        for row in (4, 0):
            print(f"  {squares[row][1]}" + "".join(f"{share:5.0%}" for share in shares[row : row + 4]))


def print_score_by_game(results: list[Result], key: str) -> None:
    if curves := [(result[key], result["score_by_game"]) for result in results if "score_by_game" in result]:
        length = len(curves[0][1])
        groups = list(pairwise([*(edge for edge in _GAME_GROUPS if edge < length), length]))
        print(f"\nThe score by game number, in matches of {length}:\n")
        print_table(
            [key, *(f"{start + 1}-{stop}" if stop > start + 1 else str(stop) for start, stop in groups)],
            ([name, *(fmean(curve[start:stop]) for start, stop in groups)] for name, curve in curves),
        )


def print_forfeits(name: str, forfeits: int, games: int, scope: str = "") -> None:
    if forfeits:
        print(f"{name} forfeited {forfeits:,} of {games:,} games{scope} by an illegal move: it ignores the mask.\n")


def print_deals(result: Result) -> None:
    if "deals" in result:
        shares = ([w, result[w], f"{result[w] / result['deals']:.1%}"] for w in ("pacman", "ghosts", "draw"))
        print_table(["winner", "deals", "share"], shares)
        return print(f"\nLongest forced result: {result['longest'] or '-'} rounds.")
    verdicts = {"pacman": "Pacman wins in {} round(s).", "ghosts": "The ghosts win in {} round(s)."}
    if "position" in result:
        print(result["position"])
    print(verdicts.get(result["winner"], "Neither side can force a win.").format(result["rounds"]), end="\n\n")
    moves = ([describe(each["action"]), each["winner"], each["rounds"]] for each in result["moves"])
    print_table(["move", "winner", "rounds"], moves)


def print_endgames(result: Result) -> None:
    if several := result.get("endgames"):
        keys = ["position", "plies", "value", *(["agent_value", "agent_loss"] if result["agent"] else [])]
        print_table([key.replace("_", " ") for key in keys], ([each[key] for key in keys] for each in several))
    else:
        print(f"Value {result['value']:z.3f} for the side to move, with a gap of {result['gap']:.5f}.\n")
        rows = (
            [" ".join(colouring["blues"]), move["move"], f"{move['probability']:.0%}"]
            for colouring in result["strategy"]
            for move in colouring["moves"]
            if move["probability"] > _SHOWN_FROM
        )
        print_table(["blues on", "move", "how often"], rows)
    if result["agent"]:
        value = f"{result['agent_value']:z.3f}{' on average' if several else ''}"
        print(f"\nAgainst a best response, {result['agent']} gets {value}: a loss of {result['agent_loss']:.3f}.")
    if games := result.get("sampled_games"):
        print(f"Its moves were sampled, in {games:,} games an endgame. That loss errs high, less so with more --games.")
