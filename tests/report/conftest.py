"""A browser, and the leagues whose pages it opens."""

import shutil
from contextlib import ExitStack

import pytest

import leaguectl
from leaguectl.report.page import write_page
from leaguectl.store.folder import Folder
from tests.report.leagues import HOSTILE, history, simulate, store
from tests.report.pages import page_of, settle
from tests.small_leagues import small_league

RECORD_CANVAS = """
    const write = CanvasRenderingContext2D.prototype.fillText;
    const scale = CanvasRenderingContext2D.prototype.scale;
    CanvasRenderingContext2D.prototype.scale = function (...factors) {
      window.written = [];
      scale.apply(this, factors);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
      written.push({ text, x, y, isName: this.textAlign === "right" });
      write.call(this, text, x, y, ...rest);
    };"""
"""Keeps in `written` the text of the payoff's latest drawing."""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH.")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser):
    """Opens a file. Any error, or any request for something else, fails the test."""
    faults, requests, files = [], [], []

    def go(file, **device):
        device = {"viewport": {"width": 1280, "height": 2000}} | device
        page = pages.enter_context(browser.new_page(offline=True, **device))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.add_init_script(RECORD_CANVAS)
        files.append(file.as_uri())
        page.goto(files[-1])
        settle(page)
        return page

    with ExitStack() as pages:
        yield go
    assert (faults, [url for url in requests if not url.startswith("data:")]) == ([], files)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """1,000 players and five hours."""
    league, _ = simulate(1000, games=32, names=HOSTILE, config={"game": HOSTILE[0]}, stakes=(1,))
    return Folder(store(tmp_path_factory.mktemp("league"), league, history(3000, HOSTILE)))


@pytest.fixture(scope="session")
def file(folder, tmp_path_factory):
    write_page(folder, file := tmp_path_factory.mktemp("page") / "report.html", 256)
    return file


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A page of Leduc poker, with a replay."""
    league = tmp_path_factory.mktemp("leduc")
    config = {"learner": {"batch": 2048}, "eval": {"games": 200, "every": 3}}
    leaguectl.train("leduc_poker", league=league, config=config, preset="league", iterations=18)
    return page_of(league), Folder(league).read().state


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    """A page of tic-tac-toe, where a game may be drawn."""
    league = tmp_path_factory.mktemp("board")
    config = {"learner": {"batch": 2048}, "eval": {"games": 200, "peers": 1}}
    leaguectl.train("tic_tac_toe", league=league, config=config, preset="league", iterations=6)
    return page_of(league), Folder(league)


@pytest.fixture(scope="session")
def pictured(tmp_path_factory):
    """A page of a game that draws pictures, and has no exact NashConv."""
    league = tmp_path_factory.mktemp("pictured")
    config = {"eval": {"games": 20, "peers": 0}, "network": {"hidden": [16], "critic": "shared"}}
    small_league("pettingzoo:classic/tictactoe-v3", league, **config)
    return page_of(league)
