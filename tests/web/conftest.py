"""A browser on a server of its own. Any console error, or any request to another server, fails a test."""

import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from browsing import HOSTILE, Shuffler
from playwright.sync_api import expect, sync_playwright

from fantomes.ludicitude.game import Ludicitude
from fantomes.registry import GAMES
from fantomes_training import shipped
from fantomes_training.web import Server, table
from fantomes_training.web.menu import Menu

FLAGS = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def in_background(game=None, agents=(), rules=None, position=None, replay=None):
    server = Server(Menu(game, agents, rules or {}, position), replay=replay)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server.url
    finally:
        server.uvicorn.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    named = os.environ.get("FANTOMES_BROWSER")
    names = [named] if named else ["chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("FANTOMES_REQUIRE_BROWSER") else pytest.skip
        stop(f"no browser found ({', '.join(names)}); install Chromium, or set FANTOMES_BROWSER to its path")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS.split())


@pytest.fixture
def visit(browser, monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "ROOT", tmp_path)
    faults = []
    with ExitStack() as stack:

        def open_page(game, screen, deal=None, expected_error=None, **settings):
            if deal:
                monkeypatch.setattr(GAMES[game], "deal", lambda rules, count, rng: rules.parse_position(deal))
            agents = [type(HOSTILE, (Shuffler,), {})()] if game == "geister" else []
            serving = stack.enter_context(ExitStack())
            url = serving.enter_context(in_background(game, **{"agents": agents} | settings))
            page = stack.enter_context(browser.new_context(reduced_motion="reduce", **screen)).new_page()
            page.add_init_script("localStorage.pace = 0")
            page.on("console", lambda line: (expected_error and expected_error in line.text) or faults.append(line))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
            page.goto(url)
            page.stop_server = serving.close
            return page

        yield open_page
    assert not faults


@pytest.fixture
def serve(monkeypatch, tmp_path):
    monkeypatch.setattr(shipped, "ROOT", tmp_path)
    monkeypatch.setattr(table.secrets, "randbits", lambda bits: 0)  # so that twin games get the same hints
    with ExitStack() as stack:

        def start(*agents, **settings):
            url = stack.enter_context(in_background(agents=agents, **settings))
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False))

        yield start


@pytest.fixture
def deal(monkeypatch):
    return lambda text: monkeypatch.setattr(Ludicitude, "deal", lambda game, count, rng: game.parse_position(text))
