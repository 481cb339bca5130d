"""What the browser tests share: screens, an opponent, and ways to work the page."""

import numpy as np
from playwright.sync_api import expect

from fantomes.geister.observation import LAYOUT
from fantomes.geister.rules import FIRST_SET_UP

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
SMALL_PHONE = PHONE | {"viewport": {"width": 320, "height": 568}}
SIDEWAYS = PHONE | {"viewport": {"width": 740, "height": 360}}
HOSTILE = '<img src=x onerror="document.title=1"><b>=1+1' + "_long" * 20
ON_THE_EXIT = "B..rb./....../....../....../....../.R.... 0"  # Player 1 has lost three of each colour
ESCAPE = 138  # by a6
OPENING = ".rbrb./.brbr./....../....../.RBRB./.BRBR. 0"


class Shuffler:
    """Puts its blues in the back row, then moves one ghost to and fro. It takes your back row for blue."""

    has_beliefs = True

    def act(self, observations, action_masks, rng, games=None):
        return np.array([next(action for action in (FIRST_SET_UP, 36 + 4, 108 + 5) if action_masks[0, action])])

    def beliefs(self, observations):
        return np.tile(np.repeat([0.9, 0.1], 4), (len(observations), 1))

    def predict(self, observations, action_masks):
        """It loses heart by 0.25 with each ghost that it has lost."""
        return action_masks, 1 - LAYOUT.unpack(observations)["gone"][:, :2].sum(axis=(1, 2)) / 4


def start(page, line_up, choices=None):
    page.get_by_role("button", name=line_up, exact=True).click()
    for name, choice in (choices or {}).items():
        expect(page.locator("#start")).to_be_enabled()
        page.select_option(f"[name='{name}']", choice)
    assert_fits(page)
    page.click("#start")


def take_screen(page, name=""):
    """Slide the curtain's knob with the mouse."""
    expect(page.locator("#curtain")).to_be_visible()
    expect(page.locator("#curtain-title")).to_contain_text(f"Pass the screen to {name}")
    expect(page.locator("#shield")).to_be_hidden()
    box = page.locator("#uncover").bounding_box()
    page.mouse.move(box["x"] + 26, box["y"] + 26)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + 26, steps=2)
    page.mouse.up()
    expect(page.locator("#table")).to_be_visible()


def settle(page):
    """Whatever the page has sent has been answered once later requests have."""
    for _ in range(2):
        page.evaluate("fetch('api/menu').then((reply) => reply.json())")


def place(page, number):
    return page.locator(f"#board [data-key='{number}']")


def wait_for_moves(page, count):
    expect(page.locator("#log li")).to_have_count(count)


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
