"""Double clicks, reloads, hints, endings and small screens, in Chromium."""

import pytest
from browsing import DESKTOP, ON_THE_EXIT, OPENING, PHONE, SIDEWAYS, assert_fits, place, settle, start, wait_for_moves
from playwright.sync_api import expect

BY_THE_LAST_RED = "....b./....../....../.r..../.B..../.R.... 0"


def double_click(page, control, answered):
    """The second click comes 150 ms after the page has `answered` the first, by a clock that no load can slow."""
    control.hover()
    expect(page.locator("#shield")).to_be_hidden()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    page.mouse.down()
    page.mouse.up()
    expect(answered).to_be_visible()
    page.clock.run_for(150)
    page.mouse.down()
    page.mouse.up()
    page.clock.resume()
    settle(page)


def blues(page):
    expect(page.locator(".squares .near")).to_have_count(8)
    return page.locator(".place:has(.near.blue)").evaluate_all("all => all.map((each) => each.dataset.key).sort()")


def test_a_double_click_does_not_move_the_next_ghost(visit):
    page = visit("ludicitude", DESKTOP, deal="phase=ghost_0 pawns=2,4,16 open=1,5,10,22")
    start(page, "Two or three people")
    double_click(page, place(page, 3), page.get_by_text("Ghost 2's turn"))
    expect(page.locator("#log li")).to_have_count(1)
    place(page, 3).click()
    wait_for_moves(page, 2)


def test_a_double_click_does_not_skip_the_result(visit):
    page = visit("geister", DESKTOP, deal=ON_THE_EXIT)
    start(page, "Move first")
    leave = page.get_by_role("button", name="Leave by a6")
    expect(leave).to_be_visible()
    address = page.url
    page.evaluate("Object.assign(document.getElementById('again').style, {position: 'fixed', inset: 0})")
    double_click(page, leave, page.get_by_role("heading", name="You win"))
    assert page.evaluate("location.href") == address


def test_a_reload_keeps_a_set_up_and_the_beliefs_switch(visit):
    page = visit("geister", DESKTOP)
    start(page, "Move first")
    place(page, 7).click()
    page.click("#show-insight")
    unfinished = blues(page)
    page.reload()
    assert blues(page) == unfinished
    expect(page.locator("#insight")).to_contain_text("Beliefs appear")


def test_a_reload_keeps_the_pause_and_the_menu_opens_on_the_game_that_was_played(visit):
    page = visit("geister", DESKTOP)
    page.add_init_script("localStorage.pace = 1500")
    page.reload()
    page.check("[value=ludicitude]")
    expect(page.locator("#start")).to_be_enabled()
    start(page, "Watch", {"Board": "Cross"})
    page.click("#pause")
    page.reload()
    expect(page.locator("#table")).to_be_visible()
    assert page.get_attribute("#pause", "aria-pressed") == "true"
    page.click("#new-game")
    expect(page.locator("[value=ludicitude]")).to_be_checked()
    expect(page.locator("[name=Board]")).to_have_value("Cross")


def test_one_click_on_the_hinted_square_plays_the_hint_which_outlasts_the_beliefs_switch(visit):
    page = visit("geister", DESKTOP, deal=OPENING)
    start(page, "Move first")
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("Hint from")
    hint = page.text_content("#prompt")
    origin, _, target = hint.rstrip(".").split()[-3:]
    page.click("#show-insight")
    expect(page.locator(".belief")).to_have_count(8)
    assert (page.text_content("#prompt"), page.locator(".hinted").count()) == (hint, 1)
    page.click(f"#board [aria-label^={target}]")
    expect(page.locator("#log li").first).to_have_text(f"Player 1 {origin} to {target}")


def test_a_hint_changes_a_set_up_only_when_asked_to(visit):
    page = visit("geister", DESKTOP)
    start(page, "Move first")
    place(page, 7).click()
    own = blues(page)
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("Hint from")
    assert blues(page) == own
    page.get_by_role("button", name="Use these blues").click()
    expect(page.locator(".hinted .blue")).to_have_count(4)


def test_the_exit_arrow_wins_and_is_unlike_the_enemys(visit):
    page = visit("geister", PHONE, deal=ON_THE_EXIT)
    start(page, "Move first")
    expect(page.locator("#prompt")).to_contain_text("press the arrow beside a6")
    fills = page.locator(".exit").evaluate_all("all => all.map((each) => getComputedStyle(each).fill)")
    assert len(set(fills)) == 3  # open, one's own, the enemy's
    page.get_by_role("button", name="Exit of Player 1 at a6").tap()
    expect(page.locator("#headline")).to_have_text("You win")
    assert page.locator(".lost").last.get_attribute("aria-label") == "lost 3 blue, 3 red"  # not the one that escaped
    expect(page.locator(".tray").last).to_contain_text("Escaped")


def test_a_player_who_takes_the_fourth_red_is_told_so(visit):
    page = visit("geister", DESKTOP, deal=BY_THE_LAST_RED)
    start(page, "Move first")
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("Hint from")
    expect(page.locator("#prompt")).to_contain_text("capturing one more red loses")
    place(page, 7).click()
    place(page, 13).click()
    expect(page.locator("#prompt")).to_contain_text("You captured the fourth red ghost")


@pytest.mark.parametrize(("game", "line_up"), [("geister", "Move first"), ("ludicitude", "Both ghosts")])
def test_a_phone_on_its_side_shows_the_whole_board_and_whose_turn_it_is(visit, game, line_up):
    page = visit(game, SIDEWAYS)
    start(page, line_up)
    for part in ("#board", "#status", "#hint"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert_fits(page)
    if game == "ludicitude":
        assert page.locator(".card .name").first.evaluate("name => parseFloat(getComputedStyle(name).fontSize)") >= 12
        expect(page.locator("#legend")).to_contain_text("Kblack")
    for width, height in [(320, 568), (568, 320)]:
        page.set_viewport_size({"width": width, "height": height})
        assert_fits(page)


def test_nobody_is_thinking_once_the_server_has_stopped(visit):
    page = visit("geister", DESKTOP, expected_error="net::ERR")
    start(page, "Watch")
    expect(page.locator("#prompt")).to_contain_text("thinking")
    page.stop_server()
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    expect(page.locator("#prompt")).to_contain_text("held up")
