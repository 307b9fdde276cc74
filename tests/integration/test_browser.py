"""How a real browser shows `report --format html`."""

import re

import pytest

from browser import Browser
from harness import Simbench
from html_page import fleet_campaign, report, varied_campaign


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    simbench = Simbench(tmp_path_factory.mktemp("varied"))
    return report(simbench, varied_campaign(simbench))


@pytest.fixture(scope="module")
def fleet_page(tmp_path_factory):
    simbench = Simbench(tmp_path_factory.mktemp("fleet"))
    return report(simbench, fleet_campaign(simbench))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


def test_the_page_asks_for_nothing_and_may_not(browser, page):
    browser.open(page.path)
    requests = browser.announced("Network.requestWillBeSent")
    assert [request["request"]["url"] for request in requests] == [page.path.as_uri()]
    assert browser.announced("Log.entryAdded") == []
    assert browser.evaluate("""
        const script = document.createElement('script');
        script.text = 'window.ran = true';
        document.body.append(script);
        window.ran === undefined""")


def test_a_phone_needs_no_sideways_scrolling(browser, page, fleet_page):
    for path in page.path, fleet_page.path:
        browser.open(path, width=375)
        assert browser.evaluate("""[...document.querySelectorAll('body *')]
            .filter(node => !node.closest('svg svg') && node.getBoundingClientRect().right > 375)
            .map(node => node.outerHTML.slice(0, 80))""") == []
        assert browser.evaluate("(e => e.scrollWidth <= e.clientWidth)(document.documentElement)")


@pytest.mark.parametrize("subgrid", ["subgrid", "unknown-to-an-old-browser"])
def test_each_label_is_beside_its_row_and_each_row_over_the_axis(browser, fleet_page, subgrid):
    path = fleet_page.path.with_name(f"{subgrid}.html")
    path.write_bytes(fleet_page.path.read_bytes().replace(b"subgrid", subgrid.encode()))
    browser.open(path)
    axis, *rows = browser.evaluate("""['.axis', '.strip'].flatMap(
        part => [...document.querySelectorAll(`#fleet ${part} > svg`)]).map(
        node => (box => [box.left, box.width])(node.getBoundingClientRect()))""")
    assert rows == [pytest.approx(axis, abs=1)] * 2 and axis[1] > 400
    offsets = browser.evaluate("""[...document.querySelectorAll('#fleet .strip')].map(row => {
        const middle = part => (box => box.top + box.height / 2)(
            row.querySelector(part).getBoundingClientRect());
        return middle('.label') - middle('.band');})""")
    assert offsets == pytest.approx([0, 0], abs=2)


@pytest.mark.parametrize("scheme, media, is_dark", [
    ("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)])
def test_it_is_dark_only_on_a_dark_screen(browser, page, scheme, media, is_dark):
    browser.open(page.path, scheme=scheme, media=media)
    paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in browser.evaluate(
        "(style => [style.backgroundColor, style.color])"
        "(getComputedStyle(document.documentElement))"))
    assert (paper < 40 and ink > 200) if is_dark else (paper > 240 and ink < 40)
