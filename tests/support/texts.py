"""A model as the writer of .bn files gives it, whatever text it was read from."""

from pgm.api.model import engine_of
from pgm.formats.bn import write


def written_out(model):
    return "".join(write(engine_of(model).network))
