"""Replays, reviews, puzzles and the command line's rules, in Chromium."""

from pathlib import Path

from browsing import DESKTOP, HOSTILE, PHONE, assert_fits, place, start, wait_for_moves
from playwright.sync_api import expect

from fantomes import make_game
from fantomes.agents import RandomAgent
from fantomes.geister.endgames import Endgame, shipped_endgames
from fantomes.geister.position import name_move
from fantomes.replay import MAX_BYTES

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE = SAMPLES / "replay-v1.json"
DROP = """([name, text, size]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text, new ArrayBuffer(size)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_a_picked_replay_is_stepped_through_from_either_side_and_played_on(visit):
    page = visit("ludicitude", DESKTOP)
    with page.expect_file_chooser() as chooser:
        page.click("#open-replay")
    chooser.value.set_files(SAMPLE)
    expect(page.locator("#headline")).to_have_text("The start")
    stepper = page.locator("#next").bounding_box()
    page.click("#last")
    page.click("#show-review")
    expect(page.locator("#review")).to_contain_text("No trained agent")
    assert page.locator("#next").bounding_box() == stepper
    page.locator("#log button").nth(3).click()
    expect(page.locator(".squares .blue")).to_have_count(8)
    page.select_option("#viewer", "Player 2 only")
    expect(page.locator(".squares .unknown")).to_have_count(8)
    page.reload()
    expect(page.locator("#headline")).to_have_text("Move 4 of 57")
    expect(page.locator(".tray").last).to_contain_text("Player 2 random")
    page.click("#play-on")
    page.select_option("#play-on-seats [name='Player 1']", "heuristic")
    page.click("#play-on-start")
    expect(page.locator("#headline")).to_have_text("Your turn, Player 2")
    wait_for_moves(page, 5)
    expect(page.locator(".squares .unknown")).to_have_count(8)


def test_a_dropped_file_opens_or_says_why_not_and_its_text_stays_text(visit):
    page = visit("geister", PHONE, expected_error="422", replay=SAMPLE)
    expect(page.locator("#game-count")).to_have_text("of 2")  # the command line's replay opens by itself
    page.evaluate(DROP, [HOSTILE, "<b>", 0])
    expect(page.locator("#notice")).to_contain_text(f"{HOSTILE}: not a replay")
    page.evaluate(DROP, ["huge.json", "", MAX_BYTES + 1])
    expect(page.locator("#notice")).to_contain_text("huge.json: larger than a replay's limit of 32 MiB")
    mine = SAMPLE.read_text().replace("clumsy", HOSTILE.replace('"', '\\"')).replace("heuristic", "newcomer")
    page.evaluate(DROP, ["mine.json", mine, 0])
    expect(page.locator("main")).to_contain_text("newcomer")  # drawing it resets the game's number
    expect(page.locator("#notice")).to_be_hidden()
    page.fill("#game-number", "2")
    page.keyboard.press("Enter")
    expect(page.locator("#legend .who")).to_have_text(f"Player 1 {HOSTILE}")
    assert page.locator("#legend .who").evaluate("name => name.scrollWidth <= name.clientWidth")
    assert page.locator("main img, main b").count() == 0
    assert_fits(page)


def test_a_review_has_the_agents_value_and_beliefs_at_each_move(visit):
    page = visit("geister", DESKTOP, position=".b...B/....../....../r...../R...../.b...r 0")
    start(page, "Move first")
    expect(page.locator("#show-review")).to_be_hidden()
    place(page, 6).click()
    place(page, 12).click()
    wait_for_moves(page, 2)
    page.get_by_role("button", name="Leave by f6").click()
    page.click("#show-review")
    page.click("#previous")
    expect(page.locator(".reading")).to_have_text(f"Player 2: {HOSTILE}\N{MINUS SIGN}0.25")
    page.click("#previous")
    page.click("#play-on")  # the agent is to move, and the person keeps their own side
    expect(page.locator("#play-on-seats [name='Player 1']")).to_have_value("")
    page.keyboard.press("Escape")
    page.click("#chart", position={"x": 5, "y": 50})
    expect(page.locator("#headline")).to_have_text("The start")
    expect(place(page, 6).locator(".belief")).to_have_text("90%")


def test_a_review_marks_the_move_that_threw_a_win_away_and_shows_the_solvers(visit):
    page = visit("ludicitude", DESKTOP, position="pawns=6,21,3 open=1,10,22 placed=15")
    start(page, "Pacman")
    place(page, 5).click()
    page.click("#show-review")
    expect(page.locator("#chart circle")).to_have_count(1)
    expect(page.locator("#log li").first).to_have_text("Pacman to blue triangle ??")
    page.get_by_role("button", name="Pacman threw away the win").click()
    expect(place(page, 1).locator(".hint-tag")).to_have_text("Solver")
    expect(page.locator(".reading")).to_have_text("the solver+1.00")
    page.get_by_role("button", name="Try this move again").click()
    page.click("#play-on-start")
    expect(page.locator("#headline")).to_have_text("Your turn, Pacman")
    wait_for_moves(page, 0)


def test_a_users_board_is_played_from_a_position(visit):
    rules = {"board": SAMPLES / "board-v1.yaml", "max_rounds": 45}
    agent = RandomAgent()
    agent.game = make_game("ludicitude", **rules)
    page = visit(None, DESKTOP, agents=[agent], rules=rules, position="pawns=6,21,3 open=1,10,22 placed=15")
    expect(page.locator("[name=Board]")).to_have_value("Yours")
    page.select_option("[name='Ghost 1']", "RandomAgent")
    page.select_option("[name=Board]", "Cross")
    page.get_by_role("button", name="Use the rules that RandomAgent knows").click()
    expect(page.locator("#its-rules")).to_be_hidden()
    start(page, "Pacman")
    expect(page.locator("#facts")).to_contain_text("Rounds left45")
    inks = page.locator(".link-line").evaluate_all("all => all.map((each) => getComputedStyle(each).stroke)")
    assert len(set(inks)) == len(inks) == 3
    place(page, 12).click()  # only this board links it to card 3
    expect(page.locator("#log li").first).to_have_text("Pacman to black triangle")


def test_a_puzzle_is_played_and_then_shows_the_equilibriums_mix(visit, monkeypatch):
    endgame = shipped_endgames()[4]
    monkeypatch.setattr(Endgame, "deal", lambda endgame, rng: endgame.position)
    page = visit("geister", PHONE)
    page.get_by_role("button", name="Puzzle 5,").tap()
    expect(page.locator(".squares .unknown")).to_have_count(2)
    my_turn_or_over = page.locator("#hint[aria-disabled=false]:visible, #again:visible")
    while my_turn_or_over.get_attribute("id") == "hint":
        expect(page.locator("#review")).to_be_hidden()
        count = page.locator("#log li").count()
        page.locator(".place[tabindex='0']").first.tap()
        page.locator(".target").first.tap()
        expect(page.locator("#log li")).not_to_have_count(count)
    action, share = max(endgame.solve().mix(endgame.position).items(), key=lambda pair: pair[1])
    first = page.locator(".mix", has_text="With blue on e6, as you had").locator(".share").first
    expect(first).to_have_text(f"{name_move(action, 0)}{share:.0%}")
    expect(page.get_by_text("The bluff is")).to_be_in_viewport(ratio=1)
    assert_fits(page)
    page.tap("#again")
    expect(page.locator("#facts")).to_contain_text("Puzzle5 of")
    expect(page.locator(".squares .unknown")).to_have_count(2)
