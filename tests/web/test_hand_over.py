"""Two people at one screen never see each other's secrets, in Chromium."""

import random

import pytest
from browsing import DESKTOP, ON_THE_EXIT, OPENING, PHONE, place, settle, start, take_screen, wait_for_moves
from playwright.sync_api import expect

# Notes each colour that enters the document before `window.taker` names its owner. A curtain ends a taker's turn.
WATCHMAN = """new MutationObserver(() => {
    const owners = document.body.innerHTML.match(/(?<=(blue|red) ghost of )Player ./g) ?? [];
    if (!document.querySelector("#table:not([hidden]) #show-review:not([hidden])"))
        for (const owner of owners) if (owner !== window.taker) console.error(`a colour of ${owner} is in the page`);
    if (window.wasShown && !owners.length) window.taker = null;
    window.wasShown = owners.length > 0;
}).observe(document, { subtree: true, childList: true, attributes: true });"""
KEYS = ["Enter", "Enter", "Space", "Tab", "Shift+Tab", "ArrowRight", "ArrowUp", "ArrowLeft", "Escape", *"hc,."]


def assert_covered(page, name):
    expect(page.locator("#curtain-title")).to_have_text(f"Pass the screen to {name}")
    settle(page)
    assert page.is_visible("#curtain") and page.locator("#table .piece").count() == 0


@pytest.mark.parametrize(
    ("game", "line_up", "choices", "name"),
    [
        ("geister", "Two people", {}, "Player 1"),
        ("ludicitude", "Two or three people", {"Objectives": "Secret"}, "Ghost 1"),
    ],
)
def test_a_game_begins_covered(visit, game, line_up, choices, name):
    page = visit(game, DESKTOP)
    start(page, line_up, choices)
    assert_covered(page, name)


def test_a_game_from_a_position_begins_covered_and_so_do_those_that_follow_from_it(visit):
    page = visit("geister", DESKTOP, position=ON_THE_EXIT)
    start(page, "Two people")
    assert_covered(page, "Player 1")
    take_screen(page)
    page.get_by_role("button", name="Leave by a6").click()
    page.click("#again")
    assert_covered(page, "Player 1")
    page.go_back()
    page.click("#first")
    page.click("#play-on")
    page.select_option("#play-on-seats [name='Player 2']", "A person")
    page.click("#play-on-start")
    assert_covered(page, "Player 1")


def test_no_tap_at_any_place_or_time_lifts_the_curtain_and_a_finger_that_slides_does(visit):
    page = visit("geister", PHONE, position=OPENING)
    start(page, "Two people")
    take_screen(page)
    place(page, 7).tap()
    place(page, 13).tap()
    expect(page.locator("#curtain-note")).to_have_text("Player 1 b2 to b3.")
    expect(page.locator("#shield")).to_be_hidden()
    box = page.locator("#uncover").bounding_box()
    across, y = range(int(box["x"]) + 26, int(box["x"] + box["width"]), 14), box["y"] + box["height"] / 2
    for x in across:
        page.touchscreen.tap(x, y)
        page.mouse.click(x, y)
    assert_covered(page, "Player 2")
    finger = page.context.new_cdp_session(page)
    for kind, points in [("Start", across[:1]), *(("Move", [x]) for x in across), ("End", [])]:
        touches = [{"x": x, "y": y} for x in points]
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    expect(page.locator("#headline")).to_have_text("Player 2's turn")


def test_a_reload_and_a_second_tab_are_covered_and_lose_no_set_up(visit):
    page = visit("geister", DESKTOP)
    start(page, "Two people")
    take_screen(page)
    place(page, 7).click()
    draft = page.inner_html(".squares")
    page.reload()
    assert_covered(page, "Player 1")
    take_screen(page)
    assert page.inner_html(".squares") == draft
    tab = page.context.new_page()
    tab.goto(page.url)
    assert_covered(tab, "Player 1")


def test_a_player_covers_the_screen_again_even_with_a_reply_on_its_way_or_by_leaving_the_tab(visit):
    page, held = visit("geister", DESKTOP), []
    start(page, "Two people")
    take_screen(page)
    page.click("[data-key=ready]")
    take_screen(page, "Player 2")
    page.route("**/*at=0", lambda route: held.append(route))
    with page.expect_request("**/*at=0"):
        page.click("#first")
    page.get_by_role("button", name="Cover the screen").click()
    held[0].continue_()
    assert_covered(page, "Player 2")
    take_screen(page)
    page.evaluate("""Object.defineProperty(document, "hidden", { value: true })
        .dispatchEvent(new Event("visibilitychange"))""")
    assert_covered(page, "Player 2")


@pytest.mark.parametrize(
    ("game", "deal", "line_up", "choices", "control"),
    [
        ("ludicitude", "phase=ghost_0 pawns=2,4,16 open=1,5,10,22", "Two or three people", {}, "#board [data-key='3']"),
        ("geister", None, "Two people", {"Colours": "Face up"}, "[data-key=ready]"),
    ],
)
def test_a_key_that_is_pressed_twice_makes_one_move(visit, game, deal, line_up, choices, control):
    page = visit(game, DESKTOP, deal=deal)
    start(page, line_up, choices)
    page.press(control, "Enter")
    wait_for_moves(page, 1)
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    settle(page)
    assert page.locator("#log li").count() == 1


def test_under_random_clicks_keys_and_reloads_only_its_owner_brings_a_colour_into_the_page(visit):
    page, rng, takers = visit("geister", PHONE | {"has_touch": False}, expected_error="409"), random.Random(0), []
    page.add_init_script(f"addEventListener('DOMContentLoaded', () => {{ {WATCHMAN} }})")
    page.reload()
    start(page, "Two people")
    while len(takers) < 12 or len(set(takers)) < 2:
        for _ in range(6):
            luck = rng.random()
            if luck < 0.05:
                page.reload()
            elif luck < 0.5:
                page.keyboard.press(rng.choice(KEYS))
            else:
                page.mouse.click(rng.uniform(0, 360), rng.uniform(60, 740), click_count=rng.choice([1, 2]))
        page.keyboard.press("Escape")  # the rules may be open
        settle(page)
        expect(page.locator("#curtain.waiting:visible")).to_have_count(0)
        if page.is_visible("#curtain"):
            takers.append(page.text_content("#curtain-title").removeprefix("Pass the screen to "))
            page.evaluate("(name) => (window.taker = name)", takers[-1])
            page.press("#uncover", "End")
            expect(page.locator("#table")).to_be_visible()
        for control in ("#resume", ".squares [tabindex='0']", "[data-key=shuffle]", "[data-key=ready], .target"):
            page.locator(control).evaluate_all(
                "(all, luck) => all[Math.floor(luck * all.length)]?.click()", rng.random()
            )


def test_the_screen_is_covered_before_the_server_answers_a_move_and_stays_so_if_the_answer_is_lost(visit):
    page, held = visit("geister", DESKTOP, expected_error="net::ERR", position=OPENING), []
    start(page, "Two people")
    take_screen(page)
    page.route("**/move", lambda route: held.append(route))
    place(page, 7).click()
    with page.expect_request("**/move"):
        place(page, 13).click()
    assert page.locator("#table .piece").count() == 0
    assert not page.is_visible("#uncover")
    held[0].fetch()  # the server makes the move
    held[0].abort()
    expect(page.locator("#notice")).to_contain_text("does not answer")
    assert page.locator("#table .piece").count() == 0
    page.click("#retry")
    assert_covered(page, "Player 2")


def test_the_screen_is_covered_while_a_partner_thinks_but_not_between_one_sides_decisions(visit):
    position = "pawns=9,20,3 key=green open=13,15,17,22"
    page, held = visit("ludicitude", DESKTOP, rules={"teleport": True, "view_radius": 2}, position=position), []
    start(page, "Two or three people", {"Ghost 2": "random"})
    take_screen(page, "Pacman")
    place(page, 2).click()
    page.get_by_role("button", name="Stay here").click()
    take_screen(page, "Ghost 1")
    page.route("**/advance", lambda route: held.append(route))
    with page.expect_response("**/move"):
        place(page, 10).click()
    settle(page)
    assert page.locator("#table .piece").count() == 0
    assert_covered(page, "Pacman")


def test_a_tab_that_is_returned_to_names_the_player_whose_turn_it_now_is(visit):
    page = visit("geister", DESKTOP)
    start(page, "Two people")
    assert_covered(page, "Player 1")
    tab = page.context.new_page()
    tab.goto(page.url)
    take_screen(tab)
    tab.click("[data-key=ready]")
    assert_covered(tab, "Player 2")
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # a headless tab is never hidden
    assert_covered(page, "Player 2")
