import csv
import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gate.core.errors import GateError
from gate.files.documents import parse_json, parse_yaml, typed
from gate.files.tables import read_table

CLEAN = [("señor, hola", "007"), ("café", "no")]
SEMICOLONS = "text;label\r\nseñor, hola;007\r\ncafé;no\r\n"
COMMAS = 'text,label\n"señor, hola",007\ncafé,no\n'


def workbook(*sheets, formats=None):
    book = Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(data := io.BytesIO())
    return data.getvalue()


def pairs(suite):
    return [
        (suite.target.inputs.render(case)[0]["content"].removeprefix("Label this: "), case.checks[0].value)
        for case in suite.cases
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("c.csv", SEMICOLONS.encode(codec)) for codec in ("utf-8", "utf-8-sig", "utf-16")),
        ("c.csv", "sep=;\n" + SEMICOLONS),
        ("c.csv", "Triage cases, January;;\n;;\n" + SEMICOLONS + ";;\n\n"),
        ("c.csv", "Text\n\n" + COMMAS),
        ("c.csv", f"```csv\n{COMMAS}```\n"),
        ("c.csv", f"Here are the cases:\n\n~~~\n{SEMICOLONS}~~~"),
        ("c.csv", COMMAS.replace("text,label", " TEXT ,Label,,")),
        ("c.csv", 'text, label\n"señor, hola", 007\ncafé, no\n'),
        ("c.csv", '"text" ,"label" \n"señor, hola"  ,"007"\t\ncafé, "no" '),
        ("c.tsv", 'text\tlabel\n"señor, hola" \t007\ncafé\t"no" \n'),
        ("c.csv", COMMAS.replace("\n", "\r").encode()),
        ("c.TSV", SEMICOLONS.replace(";", "\t").encode("utf-16")),
        (
            "c.jsonl",
            '{"text": "señor, hola", "label": "007"}\n\n{"Text": "café", "LABEL": "no"}'.encode("utf-8-sig"),
        ),
        ("c.json", json.dumps([{"text": text, "label": label} for text, label in CLEAN]).encode("utf-16")),
        (
            "c.yml",
            "cases:\n  - text: señor, hola\n    label: 007\n  - {text: café, label: no}\n".encode(
                "utf-8-sig"
            ),
        ),
        (
            "c.xlsx",
            workbook(
                [["Notes"]],
                [["My cases"], [], ["Text", "Label"], ["señor, hola", 7], [], CLEAN[1]],
                formats={"B4": "000"},
            ),
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_cases(load, name, content):
    assert pairs(load({name: content}, name)) == CLEAN


@pytest.mark.parametrize("text", ["✅ café 42 señor → done", "a {# b {{7*7}}", "```", " padded "])
def test_a_cases_text_reaches_the_model_unchanged(load, text):
    assert pairs(load({"cases.csv": f"text,label\n{text},x\n".encode()})) == [(text, "x")]


@pytest.mark.parametrize(
    "value", ["no", "yes", "007", "1.10", "2024-01-05", "12:30", "True", "1e3", "5", "0x1F"]
)
def test_yaml_values_are_compared_as_typed(load, value):
    assert pairs(load({"c.yml": f"- {{text: {value}, label: {value}}}"}, "c.yml")) == [(value, value)]


@pytest.mark.parametrize("mark", ["\u2028", "\u2029", "\x85"])
@pytest.mark.parametrize("style", ["|-\n    {}", ">-\n    {}", "{}", "'{}'", '"{}"'])
def test_unicode_line_separators_are_text_in_yaml(load, mark, style):
    text = f"one {mark}two \U000f0000"
    suite = load({"c.yml": f"- text: {style.format(text)}\n  label: x\n- {{text: b, label: y}}"}, "c.yml")
    assert pairs(suite) == [(text, "x"), ("b", "y")]
    assert suite.cases[1].where.line == 3 + style.count("\n")


def test_a_spreadsheets_numbers_and_dates_read_as_shown(load):
    rows = [["text", "label"], [datetime(2024, 1, 5), 1.1], [True, 0.1 + 0.2]]
    suite = load({"c.xlsx": workbook(rows, formats={"B2": "0.00"})}, "c.xlsx")
    assert pairs(suite) == [("2024-01-05", "1.10"), ("true", "0.3")]


def test_two_sheets_that_fit_need_a_name(load, refusal):
    book = {"c.xlsx": workbook([["text", "label"], CLEAN[0]], [["text", "label"], CLEAN[1]])}
    assert "c.xlsx#S1" in refusal(book, "c.xlsx")
    assert pairs(load(book, "c.xlsx#S2")) == [CLEAN[1]]


def test_unquoted_json_in_a_cell_arrives_whole(load):
    assert pairs(load({"cases.csv": 'text,label\nhi,{"answer":""}\n'})) == [("hi", '{"answer":""}')]


def test_globs_and_inline_cases_mix(load):
    files = {"more/b.jsonl": '{"text": "b", "label": 2}', "more/deep/a.csv": "text,label\na,1\n"}
    suite = load(files, "['more/**/*.{csv,jsonl}', {text: c, label: 3}]")
    assert pairs(suite) == [("b", "2"), ("a", "1"), ("c", "3")]


def test_meaningful_columns(load):
    rows = "ID,text,label,Tags,Critical,Group,checks\n"
    rows += '1,a,b,"Refunds; EU",x,doc,"contains-all: ""1,000"",stock"\n'
    (case,) = load({"cases.csv": rows}).cases
    assert case.id == "1"
    assert case.tags == ("refunds", "eu")
    assert case.critical
    assert case.group == "doc"
    assert case.checks[1].value == ("1,000", "stock")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "id,text,label\n1,a,b\n\n1,c,d\n", "c.csv:4: The id '1' is also used at c.csv:2"),
        ("c.csv", "text,label\n", "There are no cases"),
        ("c.csv", "", "There are no cases"),
        ("c.csv", 'text,label\nhi,{"a":1,"b":2}\n', "c.csv:2: The quotes"),
        ("c.csv", "text,label\na,b\nwell, hello,c\n", "c.csv:3: This row has 3 cells"),
        ("c.csv", 'text,label\n"open,b\nc,d\n', "c.csv:2: The quotes"),
        ("c.csv", "text,label,Label\na,b,c\n", "c.csv:1: The column 'label' appears twice"),
        ("c.csv", "text,lable\na,b\n", "Did you mean 'lable'?"),
        ("c.csv", "text,label,critical\na,b,maybe\n", "c.csv:2: Under 'critical'"),
        ("c.csv", b"\x00\x01\x02", "not UTF-8 text"),
        ("c.xlsx", "text,label", "not a readable xlsx"),
        (
            "c.json",
            '[\n{"id": 1, "text": "a", "label": "b"},\n{"id": 1, "text": "a", "label": "b"}]',
            "c.json:3",
        ),
        ("c.jsonl", '{"text": "a", "label": "b"}\n{oops}\n', "c.jsonl:2: This is not valid JSON"),
        ("c.yml", "- just text", "c.yml:1: A case holds columns"),
        ("c.doc", "text", "Save it as one of"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(refusal, name, content, message):
    assert message in refusal({name: content}, name)


quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
cell = st.text(st.sampled_from("ab ,;\t|\"'\n{}é✅"), max_size=8).map("x{}".format)
scalar = st.none() | st.booleans() | st.integers() | st.text(st.sampled_from("ab1 :#\"'\n-é"), max_size=6)
data = st.recursive(
    scalar, lambda inner: st.lists(inner) | st.dictionaries(st.text("abc", min_size=1), inner), max_leaves=8
)


@quick
@given(
    st.lists(st.tuples(cell, cell), min_size=1), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"])
)
def test_any_table_reads_back_as_written(rows, delimiter, codec):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("text", "label"), *rows])
    read = read_table(text.getvalue().encode(codec), "t.csv", ["text", "label"])
    assert [(row["text"], row["label"]) for row in read] == rows


@quick
@given(st.lists(st.tuples(cell, cell), min_size=1), st.sampled_from(",;\t|"), st.text(" ", max_size=2))
def test_blanks_round_quoted_cells_change_nothing(rows, delimiter, pad):
    lines = [delimiter.join(pad + '"' + text.replace('"', '""') + '"' + pad for text in row) for row in rows]
    table = "\n".join([f"text{delimiter}label", *lines])
    assert [tuple(row.values()) for row in read_table(table.encode(), "t.csv", ["text", "label"])] == rows


@quick
@given(data)
def test_any_data_reads_back_as_written(value):
    text = json.dumps(value, ensure_ascii=False)
    assert typed(parse_json(text, "d")) == typed(parse_yaml(text, "d")) == value


@quick
@given(st.text(st.sampled_from('a1 \n:-[]{},"&*!<|>#?'), max_size=20))
def test_any_text_gives_data_or_a_message_that_names_the_file(text):
    for read in (parse_yaml, parse_json, lambda text, name: list(read_table(text.encode(), name))):
        try:
            json.dumps(read(text, "the-file"))
        except GateError as error:
            assert str(error).startswith("the-file")
