"""Whole games on the page of `fantomes play`, in Chromium."""

from browsing import DESKTOP, HOSTILE, PHONE, assert_fits, place, start, wait_for_moves
from playwright.sync_api import expect

from fantomes.replay import read_replays
from fantomes_training.reports.page import write_report


def test_a_whole_game_of_geister_by_mouse(visit, tmp_path):
    page = visit("geister", DESKTOP)
    start(page, "Move first")
    ready = page.locator("[data-key=ready]")
    place(page, 7).click()
    expect(ready).to_be_disabled()
    for square in (1, 2, 3, 4, 7, 8, 9, 10):
        if ("blue" in place(page, square).get_attribute("aria-label")) != (square > 4):
            place(page, square).click()
    ready.click()
    wait_for_moves(page, 2)
    page.click("#show-insight")
    expect(place(page, 1).locator(".belief")).to_have_text("90%")
    for count, (origin, target) in enumerate([(10, 16), (16, 17), (17, 23), (23, 29), (29, 35)]):
        place(page, origin).click()
        expect(place(page, target)).to_contain_class("target")
        place(page, target).click()
        wait_for_moves(page, 4 + 2 * count)
    expect(place(page, 35).locator(".belief")).to_have_text("10%")

    page.reload()
    wait_for_moves(page, 12)
    expect(page.locator(".squares .unknown")).to_have_count(8)
    expect(place(page, 30)).to_contain_class("last-to")
    expect(page.locator("#save")).to_be_hidden()
    expect(page.locator("#legend .who")).to_have_text(f"Player 2 {HOSTILE}")
    assert page.locator("main img, main b").count() == 0
    page.get_by_role("button", name="Leave by f6").click()
    expect(page.locator("#headline")).to_have_text("You win")
    expect(page.locator(".squares .far.blue")).to_have_count(4)

    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "replay.json")
    [replay] = read_replays(tmp_path / "replay.json")
    assert replay.game.status(replay.states()[-1]) == "won by player_0 (escape)"
    page.click("#previous")
    expect(page.locator("#headline")).to_have_text("Move 12 of 13")
    expect(place(page, 35).locator(".blue")).to_be_visible()
    page.click("#again")
    expect(ready).to_be_visible()


def test_a_whole_game_of_ludicitude_with_a_jump_by_touch_on_a_phone(visit):
    page = visit("ludicitude", PHONE, deal="phase=place_ghost_0 pawns=-,-,- open=1,3,5,22")
    start(page, "Two or three people", {"Dice to place": "3, teleport"})
    # Pacman starts on a yellow card, reaches another, jumps to a third, and walks over three objectives.
    steps = [8, 20, 13, "Yellow", 15, 11, 7, 21, 1, 8, 20, 3, 9, 21, 5]
    for count, step in enumerate(steps):
        wait_for_moves(page, count)
        assert_fits(page)
        (page.get_by_role("button", name=step, exact=True) if isinstance(step, str) else place(page, step)).tap()
    expect(page.locator("#headline")).to_have_text("Pacman wins")
    expect(page.locator("#log li").nth(5)).to_have_text("Pacman jumps to yellow square")
    expect(page.locator(".card .die")).to_have_count(3)


def test_the_solver_leads_to_the_move_that_threw_the_game_away(visit):
    page = visit("ludicitude", DESKTOP, deal="pawns=6,21,3 open=1,10,22 placed=15")
    start(page, "Pacman")
    page.click("#show-insight")
    expect(page.locator("#insight strong")).to_contain_text("Pacman wins with best play")
    place(page, 5).click()
    expect(page.locator("#headline")).to_have_text("You lose")
    page.get_by_role("button", name="Pacman threw away the win by moving to blue triangle").click()
    expect(page.locator("#headline")).to_have_text("Move 1 of 2")
    expect(page.locator("#insight strong")).to_have_text("The ghosts win with best play, this round.")


def test_one_ghost_beside_an_agent_plays_a_whole_game_by_hints(visit):
    page = visit("ludicitude", DESKTOP)
    choices = {"Pawns see": "2 links", "Draw after": "10 rounds", "Ghost 2": "heuristic", "Pacman": "heuristic"}
    start(page, "One ghost", choices)
    my_turn_or_over = page.locator("#hint[aria-disabled=false]:visible, #again:visible")
    while my_turn_or_over.get_attribute("id") == "hint":
        count = page.locator("#log li").count()
        page.keyboard.press("h")
        page.click(".card.hinted")
        expect(page.locator("#log li")).not_to_have_count(count)
    expect(page.locator("#log li").last).not_to_contain_text("forfeits")
    expect(page.locator("#log")).not_to_contain_text("out of sight")


def test_two_people_hand_the_screen_over_by_keyboard(visit):
    page = visit("geister", PHONE)
    start(page, "Two people")
    for name in ("Player 1", "Player 2", "Player 1"):
        if page.is_visible("#table"):
            page.press("[data-key=ready]", "Enter")
        expect(page.locator("#curtain-title")).to_have_text(f"Pass the screen to {name}")
        assert "blues" not in page.evaluate("JSON.stringify(sessionStorage)")
        expect(page.locator("#curtain-title")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("End")
        expect(page.locator("#board")).to_be_focused()
    for key in ("Tab", "ArrowRight", "Enter", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#curtain-note")).to_have_text("Player 1 c2 to c3.")


def test_two_agents_can_be_watched_paused_and_stepped_through(visit):
    page = visit("geister", PHONE)
    start(page, "Watch")
    expect(page.locator(".squares .blue")).to_have_count(8)
    assert_fits(page)
    page.tap("#pause")
    page.tap("#first")
    expect(page.locator("#headline")).to_have_text("The start")
    count = page.locator("#log li").count()
    page.keyboard.press(".")
    expect(page.locator(".squares .piece")).to_have_count(8)
    page.tap("#resume")
    expect(page.locator("#prompt")).to_have_text("Paused.")
    page.tap("#next")
    wait_for_moves(page, count + 1)
    page.tap("#show-rules")
    expect(page.get_by_text("Arrange four blue ghosts")).to_be_in_viewport()


def test_a_game_that_is_gone_leads_back_to_the_menu(visit):
    page = visit("geister", DESKTOP, expected_error="404")
    page.goto(f"{page.url}#0123")
    expect(page.locator("#notice")).to_contain_text("This game is gone")
    expect(page.locator("#start")).to_be_enabled()


def test_a_report_fits_a_phone(browser, tmp_path):
    runs = [tmp_path / ("a-long-name" * 9 + str(seed)) for seed in range(4)]
    for seed, run in enumerate(runs):
        run.mkdir()
        (run / "config.yaml").write_text(f"game: geister\ntotal_steps: {seed + 1}\ninit_from: {run}")
        (run / "metrics.csv").write_text("steps,eval/score\n10,0.5\n20000000,0.6\n")
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        page = context.new_page()
        page.goto(write_report(runs, tmp_path / "report").as_uri())
        assert page.evaluate("[...document.querySelectorAll('*')].filter(e => e.scrollWidth > 360).length") == 0
        assert page.locator("img").first.evaluate("picture => picture.naturalWidth") < 600
