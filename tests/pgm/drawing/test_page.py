"""What goes into an interactive page, and what is refused. The browser has tests of its own."""

import pickle
import re
from importlib.resources import files

import pytest
from running import cli

import pgm
from pgm.drawing.html import board, program
from pgm.drawing.html.document import MODULES

pytestmark = pytest.mark.slow


def test_the_robots_page_is_small_whole_and_repeatable(tmp_path, robot):
    cli("draw", "rusty_robot", "-o", str(tmp_path / "robot.html"), "--given", "Wet=F")
    html = (tmp_path / "robot.html").read_text("utf-8")
    assert len(html.encode()) < 150_000
    assert (
        re.findall(r'(?:src|href)="(?!data:)|url\((?!data:)|https?://|^import ', html, re.M) == []
    )
    assert '<button data-variable="Rains" data-state="T" data-p="0.6573' in html
    assert pgm.draw(robot, given="Wet=F").page() == pgm.WebPage(html)


def test_every_module_is_on_the_page():
    names = {file.name for file in files("pgm.drawing.html.browser").iterdir()}
    assert {name for name in names if name.endswith(".js")} == {f"{m}.js" for m in MODULES}


def test_a_wide_model_is_refused_with_the_reason(tmp_path):
    clique = """var X[1..26]
        for i in 1..25 { for j in i+1..26 { factor(X[i], X[j]) = TT: 2  else: 1 } }"""
    with pytest.raises(pgm.TooLarge, match="too wide for a browser: its width is 25, so each"):
        pgm.draw(pgm.parse(clique), graph="moral", around="X[1]").save(tmp_path / "wide.html")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [(program, "MAX_NUMBERS", "its tables hold 22 numbers"), (board, "MAX_STATES", "10 states")],
)
def test_a_large_model_is_refused_with_the_reason(robot, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 9)
    with pytest.raises(pgm.TooLarge, match=message):
        pgm.draw(robot).page()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("arcs A -> B  P(A) = 0.5", {}, r"needs P\(B \| A\), which has no numbers"),
        ("arcs A <-> B", {}, "only a graph"),
        ("P(A) = 0", {"given": "A"}, "impossible evidence"),
        ("P(A) = 0.5", {"query": "P(A)"}, "cannot show a query"),
        ("P(A) = 0.5", {"observed": "A"}, "observed with no value"),
        ("P(A) = 0.5  P(B) = 0.5", {"path": ("A", "B")}, "cannot be made from a build, a path"),
    ],
)
def test_what_a_page_cannot_show_is_refused(text, options, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.draw(pgm.parse(text), **options).page()


def test_a_pickled_drawing_says_that_it_has_no_page(robot):
    with pytest.raises(pgm.Error, match="pickled drawing"):
        pickle.loads(pickle.dumps(pgm.draw(robot))).page()


def test_a_page_is_saved_only_as_html(tmp_path):
    page = pgm.WebPage("<p>é</p>")
    with pytest.raises(pgm.Error, match=r"must end in \.html"):
        page.save(tmp_path / "model.bn")
    page.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == "<p>é</p>"


def test_plot_points_to_draw_before_any_work_is_done(tmp_path):
    result = cli("decide", "oil_wildcatter", "--plot", str(tmp_path / "oil.html"), status=1)
    assert "For a page, use: pgm draw MODEL -o" in result.stderr
