"""Set content as HTML. Users' text enters it through `escaped` alone.

A point of the scene is a pixel of the page, before the reader zooms.
"""

import html
from collections.abc import Iterable

from pgm.drawing.graphviz import formulas
from pgm.drawing.scenes.content import Content, Formula, Grid, Patch, Row, Stack, Text
from pgm.language.maths import as_text
from pgm.text.errors import printable


def escaped(words: str) -> str:
    """Return text that is safe in an element and in a quoted attribute.

    >>> escaped('<b a="1">')
    '&lt;b a=&quot;1&quot;&gt;'
    """
    return html.escape(printable(words))


def element(tag: str, inside: str | Iterable[str] = "", /, **attributes: object) -> str:
    """Return an element around some HTML. An attribute whose value is None is left out.

    >>> element("b", "1", class_="figure", data_state="<5", title=None)
    '<b class="figure" data-state="&lt;5">1</b>'
    """
    given = (
        f' {name.rstrip("_").replace("_", "-")}="{escaped(str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{''.join(given)}>{''.join(inside)}</{tag}>"


def css_variable(ink: str) -> str:
    """Return the name under which the page keeps one of the theme's colours."""
    return f"--{ink.replace('_', '-')}"


def colour(ink: str) -> str:
    """Return the CSS for one of the theme's colours, or for one like #RRGGBB."""
    return ink if ink.startswith("#") else f"var({css_variable(ink)})"


def as_html(content: Content) -> str:
    """Return the HTML for a name, a label, a note or a small table."""
    match content:
        case Text(size=size, ink=ink, face=face):
            runs = (
                element("sub", escaped(run)) if low else escaped(run) for run, low in content.runs
            )
            return element("span", runs, class_=face, style=f"font-size:{size:g}px{_inked(ink)}")
        case Formula():
            return _formula(content)
        case Grid(heads, rows):
            top = element("tr", (element("th", as_html(head)) for head in heads))
            lines = (element("tr", (element("td", as_html(cell)) for cell in row)) for row in rows)
            return element("table", [top, *lines], class_="grid")
        case Row(parts, gap):
            return element("span", map(as_html, parts), class_="row", style=f"gap:{gap}px")
        case Stack(parts, gap):
            return element("span", map(as_html, parts), class_="stack", style=f"gap:{gap}px")
        case Patch(part, fill, padding):
            look = f"background:{colour(fill)};padding:{padding}px"
            return element("span", as_html(part), class_="patch", style=look)
    raise ValueError(f"a page has no place for {content!r}")


def _inked(ink: str) -> str:
    """Return the declaration of a colour. The usual ink is inherited, as a fill may change it."""
    return "" if ink == "ink" else f";color:{colour(ink)}"


def _formula(formula: Formula) -> str:
    """Return a formula as outlines, which need no fonts and no script."""
    width, height = formulas.room_for(formula.maths, formula.size)
    outline = formulas.centred_outline(formula.maths, formula.size, "currentColor")
    return element(
        "svg",
        formulas.as_svg(outline),
        class_="formula",
        viewBox=f"{-width / 2:g} {-height / 2:g} {width} {height}",
        style=f"width:{width}px;height:{height}px{_inked(formula.ink)}",
        role="img",
        aria_label=as_text(formula.maths),
    )
