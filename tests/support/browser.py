"""Open the pages that the product writes in Chromium, and read and click them as a user would."""

import os
import shutil
from contextlib import contextmanager

import pytest

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}

_READ = """() => [...document.querySelectorAll("button[data-variable]")].map(
    ({dataset, ariaPressed}) => [dataset.variable, dataset.state, dataset.p, ariaPressed])"""


@contextmanager
def chromium():
    """Start the browser. Without one the test is skipped, unless PGM_NEEDS_BROWSER is set."""
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if "PGM_NEEDS_BROWSER" not in os.environ:
        pytest.importorskip("playwright")
        if found is None:
            pytest.skip("needs Chromium")
    assert found, "PGM_NEEDS_BROWSER is set, but Chromium is not installed"
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-quic"])


class Tab:
    """One page in the browser. It notes every error, and every request beyond its own file."""

    def __init__(self, context, url):
        self.page, self.faults = context.new_page(), []
        self.page.set_default_timeout(20_000)
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", self.faults.append)
        self.page.on("dialog", self.faults.append)
        self.page.on(
            "request", lambda r: r.url.startswith(("file:", "data:")) or self.faults.append(r)
        )
        self.page.goto(url)
        self.frame = self.page.frames[-1]

    def numbers(self):
        """Each state's probability, which is None while the evidence is impossible."""
        return {(v, s): float(p) if p else None for v, s, p, _ in self.frame.evaluate(_READ)}

    def pressed(self):
        return {v: s for v, s, _, pressed in self.frame.evaluate(_READ) if pressed == "true"}

    def button(self, variable, state):
        at = list(self.numbers()).index((variable, state))
        return self.frame.locator("button[data-variable]").nth(at)

    def click(self, variable, state, **how):
        self.button(variable, state).click(**how)

    def open_table(self, variable):
        self.frame.get_by_title(f"Show the table of {variable}", exact=True).click()

    def press(self, label):
        self.frame.get_by_role("button", name=label, exact=True).click()

    @property
    def status(self):
        return self.frame.locator("#status").inner_text()
