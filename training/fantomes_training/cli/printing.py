"""Results as a terminal shows them."""

import csv
import json
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path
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
from fantomes_training.output import COUNTS, MAIN_FIGURES, as_text, cell

_LINE_WIDTH = 79
_PIPE_WIDTH = 200  # of a table that goes to a file
_GAME_GROUPS = (0, 1, 2, 3, 5, 10, 20, 50)  # the games of a match that share a column lie between two of these
_SHOWN_FROM = 0.005  # a rarer move is left out of an endgame's table
_AGAINST_PERFECT = ("won_deals", "won_converted", "drawn_deals", "drawn_held")
_RATING_COLUMNS = ("agent", "role", "rating", "low", "high", "games", "score", "forfeits")

Result = dict[str, Any]


def print_json(data: Any) -> None:
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    print(json.dumps(data, indent=2, ensure_ascii=not is_unicode))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are shown as they are, never read as markup. A column of text is aligned left."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for number, column in enumerate(columns):
        is_text = number == 0 or any(isinstance(row[number], str | dict) for row in rows)
        table.add_column(Text(column), justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console()
    if not console.is_terminal:
        console = Console(width=_PIPE_WIDTH)
    console.print(table)


def print_setting(subject: str, result: Result) -> None:
    """A line that says what was measured. It names the rules that are not the game's defaults."""
    defaults = make_game(result["game"]).settings()
    rules = cell({key: value for key, value in result["rules"].items() if value != defaults.get(key)})
    parts = [f"{subject} at {result['game']}", rules, f"seed {result['seed']}"]
    print(", ".join(filter(None, parts)), end="\n\n")


def print_forfeits(name: str, forfeits: int, games: int, scope: str = "") -> None:
    if forfeits:
        print(f"{name} forfeited {forfeits:,} of {games:,} games{scope} by an illegal move: it ignores the mask.\n")


def print_evaluation(results: list[Result]) -> None:
    """The scores and what they mean; then, for a single agent, the details in groups."""
    agents = list(dict.fromkeys(result["agent"] for result in results))
    one_agent = len(agents) == 1
    games = results[0]["games"]
    print_setting(f"{games:,} {'game' if games == 1 else 'games'} of {', '.join(agents)}", results[0])
    for result in results:
        print_forfeits(result["agent"], result["forfeits"], games, f" against {result['opponent']}")
        print_forfeits(result["opponent"], result["opponent_forfeits"], games)
    _print_scores(results, one_agent)
    print()
    for sentence in dict.fromkeys(_meanings(results, one_agent)):
        print(textwrap.fill(sentence, _LINE_WIDTH))
    _print_score_by_game(results, ["agent", "opponent"])
    if one_agent:
        _print_details(results)


def _print_scores(results: list[Result], with_counts: bool) -> None:
    keys = ["agent", "opponent", "score", "interval"]
    keys += [key for key in MAIN_FIGURES if any(key in result for result in results)]
    if with_counts:
        keys += ["wins", "draws", "losses"]
    titles = ["95% interval" if key == "interval" else _in_words(key) for key in keys]
    rows = [result | {"agent": _with_side(result)} for result in results]
    print_table(titles, ([row.get(key) for key in keys] for row in rows))


def _with_side(result: Result) -> str:
    """The agent's name, and the side that it played if it played only one that its name does not give."""
    side, *other_sides = result["score_as"]
    if other_sides or result["agent"].startswith(side):
        return result["agent"]
    return f"{result['agent']} as {side}"


def _meanings(results: list[Result], one_agent: bool) -> Iterator[str]:
    yield "The score is the share of games that the agent won, with a draw as half a win."
    one_result = len(results) == 1
    for result in results:
        name = result["agent"]
        if result.get("value_kept") is not None:
            yield "Value kept is how often an agent does as well as best play would, in the deals that are not lost."
            if one_agent:
                yield f"{name} does so in {result['value_kept']:.1%} of those deals."
            yield "A best response may find more mistakes: fantomes exploit AGENT --with solver"
        elif one_result and len(result["score_as"]) == 2:
            yield f"Over these games, {name} {_comparison(*result['interval'])} {result['opponent']}."
        reds = result.get("bluff", {}).get("red_when_sent_forward")
        if one_result and reds:
            yield f"{reds:.0%} of the ghosts that it sends forward are red; at 50%, an advance tells nothing."
        if "exploitability" in result:
            sample = result["sampled_games"]
            how = f"sampled in {sample:,} games a seat, so it is biased upward" if sample else "exact"
            yield f"Exploitability: {result['exploitability']:.4f} ({how}). {name} loses that to a best response."


def _comparison(low: float, high: float) -> str:
    if low > 0.5:
        return "is stronger than"
    return "is weaker than" if high < 0.5 else "cannot be told from"


def _print_details(results: list[Result]) -> None:
    """One table for each group of figures, with a column for each opponent."""
    columns = [f"against {result['opponent']}" for result in results]
    details = [_details(result) for result in results]
    for title in details[0]:
        names = dict.fromkeys(name for each in details for name in each[title])
        if names:
            print()
            rows = [[name, *(each[title].get(name) for each in details)] for name in names]
            print_table([f"{results[0]['agent']}: {title}", *columns], rows)
    set_ups = [result["bluff"]["blue_on_square"] for result in results if "blue_on_square" in result.get("bluff", {})]
    if set_ups:
        _print_set_ups(set_ups)


def _details(result: Result) -> dict[str, dict[str, Any]]:
    """By the title of each group, its figures under the names to print."""
    shown_elsewhere = ("seed", "score", *COUNTS, *MAIN_FIGURES, *_AGAINST_PERFECT)
    numbers = {key: value for key, value in result.items() if isinstance(value, int | float)}
    groups = {
        "how its games ended": flatten(result["endings"], ": "),
        "solved deals": {key: result[key] for key in ("value_kept_interval", *_AGAINST_PERFECT) if key in result},
        "bluff": {key: value for key, value in result.get("bluff", {}).items() if key != "blue_on_square"},
        "other figures": {key: value for key, value in numbers.items() if key not in shown_elsewhere},
    }
    details = {"score by side": result["score_as"]}
    for title, figures in groups.items():
        details[title] = {_in_words(name): value for name, value in figures.items()}
    return details


def _print_set_ups(set_ups: list[Mapping[str, float]]) -> None:
    """The eight home squares as they lie on the board, with the front row on top."""
    names = [name_square(int(square), 0) for square in set_ups[0]]
    shares = [fmean(each[square] for each in set_ups) for square in set_ups[0]]
    print("\nHow often each home square held a blue, from player_0's seat:\n")
    print("   " + "".join(f"{name[0]:>5}" for name in names[:4]))
    for first in (4, 0):
        print(f"  {names[first][1]}" + "".join(f"{share:5.0%}" for share in shares[first : first + 4]))


def _print_score_by_game(results: list[Result], keys: Sequence[str]) -> None:
    """`keys` are those that name a row."""
    in_matches = [result for result in results if "score_by_game" in result]
    if not in_matches:
        return
    length = len(in_matches[0]["score_by_game"])
    groups = list(pairwise([*(edge for edge in _GAME_GROUPS if edge < length), length]))
    titles = [f"{start + 1}-{stop}" if stop > start + 1 else str(stop) for start, stop in groups]
    rows = []
    for result in in_matches:
        scores = [fmean(result["score_by_game"][start:stop]) for start, stop in groups]
        rows.append([*(result[key] for key in keys), *scores])
    print(f"\nThe agent's score by game number, in matches of {length}:\n")
    print_table([*keys, *titles], rows)


def _in_words(key: str) -> str:
    return key.replace("_", " ")


def print_found_response(result: Result) -> None:
    """The score of a response that was trained or evolved."""
    games = result["games"]
    print_setting(result["agent"], result)
    print_forfeits(result["agent"], result["opponent_forfeits"], games)
    if result.get("curve"):
        points = ([point["steps"], round(point["seconds"]), point["score"]] for point in result["curve"])
        print_table(["steps", "seconds", "score"], points)
    for sentence in result.get("description", ()):
        print(sentence)
    if not result["too_short"] or result["score"] > 0.5:  # a win counts, however soon it was found
        matches = f", in fresh matches of {result['match_length']}" if "match_length" in result else ""
        score = f"{cell(result['score'])} ({cell(result['interval'])})"
        print(f"\nThe best response scores {score} over {games} games{matches}.")
    if result["too_short"]:
        print("\nThis run was too short to tell how exploitable the agent is; raise --minutes or total_steps.")


def print_exact_response(result: Result, replays: Path | None) -> None:
    """The value that an agent keeps against the exact best response."""
    name = result["agent"]
    player = name if name.startswith(result["role"]) else f"{name} as {result['role']}"
    deals = f"{'all ' if result['every_deal'] else ''}{result['games']:,} {'deal' if result['games'] == 1 else 'deals'}"
    print_setting(f"The exact best response to {player}, in {deals}", result)
    if result["value_kept"] is None:
        print("Best play loses each of these deals for this side, so there is no value to keep.")
        return
    keys = ["value_kept", *(["interval"] if result["interval"] else []), *_AGAINST_PERFECT]
    titles = ["95% interval" if key == "interval" else _in_words(key) for key in keys]
    print_table(titles, [[result[key] for key in keys]])
    not_lost = result["won_deals"] + result["drawn_deals"]
    if result["refuted_deals"]:
        sentence = (
            f"Of the {not_lost:,} deals that best play does not lose, an opponent can force a worse result in "
            f"{result['refuted_deals']:,}. The shortest such game has {result['shortest_refutation']} moves."
        )
    else:
        sentence = f"In the {not_lost:,} deals that best play does not lose, no opponent can force a worse result."
    print("", textwrap.fill(sentence, _LINE_WIDTH), sep="\n")
    if result["replays_saved"]:
        print(f"The {result['replays_saved']} shortest refutations are in {replays}.")
    elif replays:
        print(f"There is no refutation to save, so {replays} was not written.")


def print_ratings(rows: list[Result]) -> None:
    """One table for each role, since only the ratings of one role compare."""
    for row in rows:
        print_forfeits(row["agent"], row["forfeits"], row["games"], f" as {row['role']}" if row["role"] else "")
    for number, (_, of_role) in enumerate(groupby(rows, key=lambda row: row["role"])):
        if number:
            print()
        print_table(_RATING_COLUMNS, map(_rating_cells, of_role))
    _print_score_by_game(rows, ["agent", "role"] if rows[0]["role"] else ["agent"])


def print_ratings_as_csv(rows: list[Result]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_RATING_COLUMNS)
    for row in rows:
        writer.writerow("" if value is None else as_text(value) for value in _rating_cells(row))


def _rating_cells(row: Result) -> list[Any]:
    low, high = row["interval"]
    rounded = row | {"rating": round(row["rating"]), "low": round(low), "high": round(high)}
    return [rounded[column] for column in _RATING_COLUMNS]


def print_deals(result: Result) -> None:
    """Who wins how many of Ludicitude's deals."""
    intervals = result.get("intervals")
    rows = []
    for winner in ("pacman", "ghosts", "draw"):
        row = [winner, result[winner], f"{result[winner] / result['deals']:.1%}"]
        if intervals:
            row.append("{:.1%} to {:.1%}".format(*intervals[winner]))
        rows.append(row)
    print_table(["winner", "deals", "share", *(["95% interval"] if intervals else [])], rows)
    if result["longest"] is not None:
        print(f"\nLongest forced result: {result['longest']} rounds.")


def print_position(result: Result) -> None:
    """The result of one position of Ludicitude, and that of each move."""
    verdicts = {
        "pacman": f"Pacman wins in {result['rounds']} round(s).",
        "ghosts": f"The ghosts win in {result['rounds']} round(s).",
        "draw": "Neither side can force a win within the round limit.",
    }
    if "position" in result:
        print(result["position"])
    print(verdicts[result["winner"]], end="\n\n")
    moves = ([describe(move["action"]), move["winner"], move["rounds"]] for move in result["moves"])
    print_table(["move", "winner", "rounds"], moves)


def print_endgames(result: Result) -> None:
    """Best play in one of Geister's endgames, or the values of several; then an agent's loss."""
    several = result.get("endgames")
    if several:
        keys = ["position", "plies", "value"]
        if result["agent"]:
            keys += ["agent_value", "agent_loss"]
        print_table(list(map(_in_words, keys)), ([endgame[key] for key in keys] for endgame in several))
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
        print(f"Its moves were sampled, in {games:,} games an endgame.")
        print("That loss is biased upward, less so with more --games.")
