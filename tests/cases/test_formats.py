import datetime
import gzip
import json
import unicodedata
import zipfile

import openpyxl
import pytest

from goldgate.cases.case import Case
from goldgate.cases.reading import as_row
from support.golden_sets import read, refusal

CSV = """\
case_id,input,scenario_type,must_contain,expected_tools,max_cost_usd
007,환불해 주세요,normal,환불,refund,0.05
008,NA,attack,1.50,[],5
009,null,boundary,12:30,,
"""
CASES = (
    Case(
        case_id="007",
        input="환불해 주세요",
        must_contain=["환불"],
        expected_tools=[{"name": "refund"}],
        max_cost_usd=0.05,
    ),
    Case(case_id="008", input="NA", scenario_type="attack", must_contain=["1.50"], expected_tools=[], max_cost_usd=5),
    Case(case_id="009", input="null", scenario_type="boundary", must_contain=["12:30"]),
)
HEADER, *ROWS = CSV.splitlines()
RECORDS = [
    '{"test_id": "007", "User Input": "환불해 주세요", "must_contain": "환불",'
    ' "expected_tool_call": "refund", "max_cost_usd": 0.05}',
    '{"caseId": "008", "input": "NA", "scenario_type": "attack", "must_contain": [1.50],'
    ' "expected_tools": [], "max_cost_usd": 5.0}',
    '{"case_id": "009", "input": "null", "scenario_type": "boundary", "must_contain": ["12:30"],'
    ' "expected_tools": null}',
]
YAML = """\
name: refunds
cases:
  - {case_id: 007, input: 환불해 주세요, must_contain: 환불, expected_tools: [refund], max_cost_usd: 0.05}
  - {case_id: 008, input: NA, scenario_type: attack, must_contain: [1.50], expected_tools: [], max_cost_usd: 5}
  - case_id: 009  # a comment
    input: null
    scenario_type: boundary
    must_contain: 12:30
    expected_tools: null
"""
SAVED = {
    "bom.csv": CSV.encode("utf-8-sig"),
    "cp949.csv": CSV.encode("cp949"),
    "utf16.txt": CSV.replace(",", "\t").encode("utf-16"),
    "utf16-no-mark.csv": CSV.encode("utf-16-le"),
    "crlf.CSV": CSV.replace("\n", "\r\n"),
    "nfd.csv": unicodedata.normalize("NFD", CSV),
    "semicolons.csv": "sep=;\n" + CSV.replace(",", ";").replace("0.05", "0,05"),
    "spaces.csv": CSV.replace(",", ", "),
    "title.csv": "Refund cases, March\nSource,the help desk\n\n" + CSV.replace("\n008", "\n,,,,,\n\n008"),
    "headers.csv": CSV.replace(HEADER, HEADER.replace("_", " ").upper()).replace("attack", " Attack "),
    "reversed.csv": "\n".join([HEADER, *ROWS[::-1]]),
    "joined.csv": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "pandas.csv": "\n".join(f"{index},{row}" for index, row in zip(["", 0, 1, 2], [HEADER, *ROWS], strict=True)),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "tabs.tsv": CSV.replace(",", "\t"),
    "lines.jsonl": "\n\n".join(RECORDS),
    "lines.json": "\n".join(RECORDS),
    "units.csv": CSV.replace("0.05", "$0.05").replace(",5\n", ",5 USD\n"),
    "pasted.csv": CSV.replace("007", "\u200b007"),
    "list.json": f"[{','.join(RECORDS)}]",
    "wrapped.json": f'{{"version": 2, "cases": [{",".join(RECORDS)}]}}',
    "plain.yaml": YAML,
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_cases_and_version(tmp_path, name):
    dataset = read(tmp_path / name, SAVED[name])
    assert dataset.cases == CASES
    assert dataset.version == read(tmp_path / "clean.csv", CSV).version


def test_a_version_is_the_same_in_every_release(tmp_path):
    # sha256 of [{"case_id":"a","input":"hi","must_contain":["x"]}]
    assert read(tmp_path / "a.csv", "case_id,input,must_contain\na,hi,x").version == "54b93b527adc0f5f"


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp949") for word in ("환불", "홍길동", "불법", "새", "ㅋㅋ")),
        *((word, "cp1252") for word in ("año", "déjà vu", "à la carte")),
        ("退款", "gbk"),
        ("заказ", "cp1251"),
        ("dziękuję", "cp1250"),
    ],
)
def test_one_word_in_a_legacy_encoding_stays_whole(tmp_path, word, encoding):
    content = f"case_id,input,must_contain\n007,{word},ok\n".encode(encoding)
    assert read(tmp_path / "a.csv", content).cases[0].input == word


def test_ordinary_columns_and_tight_lists_are_not_taken_for_slips(tmp_path):
    row = "- {case_id: a, input: b, expected_items: [100,200], approver: x, reply: y, metadata.old: {max_tokens: 1}}"
    (case,) = read(tmp_path / "a.yaml", row).cases
    assert case.expected_items == (100, 200)
    assert case.metadata == {"approver": "x", "reply": "y", "old": {"max_tokens": 1}}
    assert read(tmp_path / "b.json", json.dumps([as_row(case)])).cases == (case,)


def test_a_folder_is_its_files_together(tmp_path):
    folder = tmp_path / "cases"
    (folder / "more").mkdir(parents=True)
    (folder / "a.csv").write_text("\n".join([HEADER, *ROWS[:2]]))
    (folder / "more" / "b.json").write_text(RECORDS[2])
    for other in ("README.md", "~$a.xlsx", ".hidden.csv"):
        (folder / other).write_text("not cases")
    assert read(folder).cases == CASES
    (folder / "old.xls").write_text("")
    assert "old.xls" in refusal(folder)


def test_yaml_keeps_text_as_text_and_types_in_state(tmp_path):
    content = """\
shared: &shared {risk_level: high}
cases:
  - <<: *shared
    case_id: 1e3
    user_goal: no
    expected_output: 2024-03-01
    must_not_contain: [null, True, 0x1F, off]
    initial_state: {zip: 01234, count: 2, price: 1.50, open: true, note: null, country: NO}
"""
    (case,) = read(tmp_path / "a.yaml", content).cases
    assert (case.case_id, case.input, case.expected_output, case.risk_level) == ("1e3", "no", "2024-03-01", "high")
    assert case.must_not_contain == ("null", "True", "0x1F", "off")
    assert case.initial_state == {"zip": "01234", "count": 2, "price": 1.5, "open": True, "note": None, "country": "NO"}


def test_other_columns_are_metadata_alike_in_every_format(tmp_path):
    sheet = read(tmp_path / "a.csv", "case_id,input,must_contain,Ticket No,Metadata.risk,note\na,hi,x,12,TRUE,\n")
    record = {"case_id": "a", "input": "hi", "must_contain": "x", "ticket_no": 12, "metadata.risk": True}
    assert sheet.cases[0].metadata == {"ticket_no": "12", "risk": "true"}
    assert read(tmp_path / "a.json", json.dumps([record])).version == sheet.version


def test_all_bad_rows_are_reported_at_once(tmp_path):
    message = refusal(
        tmp_path / "a.csv",
        """\
case_id,input,must_contian,risk_level,must_match,expected_json_schema,must_not_contain,expected_tools
a,one,,severe,,,,
b,two,,,(open,,,
c,three,,,,"{""type"": ""text""}",,
d,four,,,,,"['x', 'y']",
e,five,,,,,,"lookup, refund"
,six,,,x,,,
g,,,,x,,,
h,eight,,,,,,
h,nine,,,x,,,
j,ten, with a comma,,,,,,x
""",
    )
    for expected in (
        "must_contian: unknown field; did you mean `must_contain`?",
        "row 2: risk_level: 'severe' is not one of: low, medium, high, critical",
        "row 3: must_match: the pattern",
        "row 4: expected_json_schema: not a JSON Schema at $.type",
        "row 5: must_not_contain: not valid JSON",
        "row 6: expected_tools.0.name: 'lookup, refund' is not the name of one tool",
        "row 7: case_id: missing",
        "row 8: input: missing",
        "row 9: the case checks nothing",
        "row 10: case_id: 'h' is a duplicate",
        "row 11: column 9 has a value but no header",
    ):
        assert expected in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "case_id,input,must_contain\n", "holds no cases"),
        ("a.csv", "", "no header row"),
        ("a.csv", "case_id,input,Input,must_contain\na,b,c,d", "`input` stands twice"),
        ("a.csv", "case_id,test_id,input,must_contain\na,b,c,d", "also given under its other name"),
        ("a.csv", "case_id,input,must_contain,forbidden_tools\na,b,c,d", "did you mean `forbidden_actions`"),
        ("a.csv", 'case_id,input,must_contain\na,b,c\nb,"open,c\nc,d,e', "row 3: a quote is left open"),
        ("a.csv", 'case_id,input,expected_number\na,b,"1,234"', "may mean 1234 or 1.234"),
        ("a.csv", "case_id;input;expected_number\na;b;1.234", "may mean 1234 or 1.234"),
        ("a.tsv", "case_id\tinput\texpected_number\tmax_cost_usd\na\tb\t3.000\t0,5", "may mean 3000 or 3.000"),
        ("a.csv", CSV.encode() + b"010,caf\xe9,,x,,", "mixes encodings"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-20], "unfinished gzip"),
        ("a.json", '[{"case_id": "a", "input": "b", "input": "c"}]', "'input' stands twice"),
        ("a.json", '[{"case_id": "a", "input": "b", "max_cost_usd": NaN}]', "max_cost_usd: nan is not a value"),
        ("a.json", '[{"case_id": "a", "input": "b", "must_contain": [""]}]', "checks nothing"),
        ("a.yaml", "- {case_id: a, input: b, expected_json_schema: {$ref: '#/nowhere'}}", "item 1: expected_json"),
        ("a.yaml", "- {case_id: a, input: b, expected_json_schema: {name: string}}", "anything would pass"),
        ("a.jsonl", RECORDS[0] + "\n{broken\n5", "line 2: not valid JSON"),
        ("a.yaml", "- case_id: a\n  input: b\n  input: c", "line 3: the key 'input' stands twice"),
        ("a.yaml", "- case_id: a\n  input: Where is order #123?", "line 2: ` #` starts a comment"),
        ("a.yaml", "- {case_id: a, input: b, must_contain: [3,000]}", "would cut this number"),
        ("a.yaml", "- {case_id: a, input: b, must_contain: [환불 12,500원]}", "would cut this number"),
        ("a.yaml", "- {case_id: a, input: b, must_contain: c, budget: {max_cost_usd: 1}}", "nothing inside `budget`"),
        ("a.csv", "case_id,input,must_contain,required_tools\na,b,c,d", "did you mean `expected_tools`"),
        ("a.csv", "case_id;input;max_cost_usd\na;b;$1.234", "may mean 1234 or 1.234"),
        ("a.yaml", "- !!python/object/apply:os.getcwd []", "tags are not read"),
        ("a.yaml", "defaults: {max_tool_calls: 1}\n" + YAML, "`max_tool_calls` stands outside the list"),
        ("a.xlsx", "not a workbook", "no .xlsx workbook"),
        ("a.pdf", "", "Cannot tell the format"),
    ],
)
def test_what_cannot_be_read_for_sure_gets_a_message(tmp_path, name, content, cause):
    assert cause in refusal(tmp_path / name, content)


def workbook(path, *rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(path)
    return path


def test_workbook_cells_read_as_the_sheet_shows_them(tmp_path):
    def formats(book):
        for cell, shown in {"A3": "000", "C3": '#,##0"원"', "D3": "#,##0", "C4": "0%", "D4": "0%"}.items():
            book.active[cell].number_format = shown

    path = workbook(
        tmp_path / "a.xlsx",
        ["Golden set"],
        ["Case ID", "Input", "Must contain", "Expected number", "Handoff required"],
        [7, datetime.date(2024, 3, 1), 3000, 3000, True],
        [8.0, datetime.time(12, 30), 0.5, 0.5, False],
        change=formats,
    )
    assert read(path).cases == (
        Case(case_id="007", input="2024-03-01", must_contain="3,000원", expected_number=3000, handoff_required=True),
        Case(case_id="8", input="12:30", must_contain="50%", expected_number=0.5, handoff_required=False),
    )


def test_every_visible_sheet_of_cases_is_read_and_merged_cells_fill_down(tmp_path):
    header = ["case_id", "input", "must_not_contain"]

    def more(book):
        book.active.merge_cells("C2:C3")
        book.create_sheet("Notes", 0).append(["input", "what the user types"])
        for title, state in (("More", "visible"), ("Old", "hidden")):
            sheet = book.create_sheet(title)
            sheet.append(header)
            sheet.append([title, title, "other"])
            sheet.sheet_state = state

    path = workbook(tmp_path / "a.xlsx", header, ["a", "one", "sorry"], ["b", "two"], change=more)
    found = {case.case_id: case.must_not_contain for case in read(path).cases}
    assert found == {"a": ("sorry",), "b": ("sorry",), "More": ("other",)}


def test_a_formula_gives_its_saved_result_or_a_message(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["case_id", "input", "expected_number"], ["a", "sum", "=1+1"])
    assert "row 2: expected_number: a formula with no saved result" in refusal(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert read(tmp_path / "b.xlsx").cases[0].expected_number == 2


def test_workbook_errors_and_numbers_typed_as_doubtful_text_get_a_message(tmp_path):
    rows = ["case_id", "input", "expected_number"], ["a", "#REF!", 1], ["b", "x", "3.000"]
    message = refusal(workbook(tmp_path / "a.xlsx", *rows))
    assert "row 2: input: the cell holds the error #REF!" in message
    assert "row 3: expected_number: 3.000 may mean 3000" in message
