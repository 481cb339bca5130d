import numpy as np
import pytest
from variants import OWN_BOARD, legal, make_env, result, start_at

from fantomes import FantomesError, ludicitude_v0, make_batch

unpack = ludicitude_v0.layout.unpack
GHOSTS_WIN, PACMAN_WINS, NOBODY = [1, 1, -1], [-1, -1, 1], [0, 0, 0]
# With the faces in their default order, cards 0 to 4 are green, and the triangles are 0, 5, 10, 12 and 19.
FAR = "open=8,9,21,22"


def at(position, **options):
    return start_at("ludicitude", position, **options)


def play(env, *actions):
    for action in actions:
        env.step(action)
    return env


def cards(env, agent, part):
    return np.flatnonzero(unpack(env.observe(agent))[part]).tolist()


def test_ghosts_are_placed_then_pacman_away_from_the_objectives():
    env = make_env("ludicitude")
    env.reset(options={"objectives": [0, 5, 15, 22]})
    for agent, choices in (("ghost_0", range(12)), ("ghost_1", range(20, 24)), ("pacman_0", [13, 17, 18, 19])):
        assert (env.agent_selection, legal(env)) == (agent, list(choices))
        env.step(choices[0])
    assert env.agent_selection == "pacman_0"


def test_pacman_goes_one_or_two_cards_and_through_a_black_card_without_stopping():
    assert legal(at(f"pawns=6,20,13 {FAR}")) == [0, 12, 14, 15, 19, 21]


def test_pacman_neither_lands_on_nor_passes_a_ghost():
    assert legal(at(f"pawns=4,1,3 {FAR}")) == [2]


def test_ghost_goes_exactly_one_card_and_may_share_it():
    env = at(f"phase=ghost_0 pawns=12,13,3 {FAR}")
    assert legal(env) == [0, 13, 19]
    assert "pawns=13,13,3" in play(env, 13).position()


def test_only_the_card_that_he_ends_on_scores():
    assert "placed=9" in play(at(f"pawns=20,20,7 {FAR}"), 9).position().split()


@pytest.mark.parametrize(("target", "outcome"), [(2, ("objectives", PACMAN_WINS)), (3, ("playing", NOBODY))])
def test_pacman_wins_with_the_target_number_of_dice(target, outcome):
    assert result(play(at("pawns=20,20,7 open=8,21,22 placed=9", target=target), 8)) == outcome


def test_a_die_is_placed_once():
    assert result(play(at("pawns=20,20,7 open=8,21,22 placed=9"), 9))[0] == "playing"


def test_contact_ghost_catches_pacman():
    assert result(play(at(f"phase=ghost_0 pawns=2,20,3 {FAR}"), 3)) == ("caught", GHOSTS_WIN)


def test_trap_ghost_cannot_enter_his_card():
    assert legal(at(f"phase=ghost_0 pawns=2,20,3 {FAR}", capture="trap")) == [1]


@pytest.mark.parametrize("capture", ["contact", "trap"])
@pytest.mark.parametrize("max_rounds", [1, 30])
def test_pacman_with_no_move_loses_even_in_the_last_round(capture, max_rounds):
    env = at(f"phase=ghost_1 pawns=2,5,3 {FAR}", capture=capture, max_rounds=max_rounds)
    assert result(play(env, 4)) == ("cornered", GHOSTS_WIN)


def test_last_round_ends_with_the_second_ghost():
    env = play(at(f"pawns=20,20,3 {FAR}", max_rounds=1), 4, 21)
    assert result(env)[0] == "playing"
    assert result(play(env, 21)) == ("move_limit", NOBODY)


def test_illegal_ghost_move_forfeits_for_the_team():
    env = play(at(f"phase=ghost_1 pawns=20,20,3 {FAR}"), 9)
    assert result(env) == ("illegal_move", [-1, -1, 1])
    assert [info["illegal_move"] for info in env.infos.values()] == [False, True, False]


def test_teleport_needs_three_dice_and_a_key():
    env = make_env("ludicitude", teleport=True)
    env.reset(options={"objectives": [8, 9, 21, 22]})
    assert env.game.options.target == 3
    assert legal(play(env, 0, 20, 12)) == list(range(24, 34))


def test_jump_avoids_ghosts_and_objectives_and_may_be_declined():
    env = play(at("pawns=0,20,4 open=10,9,21,22 key=triangle", teleport=True), 5)
    assert (env.agent_selection, legal(env)) == ("pacman_0", [5, 12, 19])
    assert "jumps=2" in play(env, 5).position()


def test_jump_is_spent_and_does_not_chain():
    env = play(at(f"pawns=20,20,4 {FAR} key=triangle", teleport=True), 5, 12)
    assert env.agent_selection == "ghost_0"
    assert {"pawns=20,20,12", "jumps=1"} <= set(env.position().split())


def test_die_is_placed_before_the_jump_and_its_card_can_be_jumped_to():
    env = play(at("pawns=20,20,4 open=5,21,22 placed=10 key=triangle", teleport=True), 5)
    assert "placed=5,10" in env.position()
    assert legal(env) == [0, 5, 10, 12, 19]


@pytest.mark.parametrize("position", [f"pawns=20,20,4 {FAR} jumps=0", "pawns=0,10,4 open=12,19,21,22"])
def test_jump_is_offered_only_when_possible(position):
    assert play(at(f"{position} key=triangle", teleport=True), 5).agent_selection == "ghost_0"


def test_side_remembers_where_and_when_it_last_saw_a_pawn():
    env = play(at(f"pawns=1,20,3 {FAR}", view_radius=2), 5, 0, 21)
    assert (cards(env, "ghost_1", "pacman"), cards(env, "ghost_1", "pacman_last_seen")) == ([], [3])
    assert unpack(env.observe("ghost_1"))["unseen_for"][2].tolist() == [1, 0, 0, 0]


def test_pacman_sees_the_cards_that_he_could_jump_to():
    env = at(f"pawns=10,20,4 {FAR} key=triangle", teleport=True, view_radius=2)
    assert cards(env, "pacman_0", "ghost_0") == []
    assert cards(play(env, 5), "pacman_0", "ghost_0") == [10]


def test_hidden_objective_shows_once_its_die_is_placed():
    env = play(at(f"pawns=20,20,7 {FAR}", hidden_objectives=True), 8)
    assert (cards(env, "ghost_0", "open"), cards(env, "ghost_0", "placed")) == ([], [8])


@pytest.mark.parametrize("board", ["pinwheel", OWN_BOARD])
def test_deals_shuffle_the_faces_and_roll_one_die_per_colour(board):
    batch = make_batch("ludicitude", 3000, seed=0, board=board)
    step = batch.reset()
    parts = unpack(step.observation)
    faces = np.sort(5 * parts["colours"] + parts["symbols"], axis=1)
    assert (faces == np.arange(24)).all()
    assert (parts["colours"][:, list(batch.game.board.black)] == 4).all()
    dice = np.where(parts["colours"] == 4, parts["symbols"], parts["colours"])[parts["open"] == 1].reshape(-1, 4)
    assert (np.sort(dice, axis=1) == np.arange(4)).all()
    assert np.abs(parts["open"].mean(axis=0) - 1 / 6).max() < 0.04
    assert len(np.unique(parts["symbols"], axis=0)) == 3000
    for _ in range(2):
        step = batch.step(step.action_mask.argmax(axis=1))
    assert step.action_mask.any(axis=1).all()


@pytest.mark.parametrize(
    ("objectives", "cause"),
    [
        ([13, 16, 19, 0], "leave Pacman no start"),
        ([1, 1, 2, 3], "four different"),
        ([1, 2, 3, 24], "0 to 23"),
        ("1", "four"),
    ],
)
def test_bad_objectives_are_refused(objectives, cause):
    with pytest.raises(FantomesError, match=cause):
        make_env("ludicitude").reset(options={"objectives": objectives})


@pytest.mark.parametrize(
    ("position", "cause"),
    [
        ("pawns=0,20,3", "open is required"),
        (f"pawn=0,20,3 {FAR}", "did you mean 'pawns'"),
        (f"pawns=0,20 {FAR}", "pawns takes 3"),
        (f"pawns=3,20,3 {FAR}", "ghost is on Pacman's card"),
        (f"pawns=2,4,3 {FAR}", "Pacman has no move"),
        (f"pawns=0,20,3 {FAR} key=green", "need teleport"),
        (f"pawns=0,20,3 {FAR} round=30", "0 to 29"),
        (f"pawns=0,-,3 {FAR}", "on the board"),
        ("pawns=0,20,3 open=8,9 placed=1,2", "placed his dice"),
        (f"pawns=0,20,3 {FAR} faces=Tg", "each of these once"),
    ],
)
def test_malformed_position_is_refused(position, cause):
    with pytest.raises(FantomesError, match=cause):
        at(position)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("links: [[12, 0]]", "disconnected.*inner"),
        ("links: [[12, 0], [14, 24]]", "unknown card 24"),
        ("links: [[12, 0], [14, 21], [13, 1]]", "13-1 has no black card"),
        ("links: [[12, 0], [14, 21], [12, 16]]", "stays on one track"),
        ("black: [12, 14]\nlinks: [[12, 0], [14, 21]]", "four different black"),
        ("link: [[12, 0], [14, 21]]", "did you mean 'links'"),
        ("format_version: 2\nrings: 3", "format 2 is newer"),
    ],
)
def test_bad_board_file_is_refused(tmp_path, text, cause):
    (tmp_path / "board.yaml").write_text(text)
    with pytest.raises(FantomesError, match=f"board.yaml.*{cause}"):
        make_env("ludicitude", board=tmp_path / "board.yaml")


def test_board_file_changes_the_moves(tmp_path):
    (tmp_path / "board.yaml").write_text("links: [[12, 3], [14, 20]]")
    assert legal(at(f"phase=ghost_0 pawns=3,20,6 {FAR}", board=str(tmp_path / "board.yaml"))) == [2, 4, 12]
