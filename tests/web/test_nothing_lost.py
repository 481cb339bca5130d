"""Nothing is lost or changed behind the player's back, in Chromium."""

import shutil
from pathlib import Path

import pytest
from browsing import DESKTOP, ESCAPE, ON_THE_EXIT, OPENING, place, settle, start, wait_for_moves
from playwright.sync_api import expect

from fantomes import make_game
from fantomes.replay import Replay, dumps
from fantomes_training import shipped

REAL_ROOT, CHECKPOINTS = shipped.ROOT, shipped.checkpoints()
SAMPLES = Path(__file__).parents[1] / "samples"


def test_leafing_through_a_long_replay_drops_no_game(visit, tmp_path):
    games = [Replay(make_game("geister"), OPENING, [], [f"agent {number}", "b"]) for number in range(1, 35)]
    (tmp_path / "games.json").write_text(dumps(games))
    page = visit("geister", DESKTOP, replay=tmp_path / "games.json")
    page.click("#new-game")
    start(page, "Move first")
    page.click("[data-key=ready]")
    wait_for_moves(page, 2)
    tab = page.context.new_page()
    tab.goto(page.url.partition("#")[0])
    for number in range(2, 35):
        tab.fill("#game-number", str(number))
        tab.keyboard.press("Enter")
        expect(tab.locator(".who").last).to_have_text(f"Player 1 agent {number}")
    page.reload()
    wait_for_moves(page, 2)


def test_new_game_asks_before_it_leaves_a_game_and_the_menu_leads_back(visit):
    page = visit("geister", DESKTOP)
    start(page, "Move first")
    page.click("[data-key=ready]")
    page.click("#new-game")  # a question that nobody answers is declined
    settle(page)
    assert page.is_visible("#table")
    page.once("dialog", lambda question: question.accept())
    page.click("#new-game")
    page.get_by_role("link", name="Your game").click()
    expect(page.locator("#table")).to_be_visible()
    wait_for_moves(page, 2)


def test_the_last_games_agent_does_not_follow_the_player_into_a_variant_that_it_does_not_fit(visit, monkeypatch):
    monkeypatch.setattr(shipped, "ROOT", REAL_ROOT)
    page = visit("ludicitude", DESKTOP)
    page.on("dialog", lambda question: question.accept())
    start(page, "Both ghosts")
    page.click("#new-game")
    expect(page.locator("[name=Pacman]")).to_have_value("pacman")
    page.select_option("[name=Board]", "Cross")
    expect(page.locator("[name=Pacman]")).to_have_value("pacman-cross")
    page.select_option("[name=Pacman]", "heuristic")
    page.click("#start")
    page.click("#new-game")
    expect(page.locator("#start")).to_be_enabled()
    page.select_option("[name=Board]", "Pinwheel")
    settle(page)
    expect(page.locator("[name=Pacman]")).to_have_value("heuristic")  # it was chosen, and it fits


def test_nor_does_it_follow_if_the_variant_changes_before_the_server_has_listed_the_agents(visit, monkeypatch):
    monkeypatch.setattr(shipped, "ROOT", REAL_ROOT)
    page, held = visit("ludicitude", DESKTOP), []
    page.on("dialog", lambda question: question.accept())
    start(page, "Both ghosts")
    expect(page.locator("#board")).to_be_visible()
    page.route("**/api/agents", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/agents"):
        page.click("#new-game")
    page.select_option("[name=Board]", "Cross")
    expect(page.locator("[name=Pacman]")).to_have_value("pacman-cross", timeout=10_000)
    held[0].continue_()


def test_review_and_play_on_find_the_run_that_played_and_name_a_stand_in(visit, tmp_path):
    other, own = (str(shutil.copytree(CHECKPOINTS["geister"], tmp_path / name)) for name in ("other", "own"))
    replay = Replay(make_game("geister"), ON_THE_EXIT, [ESCAPE], [f"{own}/", "heuristic"])
    (tmp_path / "games.json").write_text(dumps([replay]))
    page = visit("geister", DESKTOP, agents=[other, own], replay=tmp_path / "games.json")
    page.click("#show-review")
    expect(page.locator(".reading")).to_contain_text(own)
    expect(page.locator(".reading")).not_to_contain_text("standing in")
    expect(page.locator("#review")).to_contain_text(f"according to {other}, standing in for heuristic")
    expect(page.locator(".place:has(.near) .belief.stand-in")).to_have_count(2)
    expect(page.locator(".place:has(.far) .belief:not(.stand-in)")).to_have_count(2)
    page.click("#last")
    expect(page.locator("#headline")).to_have_text("Player 1 wins")
    settle(page)
    assert page.locator(".belief").count() == 0
    page.click("#first")
    page.select_option("#viewer", "Player 2 only")
    expect(page.locator(".squares .unknown")).to_have_count(2)
    page.click("#play-on")
    expect(page.locator("#play-on-seats [name='Player 1']")).to_have_value(own)
    expect(page.locator("#play-on-seats [name='Player 2']")).to_have_value("")  # the side that was being viewed


def test_an_error_stays_while_the_game_goes_on_until_it_is_closed(visit):
    page = visit("geister", DESKTOP, expected_error="net::ERR", position=OPENING)
    start(page, "Move first")
    page.route("**/insight*", lambda route: route.abort(), times=1)
    page.click("#show-insight")
    expect(page.locator("#notice")).to_contain_text("does not answer")
    place(page, 7).click()
    place(page, 13).click()
    wait_for_moves(page, 2)
    assert page.is_visible("#notice")
    page.get_by_role("button", name="Close this message").click()
    expect(page.locator("#notice")).to_be_hidden()


@pytest.mark.parametrize("slow", ["games", "hint"])
def test_a_slow_answer_has_a_sign(visit, slow):
    page, held = visit("geister", DESKTOP), []
    page.route(f"**/{slow}", lambda route: held.append(route))
    with page.expect_request(f"**/{slow}"):
        start(page, "Move first")
        if slow == "hint":
            page.click("#hint")
    sign = page.get_by_role("status").filter(has_text="…")
    expect(sign).to_be_in_viewport(ratio=1)
    held[0].continue_()
    expect(sign).to_have_count(0)


def write_games(path, count):
    path.write_text(dumps([Replay(make_game("geister"), OPENING, [], [f"agent {n + 1}", "b"]) for n in range(count)]))
    return path


def test_your_game_outlasts_a_puzzle_a_replay_and_a_reload_and_the_menu_lists_the_others(visit, tmp_path):
    page = visit("geister", DESKTOP, replay=write_games(tmp_path / "games.json", 1))
    page.on("dialog", lambda question: question.accept())
    page.click("#new-game")
    start(page, "Move first")
    page.click("[data-key=ready]")
    wait_for_moves(page, 2)
    for detour in ("Puzzle 1,", "Open games.json"):
        page.click("#new-game")
        page.get_by_role("button", name=detour).click()
        wait_for_moves(page, 0)
    page.click("#new-game")
    page.reload()
    page.get_by_role("link", name="Your game").click()
    wait_for_moves(page, 2)
    page.click("#new-game")
    expect(page.locator("#unfinished a")).to_have_count(2)
    page.get_by_role("link", name="Puzzle 1").click()
    expect(page.locator("#facts")).to_contain_text("Puzzle1 of")


def test_the_game_field_takes_quick_presses_and_adds_nothing_to_the_history(visit, tmp_path):
    page = visit("geister", DESKTOP, replay=write_games(tmp_path / "games.json", 9))
    expect(page.locator("#game-count")).to_have_text("of 9")
    entries = page.evaluate("history.length")
    page.fill("#game-number", "2")
    page.keyboard.press("Enter")
    expect(page.locator(".who").last).to_have_text("Player 1 agent 2")
    assert page.evaluate("history.length") == entries
    page.hover("#game-number")
    box = page.locator("#game-number").bounding_box()
    for _ in range(5):
        page.mouse.click(box["x"] + box["width"] - 16, box["y"] + box["height"] / 2 - 4)  # its arrow up
    expect(page.locator(".who").last).to_have_text("Player 1 agent 7")


def test_the_menu_keeps_a_replays_own_board_after_play_on(visit, tmp_path):
    game = make_game("ludicitude", board=SAMPLES / "board-v1.yaml")
    (tmp_path / "games.json").write_text(dumps([Replay(game, "pawns=6,21,3 open=1,10,22 placed=15", [], ["a", "b"])]))
    page = visit("ludicitude", DESKTOP, replay=tmp_path / "games.json")
    page.on("dialog", lambda question: question.accept())
    page.click("#play-on")
    page.click("#play-on-start")
    expect(page.locator("#headline")).to_have_text("Your turn, Pacman")
    page.click("#new-game")
    expect(page.locator("[name=Board]")).to_have_value("That of the replay")
    start(page, "Both ghosts")
    expect(page.locator(".link-line")).to_have_count(len(game.board.links))
    expect(page.locator("#headline")).to_have_text("Ghost 1's turn")
