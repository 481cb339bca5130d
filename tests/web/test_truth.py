"""What the page says is true, and what matters is in view, in Chromium."""

import secrets

import pytest
from browsing import DESKTOP, ON_THE_EXIT, SMALL_PHONE, place, start
from playwright.sync_api import expect

from fantomes import make_game
from fantomes.geister.endgames import Endgame
from fantomes.replay import Replay, dumps
from fantomes_training import shipped
from fantomes_training.games.geister.tells import Tells

REAL_ROOT = shipped.ROOT
PACMAN_WINS = "pawns=6,21,3 open=1,10,22 placed=15"  # by card 1. On card 5 he loses


def open_replay(visit, tmp_path, replay, screen=DESKTOP):
    (tmp_path / "game.json").write_text(dumps([replay]))
    return visit(replay.game.name, screen, replay=tmp_path / "game.json")


def seats_to_play_on(page):
    page.click("#play-on")
    expect(page.locator("#play-on-dialog")).to_be_visible()
    return page.locator("#play-on-seats select").evaluate_all("all => all.map((each) => each.value)")


def test_the_adaptive_player_says_why_it_has_learned_nothing_and_which_ghosts_it_counts(visit, monkeypatch):
    monkeypatch.setattr(shipped, "ROOT", REAL_ROOT)
    page = visit("geister", SMALL_PHONE, agents=[], position=ON_THE_EXIT)
    start(page, "Move first")
    page.get_by_role("button", name="Leave by a6").tap()
    expect(page.locator("#lesson")).to_contain_text("nothing yet, as it has found out the colours of too few")
    expect(page.locator("#again")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.getElementById('again').getBoundingClientRect().bottom") < 500  # above the stepper

    def see_seven_reds_approach(tells, sights, last, rewards, who):
        tells.tallies[who, 0, 0] = 7

    monkeypatch.setattr(Tells, "learn", see_seven_reds_approach)
    page.tap("#again")
    page.get_by_role("button", name="Leave by a6").tap()
    expect(page.locator("#lesson")).to_contain_text("red 10 times in 10, counting only those whose colours it has")


def test_a_saved_game_with_a_person_on_one_ghost_reopens_with_everyone_in_their_seats(visit, tmp_path):
    replay = Replay(make_game("ludicitude"), PACMAN_WINS, [1], ["heuristic and person", "random"])
    page = open_replay(visit, tmp_path, replay)
    expect(page.locator("#legend .who")).to_have_text(["Ghost 1 heuristic", "Ghost 2 person", "Pacman random"])
    assert seats_to_play_on(page) == ["heuristic", "", "random"]


def test_trying_a_move_again_keeps_the_persons_partner(visit):
    page = visit("ludicitude", DESKTOP, position="phase=ghost_0 pawns=3,21,2 open=1,10,22 placed=15")
    start(page, "One ghost", {"Ghost 2": "heuristic"})
    place(page, 4).click()  # and not onto Pacman
    page.click("#show-insight")
    page.get_by_role("button", name="Ghost 1 threw away the win").click()
    expect(page.locator("#play-on")).to_have_text("Try this move again")
    assert seats_to_play_on(page) == ["", "heuristic", "perfect"]


def test_a_forfeit_is_called_a_forfeit_and_on_a_phone_its_link_shows_the_board(visit, tmp_path):
    page = open_replay(visit, tmp_path, Replay(make_game("ludicitude"), PACMAN_WINS, [20], ["a", "b"]), SMALL_PHONE)
    page.tap("#show-review")
    expect(page.locator("#review .link")).to_contain_text("Pacman threw away the win by forfeiting with an illegal")
    page.locator("#history").scroll_into_view_if_needed()
    page.tap("#review .link")
    expect(page.locator("#headline")).to_have_text("The ghosts win")
    expect(page.locator("#board")).to_be_in_viewport(ratio=0.99)


def test_in_a_puzzle_that_can_be_won_now_the_hint_wins_it(visit, monkeypatch):
    monkeypatch.setattr(Endgame, "deal", lambda endgame, rng: "...b.B/...R.R/....../.....r/....../...... 0")
    monkeypatch.setattr(secrets, "randbits", lambda bits: 0)  # with this seed the equilibrium would put the win off
    page = visit("geister", DESKTOP)
    page.get_by_role("button", name="Puzzle 8,").click()
    expect(page.locator("#prompt")).to_contain_text("You can win now")
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("Hint from")
    assert "leave by f6" in page.text_content("#prompt")


@pytest.mark.parametrize("game", ["geister", "ludicitude"])
def test_on_a_small_phone_the_rules_open_on_how_to_win_and_show_that_they_go_on(visit, game):
    page = visit(game, SMALL_PHONE)
    expect(page.locator("#start")).to_be_enabled()
    page.tap("#show-rules")
    expect(page.locator("#rules strong:visible", has_text="win").last).to_be_in_viewport(ratio=1)
    while page.is_visible("#more-rules"):
        page.evaluate("document.getElementById('more-rules').click(), new Promise(requestAnimationFrame)")
    expect(page.locator("#rules kbd").last).to_be_in_viewport(ratio=1)
