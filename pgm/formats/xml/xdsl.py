"""Read XDSL, the XML format of GeNIe and SMILE (BayesFusion)."""

import math
import re

import numpy as np

from pgm.formats.nodes import Nodes, coordinates
from pgm.formats.xml.markup import Element
from pgm.language.names import quote
from pgm.language.syntax import MAX_PARENTS, Statement, Whole, Word
from pgm.networks.building.tables import ROUNDED_TOLERANCE
from pgm.text.errors import Error, plural, warn
from pgm_solvers.ir.factors import Cells

_KINDS = {"equation": "continuous (equation)", "mau": "utility", "noisyadder": "noisy-adder"}


def read(root: Element) -> list[Statement]:
    """Read all the nodes under a <smile> element, and then their tables."""
    elements, nodes = root.one("nodes").children, Nodes()
    for element in elements:
        if "dynamic" in element.attributes:
            nodes.unsupported(_id(element), "dynamic")
        elif element.tag not in ("cpt", "deterministic", "noisymax"):
            nodes.unsupported(_id(element), _KINDS.get(element.tag, element.tag))
        elif element.all("intervals") and not element.all("state"):
            nodes.unsupported(_id(element), "continuous")
        else:
            nodes.declare(_id(element), list(map(_id, element.all("state"))))
    for part in root.all("dynamic"):
        for element in part.children:
            nodes.unsupported(_id(element), "time-lagged")
    nodes.refuse_unsupported()
    is_from_agrum, reordered = _is_from_agrum(root), []
    for element in elements:
        listed = element.all("parents")
        parents = [Word(name, part.place) for part in listed for name in part.word.text.split()]
        table = written = _table(element, parents, nodes)
        if is_from_agrum and element.tag == "cpt":
            table = _last_parent_fastest(written, nodes.sizes([*parents, _id(element)]))
            if not np.array_equal(table.numbers, written.numbers):
                reordered.append(table)
        nodes.table(_id(element), parents, table)
    if reordered:
        message = "pyAgrum wrote this file, so the first parent is read as changing fastest"
        warn(f"{message}, where GeNIe has the last.", reordered[0].place)
    _place(root, nodes)
    return nodes.statements()


def _genies(root: Element) -> list[Element]:
    """Return the elements in which GeNIe keeps what is for display."""
    return [genie for part in root.all("extensions") for genie in part.all("genie")]


def _place(root: Element, nodes: Nodes) -> None:
    """Place each node at the centre of its box. Those in submodels are in other windows."""
    for node in (node for genie in _genies(root) for node in genie.all("node")):
        for position in node.all("position"):
            if len(box := coordinates(position.word.text)) == 4:
                left, top, right, bottom = box
                nodes.place(_id(node).text, [(left + right) / 2, (top + bottom) / 2])


def _is_from_agrum(root: Element) -> bool:
    """Return whether the file names aGrUM as its writer, or else its opening comment does."""
    if apps := [genie.attributes["app"] for genie in _genies(root) if "app" in genie.attributes]:
        return "agrum" in apps[0].lower()
    opening = root.place.source.text[: root.place.offset]
    return bool(re.search(r"<!-- This network was created by (py)?agrum", opening, re.IGNORECASE))


def _last_parent_fastest(table: Whole, shape: list[int]) -> Whole:
    """Reorder a table whose first parent changes fastest. The child's size is last in `shape`."""
    *parents, size = shape
    if table.numbers.size != math.prod(shape) or len(parents) > MAX_PARENTS:
        return table  # The builder will refuse it.
    written = table.numbers.reshape(*reversed(parents), size)
    axes = [*reversed(range(len(parents))), len(parents)]
    return table._replace(numbers=written.transpose(axes).ravel())


def _id(element: Element) -> Word:
    return Word(element.attributes.get("id", ""), element.place)


def _table(element: Element, parents: list[Word], nodes: Nodes) -> Whole:
    """Return the full table of a <cpt>, <deterministic> or <noisymax> node."""
    if element.tag == "noisymax":
        return _noisy_max(element, parents, nodes)
    if element.tag == "cpt":
        listed = element.one("probabilities")
        return Whole(listed.numbers, listed.place)
    results = element.one("resultingstates")
    return nodes.deterministic(_id(element), parents, results.word.text.split(), results.place)


def _noisy_max(element: Element, parents: list[Word], nodes: Nodes) -> Whole:
    """Return the full table of a noisy-MAX node (Díez, 1993; Srinivas, 1993).

    Each cause acts alone, as does the leak, and the child takes the earliest state of any. The
    parameters have a row for each state of each parent, and then one for the leak. The rows are in
    the order of `strengths`, or of the states if that is left out.
    """
    name, listed = _id(element), element.one("parameters")
    *shape, size = nodes.sizes([*parents, name])
    nodes.reserve(name, math.prod(shape) * size)
    numbers, needed = Cells(listed.numbers).floats, (sum(shape) + 1) * size
    if len(numbers) != needed or not size:
        found = plural(len(numbers), "parameter")
        raise Error(f"{quote(name.text)} has {found} where {needed:,} are needed.", listed.place)
    rows = numbers.reshape(-1, size)
    if not (
        0 <= rows.min() <= rows.max() <= 2 and abs(rows.sum(axis=1) - 1).max() <= ROUNDED_TOLERANCE
    ):
        raise Error(f"a row of {quote(name.text)}'s parameters is no distribution.", listed.place)
    # The child is in state k or a later one only if every cause's effect is. So the probabilities
    # of these tails multiply, and the difference of two neighbouring tails is that of one state.
    tails = rows[:, ::-1].cumsum(axis=1)[:, ::-1]
    strengths = np.array([state for states in shape for state in range(states)])
    if element.all("strengths"):
        strengths = element.one("strengths").numbers
    product, first = tails[-1:], 0
    for states in shape:
        order = strengths[first : first + states]
        if len(strengths) != sum(shape) or sorted(order) != list(range(states)):
            message = f"the strengths of {quote(name.text)} must list each parent's states once."
            raise Error(message, element.one("strengths").place)
        product = (product[:, None] * tails[first + np.argsort(order)]).reshape(-1, size)
        first += states
    return Whole((product - np.pad(product[:, 1:], ((0, 0), (0, 1)))).ravel(), listed.place)
