"""Our tokeniser gives what Lark's own lexer does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lark import UnexpectedCharacters

from pgm.language.reading.parse import load_grammar
from pgm.language.reading.tokens import Tokeniser

PIECES = """P( p ( ) [ ] { } , : ; = == => <=> < <- -> -- - + * / ^ % . .. | _|_ ? ! != " # $ @ ¬ ×
let table style layout factor or order in uniform true e x T 1 0.5 1e-3 1/2 [1,2] <0.5,1>""".split()  # noqa: SIM905


def tokens(stream):
    found = []
    try:
        for token in stream:
            found.append((token.type, str(token), token.start_pos, token.end_pos))
    except UnexpectedCharacters as error:
        found.append(error.pos_in_stream)
    return found


@pytest.fixture(scope="module")
def lexers():
    parts = ("model", "tables", "formula", "arithmetic", "names", "query")
    starts = ("model", "query", "items", "lone_formula")
    parser = load_grammar(*parts, starts=starts, lexer=Tokeniser)
    return Tokeniser(parser.lexer_conf).lex, parser.lex


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " ", "\n"]))))
def test_the_same_tokens(lexers, pieces):
    ours, larks = lexers
    text = "".join(map("".join, pieces))
    assert tokens(ours(text)) == tokens(larks(text))
