"""A click on the interactive page in Chromium, beside one frame of a screen at 60 Hz."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from common import networks, print_head, print_row
from playwright.sync_api import sync_playwright

import pgm

CLICKS, FRAME = 60, 1000 / 60

# The clock runs from the click until the browser has painted the frame that shows it. The click is
# made at the start of a frame, so that none of the time is spent waiting for the screen.
TIME_A_CLICK = """(button) => new Promise((resolve) => requestAnimationFrame(() => {
    const start = performance.now();
    button.click();
    const script = performance.now() - start;
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve([script, performance.now() - start]);
    port2.postMessage(null);
}))"""


def time_clicks(tab, model):
    """Click on the states of some draws from the model, so that the evidence stays possible."""
    states = tab.locator("button[data-variable]")
    pairs = states.evaluate_all("all => all.map(b => [b.dataset.variable, b.dataset.state])")
    rng, times = np.random.default_rng(0), []
    for _, draw in model.sample(CLICKS // 5, seed=0).iterrows():
        given = {str(v): str(draw[v]) for v in rng.choice(model.variables, 5, replace=False)}
        for variable, state in given.items():
            times.append(states.nth(pairs.index([variable, state])).evaluate(TIME_A_CLICK))
        posteriors = model.marginals(given=given)
        shown = states.evaluate_all("all => all.map(b => Number(b.dataset.p))")
        assert np.allclose(shown, [posteriors[v][s] for v, s in pairs], rtol=0, atol=1e-9)
        tab.click("#reset")
    return zip(*times, strict=True)


def main():
    print_head(
        "Network", "variables", "drawn in, s", "kB", "script, ms", "with painting, ms",
        "slowest, ms", "frames",
    )  # fmt: skip
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, model, _ in networks(only=["alarm", "hailfinder", "pathfinder", "andes", "pigs"]):
            path, start = Path(folder, f"{name}.html"), time.perf_counter()
            try:
                pgm.draw(model).save(path)
            except pgm.TooLarge as refusal:
                print(f"{name}: {refusal}")
                continue
            seconds = time.perf_counter() - start
            tab = browser.new_page(viewport={"width": 1280, "height": 720})
            tab.goto(path.as_uri())
            script, whole = time_clicks(tab, model)
            figures = statistics.median(script), statistics.median(whole), max(whole)
            size = f"{path.stat().st_size / 1000:,.0f}"
            row = (f"{figure:.1f}" for figure in (*figures, figures[1] / FRAME))
            print_row(name, len(model.variables), f"{seconds:.1f}", size, *row)
            tab.close()


if __name__ == "__main__":
    main()
