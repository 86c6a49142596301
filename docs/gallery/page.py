"""Photograph the robot's interactive page in Chromium, as page.png."""

import shutil
from pathlib import Path

import pgm

if __name__ == "__main__":
    from playwright.sync_api import sync_playwright

    page = pgm.draw(pgm.load("rusty_robot"), title="The rusty robot").page()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1040, "height": 465}, device_scale_factor=1.5)
        tab.set_content(page.html)
        tab.click('[data-variable="Wet"][data-state="F"]')
        tab.get_by_title("Show the table of Wet").click()
        tab.mouse.move(0, 0)
        tab.screenshot(path=Path(__file__).with_suffix(".png"))
