"""Evidence, settings, saving, scripts, completion and rich display."""

import re
from xml.etree import ElementTree

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Error, Keyword
from running import cli, cli_json

import pgm
from pgm.formats.files import bundled, scripts
from pgm.shell.repl.completion import Completions
from pgm.shell.repl.loop import Repl


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def piped(*lines, status=0, model="rusty_robot"):
    return cli("repl", model, input="\n".join(lines), status=status)


def test_observing_replaces_and_forgetting_drops():
    lines = ["observe Wet, Rains or Outside", "observe Wet=F", "observe", "forget Rains", "observe"]
    printed = piped(*lines, "P(Rains=T)", "forget", "observe").stdout.splitlines()
    assert printed == [
        "Rains or Outside, Wet=F", "Wet=F", "P(Rains=T | Wet=F) = 0.657360", "Nothing is observed.",
    ]  # fmt: skip


def test_a_clash_with_what_was_observed_says_so():
    assert "You observed Wet=F" in piped("observe not Wet", "P(Rains | Wet=T)", status=1).stderr


def test_a_shown_table_ignores_the_evidence_and_can_be_typed_again():
    table = piped("observe Wet", "show Wet").stdout
    assert "ok" in piped(table, "expect P(Wet=T) == 53/250").stdout
    assert piped("show").stdout.splitlines()[0].split() == ["Metal", "T", "and", "F"]
    assert piped("show w", model="four_clauses").stdout == "constraint z or w\n"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["exact", "likelihood"])
def test_marginals_of_some_variables(method):
    words = ["marginals", "rusty_robot", "--given", "Wet", "--method", method, "--seed", 1]
    [every], [some] = cli_json(*words), cli_json(*words, "Rusty", "Rains")
    assert list(some["marginals"].items()) == [
        (v, every["marginals"][v]) for v in ("Rusty", "Rains")
    ]


def test_an_arc_into_a_table_offers_the_statement_that_mends_it():
    mend = re.search(r"P\(.*\) = \?", piped("arcs Age -> Rusty", status=1).stderr)[0]
    assert "ok" in piped("arcs Age -> Rusty", mend, "expect arcs of info == 5").stdout


def test_a_column_of_counts_is_not_ignored_silently(folder):
    (folder / "table.csv").write_text("A,Freq\nT,3\nF,1\n")
    assert "add --counts Freq" in piped("new", "P(A) = ?", "learn table.csv").stderr
    assert not piped("new", "P(A) = ?", "learn table.csv --counts Freq").stderr


def test_a_state_may_share_its_name_with_a_variable():
    lines = ["P(F) = 0.5", "observe not Wet, do(not Metal)", "expect P(Rains=T) == 259/394"]
    assert "ok" in piped(*lines).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("observe Rusty, not Metal", "Rusty=T and Metal=F cannot hold"),
        ("observe Wet=Flase", "Did you mean F?"),
        ("forget Wet", "Wet is not observed"),
        ("forget Wte", "Did you mean Wet?"),
        ("set digits 99", "from 1 to 15"),
        ("set colour on", "Choose exact"),
        ("save", "no file of yours"),
        ("draw", "-o model.png. See help draw."),
        ("Wet", "Type P(Wet) for its distribution"),
        ("variables", "Did you mean show?"),
        ("marginals Wte", "Did you mean Wet?"),
    ],
)
def test_a_mistake_changes_nothing(line, message):
    result = piped(line, "P(Rains=T)", status=1)
    assert message in result.stderr
    assert result.stdout == "P(Rains=T) = 0.700000\n"


def test_settings():
    lines = ["set exact", "P(Wet=T)", "set exact off", "set digits=1", "P(Wet=T)", "set seed 3"]
    printed = piped(*lines, "sample").stdout
    assert (
        printed
        == "P(Wet=T) = 53/250\nP(Wet=T) = 0.212\n"
        + cli("sample", "rusty_robot", "--seed", 3).stdout
    )


def test_loading_over_unsaved_work_says_so_and_can_be_undone():
    result = piped("P(Rains) = 0.5", "load sprinkler", "undo", "P(Rains=T)")
    assert "1 unsaved change; undo brings it back" in result.stderr
    assert result.stdout == "P(Rains=T) = 0.500000\n"


def test_saving_keeps_a_copy_of_what_it_replaces(folder):
    (folder / "my coin.bn").write_text(original := "P(A) = 0.5  # from my notes\n")
    piped("P(A) = 1/3", "save", "P(B) = 1", 'save "my coin.bn"', model="my coin.bn")
    assert (folder / "my coin.bn").read_text() == "P(A) = 1/3  # from my notes\nP(B) = 1\n"
    assert (folder / "my coin.bn.bak").read_text() == original


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("P(Wet=T) == 0.21", None),
        ("P(Wet=T) == 2.1e-1  # a comment", None),
        ("P(Wet == T) == 106 / 500", None),
        ("count Rains or Wet == 73/100", None),
        ("P(Wet=T) == 0.210", "but it is 0.212"),
        ("P(Wet=T) == 0", "but it is 53/250"),
        ("P(Wet=T) == 212000000000000001/1000000000000000000", "but it is 53/250"),
        ("P(Wet=T) == 0.2 +- 0.01", "but it is"),
        ("P(Wet=T) == 1/0", "divides by zero"),
        ("P(Wet) == 0.212", "but it is [0.212"),
        ("P(Rains | Wet=F) == {T: 259/394, F: 135/394}", None),
        ("P(Rains | Wet=F) == {F: 135/394, T: 259/394}", None),
        ('P(Rains | Wet=F) == {no: 0.343, "T": 0.65 +- 0.01,}', None),
        ("P(Rains | Wet=F) == {T: 135/394, F: 259/394}", "but it is {T: 259/394 (0.657"),
        ("P(Metal | Rusty=T) == {T: 1}", None),
        ("P(Rains) == {T: 0.7}", "but it is {T: 0.7, F: 0.3}"),
        ("P(Metal, Outside) == {F: [0.02, 0.08], T: {F: 0.72, T: 0.18}}", None),
        ("P(Metal, Outside) == [[0.18, 0.72], [0.02, 0.08]]", None),
        ("P(Metal, Outside) == [[0.18, 0.02], [0.72, 0.08]]", "but it is [0.18"),
        ("P(Wet | Metal, Rusty) == {T: {T: [0.68, 0.32], F: [0.06, 0.94]}}", "give a value for F"),
        ("P(Rains) == 0.7, 0.3", None),
        ("P(Rains) == {T: 0.7, Flase: 0.3}", "Rains has no state Flase. Did you mean F?"),
        ("P(Rains) == {T: 0.7, T: 0.3}", "T is given twice"),
        ("P(Rains) == {T: 0.7, true: 0.3}", "T is given twice"),
        ("Rains of marginals == {F: 3/10, T: 7/10}", None),
        ("states of map Rains | Wet=F == {Wet: F, Rains: T}", None),
        ("states of map Rains == {Rains: F}", "but it is {Rains: T}"),
        ("set of mpe | do(Wet=T) == [Wet]", None),
        ("set of mpe == []", None),
        ("Rains ⊥ Wet == structural", "but it is dependent"),
        ("Rains ⊥ Wet == dependant", "no verdict named dependant"),
        ("P(Wet=T) = 0.212", "write expect QUERY == VALUE"),
        ("wdth of info == 2", "no field named wdth"),
    ],
)
def test_expectations(claim, message):
    result = piped(f"expect {claim}", status=int(bool(message)))
    assert message in result.stderr if message else result.stdout.startswith("ok: ")


@pytest.mark.parametrize(
    "claim",
    [
        *(
            f"P(Rains) == {value}"
            for value in [
                "{T 0.7, F 0.3}",
                "{T: 0.7 F: 0.3}",
                "{T: 0.7, F: }",
                "{T: 0.1, F: three}",
                "{0.7, 0.3}",
                "[T: 0.7, F: 0.3]",
                "T: 0.7 F: 0.3",
                "[0.7 0.3]",
                "[0.7,, 0.3]",
                "[0.7, 0.3}",
                "[0.7, 0.3] 1",
                "(0.7, 0.3)",
                "[0.7, 0.3, oops]",
            ]
        ),
        "P(Rains=T) == 0.7.0",
        "P(Rains=T) == 0.7 +-",
        "P(Rains=T) == {T: 0.7}",
        "sat == maybe",
    ],
)
def test_a_value_that_cannot_be_read_is_never_a_mismatch(claim):
    message = piped(f"expect {claim}", status=1).stderr
    assert "cannot read" in message
    assert "but it is" not in message


def test_a_script_finds_its_files_and_stops_at_the_first_error(folder):
    (folder / "course").mkdir()
    (folder / "course" / "coin.bn").write_text("P(Heads) = 1/2")
    text = "\ufeffload coin.bn\r\n\r\nexpect P(Heads=T) == 0.5\r\nP(Haeds)\r\nP(Heads)\r\n"
    (folder / "course" / "key.pgm").write_text(text)
    result = cli("run", "course/key.pgm", status=1)
    assert result.stdout == "ok: P(Heads=T) == 0.5\n"
    assert "course/key.pgm:4: error: no variable named Haeds" in result.stderr
    (folder / "loop.pgm").write_text("run loop.pgm")
    assert "cannot run itself" in cli("run", "loop.pgm", status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", scripts())
def test_the_lectures_check_themselves_and_draw(folder, name):
    text, result = scripts()[name].read_text(), cli("run", name)
    assert result.stdout.count("ok: ") == text.count("\nexpect ") > 5
    assert {path.name for path in folder.glob("*.pdf")} == set(re.findall(r"\w+\.pdf", text))


def test_every_command_has_an_example():
    for name in Repl().commands:
        assert "Example: " in piped(f"help {name}").stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("marg", ["marginals"]),
        ("draw --the", ["--theme"]),
        ("draw --theme d", ["dark"]),
        ("P(R", ["Rains", "Rusty"]),
        ("P(ru", ["Rusty"]),
        ("P(Wet | Sky = ", ["clear", '"light rain"']),
        ('observe Sky in {clear, "l', ['"light rain"']),
        ("map X[", ["X[1]", "X[2]"]),
        ("load rus", ["rusty_robot"]),
        ("learn ro", ["ws.csv"]),
        ("predict rows.csv --target W", ["Wet"]),
        ("help lan", ["language"]),
        ("set exact o", ["on", "off"]),
        ("run gr", ["graphical_models"]),
    ],
)
def test_completion(folder, typed, offered):
    (folder / "rows.csv").touch()
    repl = Repl()
    repl.feed(["load rusty_robot", 'var Sky in {clear, "light rain"}', "var X[1..2]"])
    found = Completions(repl).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in found] == offered


def test_pygments_finds_the_lexer():
    lexer = get_lexer_for_filename("robot.bn")
    assert type(lexer) is type(get_lexer_by_name("pgm"))
    assert (Keyword, "var") in lexer.get_tokens("var A")
    for path in [*bundled().values(), *scripts().values()]:
        kinds, texts = zip(*lexer.get_tokens(path.read_text()), strict=True)
        assert Error not in kinds
        assert "".join(texts) == path.read_text()


def test_names_stay_text_in_html():
    model = pgm.parse('var "<b>$" in {"&x$", "</td>"} P("<b>$") = uniform P(B | "<b>$") = *: 0.5')
    query = 'P("<b>$" | B)'
    results = [model.ask(query), model.marginals(), model.ask('B ⊥ "<b>$"'), model.mpe()]
    for result in [*results, pgm.explain(model, query)]:
        page = ElementTree.fromstring(f"<div>{result._repr_html_().replace('&nbsp;', ' ')}</div>")
        assert "<b>$" in "".join(page.itertext())
    assert "<b>" not in model._repr_html_()
