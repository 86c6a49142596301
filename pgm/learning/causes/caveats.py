"""What a reader must know where a number is held fixed only to within a range."""

from collections.abc import Iterable

from pgm.networks.network import Network
from pgm.text.errors import listing


def coarseness(network: Network, held_fixed: Iterable[int], danger: str) -> list[str]:
    """Return some sentences on those of the variables whose states are ranges, if there are any."""
    domains = network.variables.domains
    cut = [variable for variable in held_fixed if domains[variable].intervals]
    notes = [
        f"{network.shown(variable)} is held fixed only as one of the ranges "
        f"{listing(domains[variable].names, most=6)}."
        for variable in cut[:3]
    ]
    if cut:
        notes.append(f"Within a range {danger}, so see whether finer ones change the answer.")
    return notes
