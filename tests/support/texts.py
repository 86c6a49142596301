"""A model's statements and text as its network gives them, whatever text it was read from."""

from pgm.api.model import engine_of
from pgm.formats.bn import write
from pgm.networks.building import from_network


def written_out(model):
    return "".join(write(engine_of(model).network))


def statements_of(model):
    return list(from_network.statements_of(engine_of(model).network))
