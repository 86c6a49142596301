"""Properties in which a written file keeps what its format has no place for.

Both formats let any program add properties of its own, and other programs pass over them.
"""

from collections.abc import Mapping

from pgm.formats.nodes import Nodes, coordinates
from pgm.language.syntax import Whole

APP = "pgm"
"""The name under which pgm signs an XDSL file."""
ORIGIN = "pgm_origin"
"""The point at which the layout's column 0 and row 0 lie, if nodes were moved onto the page."""
UNKNOWN = "pgm_unknown"
"""Marks a node whose uniform table stands for one with no numbers."""
NAME = "pgm_name"
"""A JSON object that maps a node's id to its name."""
STATES = "pgm_states"
"""A JSON object that maps each of a node's states from its id to its name, in the model's order."""


def set_origin(nodes: Nodes, properties: Mapping[str, str]) -> None:
    """Have positions counted from the origin that the network's properties give, if any."""
    if len(origin := coordinates(properties.get(ORIGIN, ""))) == 2:
        nodes.origin = origin[0], origin[1]


def is_stand_in(table: object, properties: Mapping[str, str]) -> bool:
    """Return whether a table is marked as unknown, and nobody has given it numbers since."""
    return UNKNOWN in properties and isinstance(table, Whole) and len(set(table.numbers.flat)) == 1
