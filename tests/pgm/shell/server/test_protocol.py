"""`pgm lsp`, as a real client sees it."""

import sys

import pytest

pytest.importorskip("pygls")

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from editors import editing

pytestmark = pytest.mark.slow

ROBOT = "P(Rains) = 0.7\nP(Wet | Rains) = T: 0.9  F: 0.2\n"
# It has a byte order mark, three kinds of line end, a separate accent, letters beyond the basic
# plane, a no-break space, and characters that only Python takes for the end of a line.
AWKWARD = (
    "\ufeffP(𝑋) = 0.5  # \x0c \u2028 \x85\r\n"
    'var Cafe\u0301 in {"😀 yes", 雨}\r'
    "P(Cafe\u0301) =\u00a0uniform\n"
    'P(𝑌 | 𝑋, Cafe\u0301) = T, "😀 yes": 0.5  else: 0.1  '
)


@pytest.fixture(scope="module")
def editor():
    with editing() as editor:
        yield editor


def fixes(editor, diagnostic):
    context = lsp.CodeActionContext([diagnostic])
    params = lsp.CodeActionParams(editor.document, diagnostic.range, context)
    actions = editor.request("textDocument/codeAction", params)
    return {action.title: editor.edited(action.edit.changes[editor.uri]) for action in actions}


def renamed(editor, name):
    edit = editor.at_cursor("rename", lsp.RenameParams, new_name=name)
    return editor.edited(edit.changes[editor.uri])


def offered(editor, **more):
    found = editor.at_cursor("completion", lsp.CompletionParams, **more)
    return {item.label: editor.edited([item.text_edit]) for item in found.items} if found else {}


def test_every_fault_is_underlined_and_goes_when_it_is_mended(editor):
    editor.open("P(A) = 0.5 @\nP(B) = 1.5\nP(C | B = T: 1\nP(Rains) = 0.7\nP(D | Rians) = else: 1")
    found = editor.diagnostics()
    assert [editor.under(each.range) for each in found] == ["@", "1.5", ":", "Rians"]
    assert {each.severity for each in found} == {lsp.DiagnosticSeverity.Error}
    assert editor.change(ROBOT).diagnostics() == []


def test_a_warning_is_a_diagnostic(editor):
    [found] = editor.open(f"let spare = 1\n{ROBOT}").diagnostics()
    assert (found.severity, editor.under(found.range)) == (lsp.DiagnosticSeverity.Warning, "spare")


def check_places(editor):
    [found] = editor.open(f"{AWKWARD}P(Z | 𝑋, Cafe\u0301e) = else: 1").diagnostics()
    assert (found.range.start.line, editor.under(found.range)) == (3, "Cafe\u0301e")
    assert fixes(editor, found) == {"Write Café": f"{AWKWARD}P(Z | 𝑋, Café) = else: 1"}
    editor.change(f"{AWKWARD}P(Z | 𝑌, ‸𝑋) = else: 1")
    target = editor.at_cursor("definition", lsp.DefinitionParams).range
    assert list(editor.offsets(target)) == [3, 4]
    editor.change(f"{AWKWARD}P(Z | 𝑌, Ca‸fe\u0301) = else: 1")
    assert renamed(editor, "𝒵") == editor.text.replace("Cafe\u0301", "𝒵")
    editor.change(f'{AWKWARD}P(Z | Cafe\u0301="😀‸')
    assert offered(editor)['"😀 yes"'] == f'{AWKWARD}P(Z | Cafe\u0301="😀 yes"'


def test_places_are_those_of_the_editors_own_text(editor):
    check_places(editor)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-32"])
def test_places_are_counted_as_the_client_asks(encoding):
    with editing(encoding) as editor:
        check_places(editor)


def test_a_fix_of_several_lines_keeps_the_line_ends_and_the_comments(editor):
    text = "P(A) = 0.2\r\nA | P(C)  # from the book\r\nt | .9\r\nf | .1\r\n"
    [found] = editor.open(text).diagnostics()
    [mended] = fixes(editor, found).values()
    assert mended == "P(A) = 0.2\r\n# from the book\r\nP(C | A) =\r\n  t: .9\r\n  f: .1\r\n"
    assert editor.change(mended).diagnostics() == []


def test_an_equals_sign_opens_a_menu_only_for_a_state(editor):
    typed = lsp.CompletionContext(lsp.CompletionTriggerKind.TriggerCharacter, "=")
    assert list(offered(editor.open(f"{ROBOT}P(A | Wet=‸"), context=typed)) == ["T", "F"]
    assert offered(editor.change(f"{ROBOT}P(A | Wet) =‸"), context=typed) == {}


def test_hover_shows_the_table_and_the_prior(editor):
    found = editor.open(ROBOT.replace("Wet", "We‸t")).at_cursor("hover", lsp.HoverParams)
    assert editor.under(found.range) == "Wet"
    assert "T: 0.9" in found.contents.value
    assert "T  0.69" in found.contents.value


def test_references_and_the_outline(editor):
    editor.open("let p = 0.5\nP(‸A) = p  # A\nP(B | A) = else: p")
    context = lsp.ReferenceContext(include_declaration=True)
    uses = editor.at_cursor("references", lsp.ReferenceParams, context=context)
    assert [each.range.start.line for each in uses] == [1, 2]
    params = lsp.DocumentSymbolParams(editor.document)
    outline = editor.request("textDocument/documentSymbol", params)
    assert [each.name for each in outline] == ["p", "A", "B"]


def test_a_clash_is_refused_with_the_reason(editor):
    editor.open(ROBOT.replace("Wet", "‸Wet"))
    assert editor.under(editor.at_cursor("prepareRename", lsp.PrepareRenameParams)) == "Wet"
    with pytest.raises(JsonRpcException, match="Rains is already the name of a variable"):
        renamed(editor, "Rains")


@pytest.mark.parametrize("name", ["lecture.pgm", "alarm.bif", "formula.CNF"])
def test_scripts_and_other_formats_get_no_faults(editor, name):
    editor.open("load rusty_robot\nP(‸Wet)", name)
    left_alone = editor.version
    assert editor.at_cursor("hover", lsp.HoverParams) is None
    editor.open("@")
    while (params := editor.wait(editor.published.get)).version != editor.version:
        assert params.version != left_alone


def test_a_huge_loop_holds_up_neither_completion_nor_the_next_text(editor):
    huge = "P(X[0]) = 0.5\nfor t in 1..900000 { P(X[t] | X[t-1]) = T: 0.9  F: 0.2 }\n"
    assert list(offered(editor.open(f"{huge}P(Y | X[1]=‸"))) == ["T", "F"]
    [early] = editor.diagnostics()
    assert early.message.endswith("but found the end.")
    assert editor.change(ROBOT).diagnostics() == []


def test_a_check_that_takes_too_long_says_so_and_stray_output_does_no_harm():
    code = """
from pgm.shell.server import protocol, worker
worker.MAX_SECONDS = 2
check = protocol.Server.check
def noisy(*arguments):
    print("Content-Length: 5\\r\\n\\r\\n", flush=True)
    return check(*arguments)
protocol.Server.check = noisy
protocol.serve()
"""
    with editing(command=(sys.executable, "-c", code)) as editor:
        editor.open("for t in 1..900000 { P(X[t]) = 0.5 }\n@")
        while len(found := editor.diagnostics()) < 2:
            pass
        assert found[0].message == "unexpected '@'."
        assert found[1].message.startswith("not fully checked: this takes more than 2 seconds")
