"""The interactive page, clicked in Chromium, shows the numbers that Python gives."""

import itertools
import math
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from browser import DESKTOP, PHONE, Tab, chromium
from diagrams import random_diagram, text_of

import pgm

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@cache
def robot_page():
    return pgm.draw(pgm.load("rusty_robot")).page().html


@pytest.fixture
def visit(browser, tmp_path):
    """Open a model's page, or some HTML. No tab may have had a fault by the end of the test."""
    tabs = []

    def open_tab(model, address="", device=DESKTOP, **options):
        path = tmp_path / f"{len(tabs)}.html"
        html = model if isinstance(model, str) else pgm.draw(model, **options).page().html
        path.write_text(html, "utf-8")
        context = contexts.enter_context(browser.new_context(offline=True, **device))
        tabs.append(Tab(context, path.as_uri() + address))
        return tabs[-1]

    with ExitStack() as contexts:
        yield open_tab
    assert [str(fault) for tab in tabs for fault in tab.faults] == []


def assert_shows(tab, model, given=None):
    """Check every number on the page against Python, or that both find the evidence impossible."""
    numbers = tab.numbers()
    try:
        posteriors = model.marginals(given=given or None)
    except pgm.ImpossibleEvidence:
        assert set(numbers.values()) == {None}
        assert "Impossible evidence" in tab.status
        return
    wanted = {(variable, state): posteriors[variable][state] for variable, state in numbers}
    assert numbers == pytest.approx(wanted, rel=0, abs=1e-9)
    assert numbers


def random_model(rng, *, directed):
    """A model with tables, zeros, long noisy-ORs and definitions, and if not directed factors."""
    sizes, lines = {}, []

    def some(among, most):
        return rng.permutation(list(among)).tolist()[: rng.integers(0, most + 1)]

    def cases(names):
        return map(", ".join, itertools.product(*(states_of(name) for name in names)))

    def states_of(name):
        return ["T", "F"] if sizes[name] == 2 else [f"s{at}" for at in range(sizes[name])]

    def row(size):
        weights = rng.integers(0, 5, size)
        weights[0] += not weights.any()
        return f"[{', '.join(f'{weight}/{weights.sum()}' for weight in weights)}]"

    for name in (f"V{at}" for at in range(rng.integers(3, 17))):
        flags, kind = some((v for v in sizes if sizes[v] == 2), 12), rng.integers(5)
        parents = some(sizes, 3)
        sizes[name] = 2 if flags and kind < 2 else int(rng.choice([1, 2, 2, 2, 2, 2, 3, 4]))
        if flags and kind == 0:
            causes = ", ".join(f"{flag}: {rng.random():.3f}" for flag in flags)
            lines.append(f"P({name} | {', '.join(flags)}) = noisy_or({causes}, leak: 0.1)")
        elif flags and kind == 1:
            lines.append(f"define {name} = at_least({len(flags) // 2 + 1}, {', '.join(flags)})")
        else:
            lines.append(f"var {name} in {{{', '.join(states_of(name))}}}")
            rows = "  ".join(f"{case}: {row(sizes[name])}" for case in cases(parents))
            heading = f"P({name} | {', '.join(parents)})"
            lines.append(f"{heading} = {rows}" if parents else f"P({name}) = {row(sizes[name])}")
    for scope in () if directed else filter(None, (some(sizes, 3) for _ in range(5))):
        weights = "  ".join(f"{case}: {rng.integers(1, 30)}" for case in cases(scope))
        lines.append(f"factor({', '.join(scope)}) = {weights}")
    return pgm.parse("\n".join(lines))


def click_at_random(tab, model, rng, clicks, *, can_set, decisions=()):
    """Observe, set and let go at random, and check the whole page after each click."""
    buttons, findings = list(tab.numbers()), {}
    for _ in range(clicks):
        variable, state = buttons[rng.integers(len(buttons))]
        if findings and rng.random() < 0.3:
            variable = str(rng.choice(list(findings)))
            state = findings[variable][0]
        is_set = variable in decisions or (can_set and rng.random() < 0.3)
        tab.click(variable, state, modifiers=["Shift"] * bool(is_set))
        old = findings.pop(variable, None)
        if old not in ((state, True), (state, is_set)):
            findings[variable] = state, is_set
        given = (f"do({v}={s})" if is_set else f"{v}={s}" for v, (s, is_set) in findings.items())
        assert_shows(tab, model, ", ".join(given))
        assert tab.pressed() == {variable: state for variable, (state, _) in findings.items()}


@pytest.mark.parametrize("seed", range(8))
def test_random_clicks_on_random_models(visit, seed):
    rng, directed = np.random.default_rng(seed), seed % 4 != 3
    model = random_model(rng, directed=directed)
    tab = visit(model)
    assert_shows(tab, model)
    click_at_random(tab, model, rng, 15, can_set=directed)


@pytest.mark.parametrize("seed", [1, 4])
def test_random_clicks_on_influence_diagrams(visit, seed):
    rng = np.random.default_rng(seed)
    diagram = random_diagram(rng)
    model = pgm.parse(text_of(diagram))
    tab = visit(model)
    shown = tab.frame.eval_on_selector_all("output", "all => all.map(o => +o.dataset.expected)")
    assert sum(shown) == pytest.approx(model.decide().utility, abs=1e-9)
    decisions = [decision["name"] for decision in diagram["decisions"]]
    click_at_random(tab, model, rng, 10, can_set=True, decisions=decisions)


def test_random_clicks_on_alarm(visit, corpus):
    [path] = (corpus / "networks").glob("alarm.bif*")
    model = pgm.load(path)
    click_at_random(visit(model), model, np.random.default_rng(0), 15, can_set=True)


def test_evidence_too_unlikely_for_a_float(visit):
    model = pgm.parse(
        "P(C) = 1/2  P(A | C) = T: 1e-400  F: 0.5  P(B | C) = T: 0.5  F: 3e-400\n"
        "for i in 1..3 { P(X[i] | C) = T: 1e-200  F: 2e-200 }"
    )
    tab = visit(model, "#A=T&B=T&X[1]=T&X[2]=T&X[3]=T")
    assert tab.numbers()["C", "T"] == pytest.approx(1 / 25, abs=1e-12)
    assert "which has probability 6.25e-1000" in tab.status


def test_rounded_rows_count_as_written_until_something_is_set(visit, tmp_path):
    (path := tmp_path / "m.uai").write_text("BAYES 2 2 2 2 1 0 2 0 1 2 .5 .5 4 .333 .666 .5 .5")
    model = pgm.load(path)
    tab, (first, second) = visit(model), model.variables
    assert_shows(tab, model)
    assert tab.numbers()[first, "0"] != pytest.approx(0.5, abs=1e-5)
    tab.click(second, "0", modifiers=["Shift"])
    assert tab.numbers()[first, "0"] == pytest.approx(0.5, abs=1e-12)


def test_the_switch_makes_a_click_set_a_state_and_cut_its_arcs(visit, robot):
    tab = visit(robot_page())
    tab.press("do(…)")
    tab.click("Wet", "T")
    assert_shows(tab, robot, "do(Wet)")
    assert tab.frame.locator(".layout0 .cut").count() == 2
    tab.press("Observe")
    tab.click("Rusty", "T")
    assert tab.status == "Under do(Wet=T), given Rusty=T, which has probability 0.72."
    tab.press("Reset")
    assert_shows(tab, robot)
    assert tab.frame.locator(".cut").count() == 0


def test_impossible_evidence_is_named_and_can_be_undone(visit, robot):
    tab = visit(robot_page())
    for variable, state in ("Rains", "T"), ("Metal", "F"), ("Rusty", "T"):
        tab.click(variable, state)
    assert tab.status.startswith("Impossible evidence: Metal=F and Rusty=T cannot hold together.")
    assert_shows(tab, robot, "Rains, not Metal, Rusty")
    tab.press("Undo")
    assert_shows(tab, robot, "Rains, not Metal")
    tab.click("Rusty", "T")
    tab.frame.get_by_title("Let go of Metal=F").click()
    assert_shows(tab, robot, "Rains, Rusty")


def test_a_slider_moves_a_number_and_the_address_shares_everything(visit, robot):
    tab = visit(robot_page())
    tab.click("Rusty", "T")
    tab.click("Outside", "T", modifiers=["Shift"])
    tab.open_table("Wet")
    tab.frame.get_by_role("slider", name="Wet=T, Rains=T, Outside=T").fill("0.25")
    changed = robot.update("P(Wet | Rains, Outside) = TT: 0.25  else: 0.1")
    assert_shows(tab, changed, "Rusty, do(Outside)")
    address = "#" + tab.page.url.partition("#")[2]
    assert address.startswith("#Rusty=T&do(Outside=T)&")
    assert_shows(visit(robot_page(), address), changed, "Rusty, do(Outside)")
    tab.press("Restore the model's numbers")
    assert_shows(tab, robot, "Rusty, do(Outside)")


def test_a_row_keeps_its_proportions_and_a_shared_table_moves_everywhere(visit):
    text = """var S[0..2] in {a, b, c}  P(S[0]) = [%s]  table Step = a: [%s]  else: [0, 0, 1]
        for t in 1..2 { P(S[t] | S[t-1]) = Step }  factor(S[2]) = [1, %s, 3]"""
    tab = visit(pgm.parse(text % ("0.5, 0.2, 0.3", "1, 0, 0", 2)))

    def type_in(label, number):
        field = tab.frame.get_by_role("textbox", name=label, exact=True)
        field.fill(number)
        field.press("Enter")

    tab.open_table("S[0]")
    for number in "1", "75%", "7", "-1", "", "0,1", "1/0", "0.5x":  # Only two are probabilities.
        type_in("S[0]=a", number)
    tab.open_table("S[2]")
    type_in("S[2]=a, S[1]=a", "1/2")
    type_in("S[2]=b", "40")
    assert_shows(tab, pgm.parse(text % ("0.75, 0.1, 0.15", "0.5, 0.25, 0.25", 40)))
    for state, number in ("a", "0.2"), ("b", "0.3"), ("c", "0.50"):
        type_in(f"S[2]={state}, S[1]=a", number)
    type_in("S[2]=b", "2")
    assert_shows(tab, pgm.parse(text % ("0.75, 0.1, 0.15", "0.2, 0.3, 0.5", 2)))
    assert tab.status.startswith("You have changed P(S[0]) and P(S[1] | S[0]) with all that share")


def test_a_finger_moves_a_slider_along_it_but_not_by_scrolling_over_it(visit, robot):
    tab = visit(robot_page(), device=PHONE | {"viewport": {"width": 390, "height": 480}})
    tab.open_table("Wet")
    finger = tab.page.context.new_cdp_session(tab.page)

    def swipe(dx, dy):
        slider = tab.frame.get_by_role("slider", name="Wet=T, Rains=T, Outside=T")
        x, y = centre(slider.bounding_box())
        for step in range(6):
            point = {"x": x + dx * step, "y": y + dy * step}
            kind = "touchMove" if step else "touchStart"
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe(-12, 0)
    tab.page.wait_for_function("() => location.hash")
    swipe(0, -12)
    tab.page.wait_for_function("() => panel.scrollTop > 0")
    assert_shows(tab, robot.update("P(Wet | Rains, Outside) = TT: 0  else: 0.1"))


@pytest.mark.parametrize(
    "item",
    ["Rians=T", "Wet=maybe", "Wet=T", "%", "P(Rains)@1=0.5,0.6", "P(Rains)@2=1,0", "P(Rains)@1=1,"],
)
def test_a_typo_in_the_address_is_reported(visit, robot, item):
    tab = visit(robot_page(), f"#Wet=F&{item}")
    assert tab.status.startswith(f"The address has {item}, which does not fit")
    assert_shows(tab, robot, "Wet=F")


def test_it_opens_on_what_is_given_and_keeps_what_no_click_could_say(visit, robot):
    fixed = "Metal or Rusty, likelihood(Rains: [0.2, 0.9]), do(Outside: 1/3)"
    tab = visit(robot, given=f"Wet=F, {fixed}")
    assert_shows(tab, robot, f"Wet=F, {fixed}")
    assert "Metal or Rusty and likelihood(" in tab.frame.locator("#heading").inner_text()
    tab.click("Wet", "F")
    tab.page.reload()
    assert_shows(tab, robot, fixed)
    tab.press("Reset")
    assert (tab.pressed(), "#" in tab.page.url) == ({"Wet": "F"}, False)


def test_it_works_by_keyboard(visit, robot):
    tab = visit(robot_page())
    keys = tab.page.keyboard
    while tab.page.evaluate("document.activeElement.dataset.variable") != "Metal":
        keys.press("Tab")
    for key in "ArrowRight", "ArrowDown", "Enter", "d", "ArrowRight", "Space":
        keys.press(key)
    assert_shows(tab, robot, "Rains=F, do(Outside=F)")
    for key in "z", "ArrowUp", "ArrowUp", "Enter", "Tab", "Tab", "Tab", "ArrowRight", "Escape":
        keys.press(key)
    assert_shows(tab, robot.update("P(Outside) = 0.21"), "Rains=F")
    assert tab.page.evaluate("document.activeElement.title") == "Show the table of Outside"


def test_it_zooms_about_the_pointer_and_a_drag_is_no_click(visit):
    tab = visit(robot_page())
    mouse, button = tab.page.mouse, tab.button("Wet", "T")
    for _ in range(3):
        tab.press("Zoom in")
    button.hover()
    before = button.bounding_box()
    mouse.wheel(0, -100)
    tab.page.wait_for_function("() => document.querySelector('#sheet').offsetWidth > 2000")
    zoomed = button.bounding_box()
    assert zoomed["width"] > before["width"]
    assert math.dist(centre(before), centre(zoomed)) < 3
    mouse.down()
    mouse.move(*np.add(centre(before), (-80, 40)), steps=4)
    mouse.up()
    assert centre(button.bounding_box()) == pytest.approx(np.add(centre(zoomed), (-80, 40)), abs=2)
    assert tab.pressed() == {}


def centre(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_on_a_phone_it_fits_and_a_tap_observes(visit, robot):
    tab = visit(robot_page(), device=PHONE)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
    boxes = [card.bounding_box() for card in tab.frame.locator(".card").all()]
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 390 for box in boxes)
    assert tab.button("Wet", "F").bounding_box()["height"] > 18
    tab.button("Wet", "F").tap()
    assert_shows(tab, robot, "Wet=F")


def test_on_a_phone_a_tap_on_a_tiny_card_goes_to_it_and_two_fingers_zoom(visit):
    tab = visit(pgm.load("umbrella_world").unroll(14), device=PHONE)
    button = tab.button("Umbrella[7]", "T")
    button.tap()
    assert (tab.pressed(), button.bounding_box()["height"]) == ({}, pytest.approx(22))
    button.tap()
    assert tab.pressed() == {"Umbrella[7]": "T"}
    fingers = tab.page.context.new_cdp_session(tab.page)
    for kind, reach in ("touchStart", 40), ("touchMove", 60), ("touchMove", 80):
        points = [{"x": 195, "y": 400 + side * reach} for side in (-1, 1)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    tab.page.wait_for_function("() => canvas.style.transform == 'scale(2)'")


def test_it_works_in_a_notebooks_frame(visit, robot):
    tab = visit('<meta charset="utf-8">' + pgm.WebPage(robot_page())._repr_html_())
    tab.click("Wet", "F")
    assert_shows(tab, robot, "Wet=F")
    assert not tab.frame.locator("#share").is_visible()


def test_names_stay_text(visit):
    name, states = (
        "</script><img src=x onerror=alert(1)>",
        ["<!--", "a&b=c#%41", "$x 天", "__proto__"],
    )
    model = pgm.parse(
        f'var "{name}" in {{{", ".join(f"{chr(34)}{state}{chr(34)}" for state in states)}}}\n'
        f'P("{name}") = [0.1, 0.2, 0.3, 0.4]  P(B | "{name}") = "<!--": 0.9  else: 0.2\n'
        'style B { note: "<script>alert(2)</script>" }'
    )
    tab = visit(model, title="</title><i>$name", subtitle="<img src=y>")
    assert tab.page.title() == "</title><i>$name"
    tab.open_table("B")
    for state in states:
        tab.click(name, state)
        tab.page.reload()
        assert_shows(tab, model, {name: state})
        assert name in tab.status
    tab.open_table("B")
    assert name in tab.frame.locator("#panel").inner_text()
    assert (tab.frame.locator("img").count(), tab.frame.locator("script").count()) == (0, 2)


def test_the_text_fits_its_card_in_our_font(visit):
    tab = visit(pgm.load("chest_clinic"))
    assert (
        tab.page.evaluate("document.fonts.ready.then(all => [...all].map(f => f.status))")
        == ["loaded"] * 2
    )
    cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(e => e.textContent)"
    assert tab.frame.eval_on_selector_all(".name, .label, .card", cut) == []
