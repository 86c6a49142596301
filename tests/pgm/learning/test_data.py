"""Data as people save it."""

import gzip

import pandas as pd
import pytest

import pgm

CLEAN = "Size,Late,Floor\nsmall,T,1\nlarge,F,2\nsmall,F,10\n"
DECLARED = "var Size in {small, large} var Late in {T, F} var Floor in {1, 2, 10} "
OPEN = "P(Size) = ? P(Late) = ? P(Floor) = ?"


@pytest.fixture
def read(tmp_path):
    def read(text, model=DECLARED + OPEN, **options):
        path = tmp_path / "rows.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return pgm.encode(pgm.parse(model), path, **options)

    return read


SAVED = [
    CLEAN.replace(",", ";"),
    CLEAN.replace(",", "\t"),
    CLEAN.replace(",", " , "),
    CLEAN.replace(",", "\u00a0,"),
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    'Late trains, 2024;\n"by size\n\n' + CLEAN,
    "Size\n" + CLEAN,
    CLEAN.replace("Size,Late", "SIZE,late"),
    CLEAN.replace(",1\n", ",1.0\n").replace(",2", ",2.00"),
    CLEAN.replace("\n", ",\n").rstrip(),
    '"",Floor,Note,Late,Size\n1,1,"a, ""b""\nc",T, "small"\n2,2,,F,large\n3,10,;,F,small\n',
]


@pytest.mark.parametrize("text", SAVED)
@pytest.mark.parametrize("model", [OPEN, DECLARED + OPEN])
def test_a_file_reads_as_the_clean_one(read, text, model):
    found, clean = read(text, model), read(CLEAN, model)
    assert (found.codes == clean.codes).all()
    assert all(found.model.states(v) == clean.model.states(v) for v in clean.model.variables)


def test_declared_states_answer_to_other_spellings(read):
    found = read("Size,Late,Floor\nSMALL,yes,1\nLarge,0.0,2\nsmall,FALSE,1e1\n")
    assert (found.codes == read(CLEAN).codes).all()


def test_open_states_are_sorted_unless_categorical(read):
    assert read(CLEAN, OPEN).model.states("Floor") == ("1", "2", "10")
    frame = pd.DataFrame({"A": pd.Categorical(["low"], ["low", "high"]), "B": [2.0]})
    model = pgm.encode(pgm.parse("arcs A -> B"), frame).model
    assert (model.states("A"), model.states("B")) == (("low", "high"), ("2",))


def test_spellings_of_open_states(read):
    assert read("A\nyes\nTRUE\n0\n", "P(A) = ?").model.states("A") == ("T", "F")
    with pytest.warns(pgm.InputWarning, match="male and Male are taken as one state"):
        assert read("A\nmale\nMale\nmale\n", "P(A) = ?").model.states("A") == ("male",)
    with pytest.warns(pgm.InputWarning, match="different states"):
        assert read("A\nAA\nAa\naa\n", "P(A) = ?").model.states("A") == ("AA", "Aa", "aa")


def test_headings_that_look_like_values(read):
    model = """var "2020" in {"01", "1"} var "TRUE" in {T, F} arcs "2020" -> "TRUE" """
    assert read("2020,TRUE\n1,false\n01,true\n", model).codes.tolist() == [[1, 1], [0, 0]]


def test_none_is_a_state(read):
    fitted = read("A\nNone\nNone\nMild\nSevere\n", "P(A) = ?").learn()
    assert [fitted.table("A")[state] for state in ("None", "Mild", "Severe")] == [0.5, 0.25, 0.25]
    with pytest.warns(pgm.InputWarning, match="keep_default_na"):
        pgm.encode(fitted, pd.DataFrame({"A": [None, "Mild"]}))


def test_gaps_unless_they_are_states(read):
    text = "A,B\nNA,NA\n?,?\n,x\nEU,\n"
    codes = read(text, "var A in {EU, NA} arcs A -> B").codes
    assert codes.tolist() == [[1, -1], [-1, -1], [-1, 0], [0, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n" + CLEAN + "\nsmal,T,1\n", r"row 7 of .*column Size: .*Did you mean small\?"),
        (CLEAN.replace("Floor", "Flor"), r"no column Floor\. Is it the column Flor\?"),
        (CLEAN + "small,T,1,2\n", "row 5 has 4 cells, but the header has 3"),
        (CLEAN + '"small,T,1\n', "quotation mark in row 5 is never closed"),
        ("Size,Late,Floor,Size\nsmall,T,1,large\n", "2 columns named Size"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(pgm.Error, match=message):
        read(text)


@pytest.mark.parametrize("form", ["{}", "{}.5", '"{},5"'])
def test_a_continuous_column_is_refused(read, form):
    with pytest.raises(pgm.Error, match="looks continuous"):
        read("Age\n" + "\n".join(map(form.format, range(40))), "P(Age) = ?")


@pytest.mark.parametrize("count", ["-1", "", "many", "1e999"])
def test_counts_are_checked(read, count):
    with pytest.raises(pgm.Error, match=r"row 3 .* is not a count"):
        read(f"A,n\nx,2\ny,{count}\n", "P(A) = ?", counts="n")


def test_a_misspelt_column_is_not_ignored_silently(robot):
    with pytest.warns(pgm.InputWarning, match="Rians is ignored"):
        robot.predict(pd.DataFrame({"Rians": ["T"], "Wet": ["T"]}), "Rusty")
    with pytest.raises(pgm.Error, match="no column of the data is named after a variable"):
        robot.predict(pd.DataFrame({"x": ["T"]}), "Rusty")


def shares(data, name):
    table = data.learn().table(name, exact=True)
    return {state: str(table[state]) for state in table.states[0]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "|"),
        "| Size | Late | Floor |\n|:---|---|--:|\n|small|T|1|\n| large | F | 2 |\n|small|F|10|\n",
        f"Here is your table:\n\n```csv\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"Weight\n(kg, approx)",' + CLEAN.replace("\n", "\n70,", 3),
        'Size,Late,Floor,"A,\nB,\nC"\nsmall,T,1,\nlarge,F,2,\nsmall,F,10,\n',
        CLEAN.replace("Floor", "Floor,,"),
    ],
)
def test_more_ways_to_save_a_table(read, text):
    assert read(text, OPEN).codes.tolist() == read(CLEAN, OPEN).codes.tolist()


def test_a_heading_of_two_lines_does_not_shift_the_columns(read):
    text = '"Weight\n(kg, approx)",Sex,Smoker\n70,m,yes\n60,f,no\n55,f,no\n'
    assert shares(read(text, "P(Sex) = ?"), "Sex") == {"f": "2/3", "m": "1/3"}


def test_a_code_fence_is_no_state(read):
    assert shares(read("```\nA\nx\ny\nx\n```\n", "P(A) = ?"), "A") == {"x": "2/3", "y": "1/3"}
    with pytest.warns(pgm.InputWarning, match="code fence, which leaves out row 5"):
        assert shares(read("```\nA\nx\n```\nEnjoy!\n", "P(A) = ?"), "A") == {"x": "1"}


@pytest.mark.parametrize(("one", "other"), [("250.1", "250.10"), ("01", "1"), ("2.0", "2.00")])
def test_codes_that_are_one_number_stay_apart(read, one, other):
    text = f"Code\n{one}\n{other}\n{other}\n401.9\n"
    with pytest.warns(pgm.InputWarning, match=f"{other} and {one} are taken as different"):
        assert shares(read(text, "P(Code) = ?"), "Code") == {
            one: "1/4",
            other: "1/2",
            "401.9": "1/4",
        }
    with pytest.warns(pgm.InputWarning, match=f"{one} and {other} are taken as the one state"):
        read(text, f'var Code in {{"{one}", 401.9}} P(Code) = ?')


def test_a_whole_number_with_and_without_its_point_is_one_state(read):
    assert shares(read("A\n1\n1.0\n2.0\n", "P(A) = ?"), "A") == {"1": "2/3", "2": "1/3"}


@pytest.mark.parametrize("model", ["arcs A -> B", "var A in {x, y} var B in {u, v} arcs A -> B"])
def test_a_short_row_is_named(read, model):
    with pytest.warns(pgm.InputWarning, match="row 3 of .* has fewer cells than the header's 2"):
        read("A,B\nx,u\ny\nx,v\ny,v\n", model)
    with pytest.warns(pgm.InputWarning, match="row 6 of .* has fewer cells"):
        read('Title\nA,B,C\nx,u,"1\n2"\n\ny,,\ny,v\n', model)


def test_what_other_programs_write_for_a_gap(read):
    text = "A\nyes\nno\nyes\nN/A\nNULL\nNaN\n#N/A\n"
    with pytest.warns(pgm.InputWarning, match="#N/A, N/A, NULL and NaN are taken as gaps"):
        assert shares(read(text, "P(A) = ?"), "A") == {"no": "1/3", "yes": "2/3"}
    declared = shares(read(text, 'var A in {yes, no, "N/A"} P(A) = ?'), "A")
    assert declared == {"yes": "1/2", "no": "1/4", "N/A": "1/4"}


@pytest.mark.parametrize("mark", ["-", ".", "Missing", "-999"])
def test_what_may_be_a_gap_draws_a_warning(read, mark):
    with pytest.warns(pgm.InputWarning, match="If it marks a gap"):
        read(f"A\nyes\nno\n{mark}\n{mark}\n", "P(A) = ?")


def test_plus_and_minus_are_states(read):
    assert shares(read("A\n+\n-\n", "P(A) = ?"), "A") == {"+": "1/2", "-": "1/2"}


NUMBERS, WORDS = "1,36\n2,37\n" * 10, "low,cold\nhigh,warm\n" * 10


@pytest.mark.parametrize(
    ("rows", "number"),
    [
        ("mg,degC\n" + NUMBERS, 2),
        ("mg,\n1,36\n2,37\n", 2),
        (NUMBERS + "Total,730\n", 22),
        (NUMBERS + "1O,36\n" + NUMBERS, 22),
        ("How much?,How warm?\n" + WORDS, 2),
        (WORDS + "Source: a survey,\n", 22),
        (WORDS + "Dose,Temp\n" + WORDS, 22),
    ],
)
def test_a_row_that_is_not_data_is_named(read, rows, number):
    with pytest.warns(pgm.InputWarning, match=f"row {number} of .* is unlike the rest"):
        read("Dose,Temp\n" + rows, "arcs Dose -> Temp")


@pytest.mark.parametrize("rows", [WORDS + "rare,cold\n", NUMBERS + "3+,36\n", "a,b\nc,d\ne,f\n"])
def test_a_rare_state_is_no_stray_row(read, rows):
    assert len(read("Dose,Temp\n" + rows, "arcs Dose -> Temp")) == rows.count("\n")


def test_data_above_the_header_are_named(read):
    with pytest.warns(pgm.InputWarning, match="header is row 2, which leaves out row 1"):
        read("low,cold\nDose,Temp\n" + WORDS, "arcs Dose -> Temp")


@pytest.mark.parametrize(
    "states",
    [
        ["0-4", "5-9", "10-14", "15-99", "100+"],
        ["<5", "5", "6 to 10", ">10", "unknown"],
        ["Under 18", "18–64", "65 and over", "Over 100"],
        ["(-inf, -10]", "(-10, -2.5]", "(-2.5,100]", "(100,200]"],
        ["$500-$999", "$1,000-$9,999", "$10,000+"],
        ["900-999", "1k-5k", "10k+"],
        ["stage2", "stage10"],
    ],
)
def test_ranges_are_in_order(states):
    frame = pd.DataFrame({"Age": states[::-1]})
    assert pgm.encode(pgm.parse("P(Age) = ?"), frame).model.states("Age") == tuple(states)


def test_a_point_in_a_count_may_mark_thousands(read):
    with pytest.warns(pgm.InputWarning, match=r"1\.250 is read as a decimal point"):
        read("A;n\nx;1.250\ny;750\n", "P(A) = ?", counts="n")


ILL = "P(Smoker) = .3  P(Old) = .5  P(Ill | Smoker, Old) = TT: .9 TF: .7 FT: .2 FF: .1"


def test_a_renamed_input_is_named():
    model, frame = pgm.parse(ILL), pd.DataFrame({"Tobacco": ["T", "F"], "Old": ["T", "T"]})
    with pytest.warns(pgm.InputWarning, match="no column for Smoker, and no variable for Tobacco"):
        model.predict(frame, "Ill")
    with pytest.warns(pgm.InputWarning, match="no column for Smoker and Ill"):
        model.log_likelihood(frame)


def test_labels_of_rows_are_not_taken_for_a_renamed_input():
    frame = pd.DataFrame({"Patient": ["Ann", "Bo", "Cy"], "Old": "T", "Ill": "T"})
    assert pgm.parse(ILL).predict(frame, "Ill")["T"].tolist() == pytest.approx([0.41] * 3)


@pytest.mark.parametrize(
    ("text", "model", "message"),
    [
        ("A B\nx u\n", "arcs A -> B", "The separator between cells must be"),
        ("A:B\nx:u\n", "arcs A -> B", "The separator between cells must be"),
        ("x,u\ny,v\n", "arcs A -> B", "no column A. Its columns are x and u"),
        (
            "Clinic survey\n\nSmokes,Tumour\nyes,no\nno,no\n",
            "arcs Smoker -> Cancer",
            r"no column Smoker\. Is it the column Smokes\?",
        ),
        (b"PK\x03\x04\x14\x00\xff", "arcs A -> B", "is a workbook. Save it as .xlsx"),
    ],
)
def test_a_message_points_at_the_cause(read, text, model, message):
    with pytest.raises(pgm.Error, match=message) as caught:
        read(text, model)
    assert "--hidden" not in caught.value.message


@pytest.mark.parametrize("typo", ["wram", "warmm", "wam", "warm."])
def test_a_typo_in_an_open_column_is_named(read, typo):
    with pytest.warns(pgm.InputWarning, match=r"row 22 of .*column Temp: .* Is it warm\?"):
        read(f"Dose,Temp\n{WORDS}low,{typo}\n", "arcs Dose -> Temp")


@pytest.mark.parametrize(
    ("common", "rare"), [("II", "III"), ("typical", "atypical"), ("+ve", "-ve")]
)
def test_states_may_differ_by_a_letter(read, common, rare):
    assert len(shares(read("A\n" + f"{common}\n" * 9 + rare, "P(A) = ?"), "A")) == 2


def test_decimal_commas_match_declared_states(read):
    model = "var A in {0.5, 1.5, 1500} arcs A -> B"
    assert read("A;B\n1,5;x\n0,50;x\n", model).codes[:, 0].tolist() == [1, 0]
    with pytest.raises(pgm.Error, match="row 2"):
        read("A;B\n1,500;x\n", model)


def test_predict_names_a_blank_row_that_shifts_its_answers(robot, tmp_path):
    (path := tmp_path / "new.csv").write_text("Rains,Outside\nT,T\n,\nF,F\n\n")
    with pytest.warns(pgm.InputWarning, match="the rest move up past row 3 of"):
        assert len(robot.predict(path, "Wet")) == 2


def test_the_margins_of_a_table_of_counts_are_named(read):
    with pytest.warns(pgm.InputWarning, match="the rows of Sum add up to all the others"):
        read("A,B,n\nx,u,1\ny,u,2\nSum,u,3\nx,v,4\ny,v,5\nSum,v,9\n", "arcs A -> B", counts="n")
    assert len(read("A,n\nnone,1\nsome,2\nall,4\n", "P(A) = ?", counts="n")) == 3


@pytest.mark.parametrize("heading", ["count(*)", "cnt", "Count of A", "Total", "size", "0"])
def test_counts_under_any_usual_heading_are_noticed(read, heading):
    with pytest.warns(pgm.InputWarning, match="each row counts once"):
        read(f"A,{heading}\nx,10\ny,1\n", "P(A) = ?")
    assert len(read(f"A,{heading}\nx,10\ny,1\nx,3\n", "P(A) = ?")) == 3


def test_counts_may_be_in_the_column_that_pandas_names_0():
    frame = pd.DataFrame({"A": list("xxy")}).groupby("A").size().reset_index()
    assert shares(pgm.encode(pgm.parse("P(A) = ?"), frame, counts=0), "A")["x"] == "2/3"
    with pytest.raises(pgm.Error, match="name of a column, not a Series"):
        pgm.encode(pgm.parse("P(A) = ?"), frame, counts=frame[0])


def test_rows_within_a_stray_quotation_are_named(read):
    with pytest.warns(pgm.InputWarning, match="in row 2 of .*stray quotation mark"):
        read('A,B,note\nx,u,"big\nx,v,\ny,v,5"\ny,u,\n', "arcs A -> B")


def test_a_row_between_two_ditto_marks_is_named(read):
    with pytest.warns(pgm.InputWarning, match="in row 3 of .*stray quotation mark"):
        read('A,B,note\nx,u,same day\nx,v,"\ny,v,"\ny,u,late\n', "arcs A -> B")


def test_gzipped_data_under_another_name_is_called_that(tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(gzip.compress(b"A\nx\n"))
    with pytest.raises(pgm.Error, match="is gzipped"):
        pgm.learn(pgm.parse("P(A) = ?"), path)


def test_na_may_be_a_place(read):
    with pytest.warns(pgm.InputWarning, match="NA is taken as a gap"):
        read("A\nEU\nNA\n", "P(A) = ?")


def test_headings_in_bold(read):
    data = read("| **A** | **B** |\n|---|---|\n| r | y |\n| b | n |\n", "arcs A -> B")
    assert shares(data, "A") == {"b": "1/2", "r": "1/2"}


def test_row_names_without_a_heading_get_a_hint(read):
    with pytest.raises(pgm.Error, match="give it a heading too"):
        read('"A"\t"B"\n"1"\t"r"\t"y"\n', "arcs A -> B")


def test_single_precision_gains_no_digits():
    frame = pd.DataFrame({"A": [0.1, 0.2]}, dtype="float32")
    assert pgm.encode(pgm.parse("P(A) = ?"), frame).model.states("A") == ("0.1", "0.2")


def test_a_bundled_table_that_was_not_copied_is_pointed_to(robot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(pgm.Error, match=r"pgm examples umbrellas\.csv > umbrellas\.csv"):
        pgm.learn(robot, "umbrellas.csv")


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        ("Yes yes Y No no N", "TF"),
        ("Y y Y N n n", "TF"),
        ("Y Y Y N N N", "NY"),
        ("t f y n t f", "fnty"),
    ],
)
def test_y_and_n_are_answers_unless_they_stand_among_other_letters(cells, states):
    rows = pd.DataFrame({"A": cells.split()})
    model = pgm.learn(pgm.parse("P(A) = ?"), rows)
    assert model.states("A") == tuple(states)
    assert model.query("A").values.max() == pytest.approx(1 / 2 if len(states) == 2 else 1 / 3)
