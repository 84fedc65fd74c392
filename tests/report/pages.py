"""Writes a league's page, and reads what a browser shows of it."""

from leaguectl.report.page import write_page
from leaguectl.report.page.replays import of_the_best
from leaguectl.store.folder import Folder

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}


def settle(page):
    page.evaluate("""async () => {
      for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    }""")


def page_of(league):
    write_page(folder := Folder(league), league / "page.html", 256, of_the_best(folder, 1, False))
    return league / "page.html"


def names_in(page):
    return page.locator("#standings td.who").all_text_contents()


def rows_in(page):
    """The standings by player, and then by column."""
    return page.locator("#standings tbody tr").evaluate_all("""rows => Object.fromEntries(
      rows.map(row => [
        row.querySelector(".who").textContent,
        Object.fromEntries([...row.cells].map(cell => [cell.dataset.title, cell.textContent])),
      ]))""")


def rows_on_the_map(page):
    return [t["text"] for t in page.evaluate("written") if t["isName"] and t["x"] > 0][::-1]


def read_cell(page, row, column):
    """The tooltip's lines, reached by keyboard."""
    page.fill("#payoff input", f"{row}, {column}")
    for arrows in ("Right", "Right"), ("Down", "Left"):
        for arrow in arrows:
            page.press("canvas", f"Arrow{arrow}")
        lines = page.inner_text("#tip").splitlines()
        if lines[0].endswith(f" {column}"):
            return lines
    raise AssertionError(f"The row {row} has no column {column}.")


def print_on_a4(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    settle(page)


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")
