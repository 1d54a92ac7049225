"""However a table is saved, it reads the same."""

import gzip
import io
import json
import re
from datetime import date

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxlogit.files.source import Source
from maxlogit.files.tables.batches import read_batches
from maxlogit.files.tables.grid import TableOptions
from maxlogit.files.tables.training import Roles, read_table

CLEAN = """\
age,income,city,joined,bought
31,1200.5,New York,2024-01-31,yes
45,-30.25,北京,2023-02-01,no
27,,New York,2022-12-05,no
52,870,北京,2024-03-04,yes
38,15.75,New York,2021-07-19,no
45,990,北京,2020-02-29,yes
"""
DATES = [date.fromisoformat(text) for text in re.findall(r"\d{4}-\d\d-\d\d", CLEAN)]
COLUMNS = {
    "age": [31, 45, 27, 52, 38, 45],
    "income": [1200.5, -30.25, None, 870, 15.75, 990],
    "city": ["New York", "北京"] * 3,
    "joined": DATES,
    "bought": ["yes", "no", "no", "yes", "no", "yes"],
}
EXPECTED = COLUMNS | {"joined": [(day - date(1970, 1, 1)).days for day in DATES]}
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)


def with_dates(pattern):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda m: pattern.format(date.fromisoformat(m[0])), CLEAN)


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "full-width commas": CLEAN.replace(",", "，"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "quoted": QUOTED,
    "quoted tabs": QUOTED.replace(",", "\t"),
    "quoted and spaced": QUOTED.replace(",", ", "),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Customers, 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,6\n" + CLEAN,
    "group names": "Person,,Place,Time,Result\n" + CLEAN,
    "units": f"{HEADER}\nyears,USD,,,\n{BODY}",
    "blank rows": CLEAN.replace("no\n", "no\n\n,,,,\n") + ",,,,\n" * 99,
    "comment": CLEAN.replace("\n27", "\n# checked\n27"),
    "header twice": CLEAN.replace("\n27", f"\n{HEADER}\n27"),
    "totals": CLEAN + "Total,3046,,,\n",
    "remark below": CLEAN + "\nSource: our shop\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "empty first column": re.sub(r"(?m)^(?=.)", ",", CLEAN),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"$1,200.5"').replace("-30.25", "(30.25)"),
    "full-width digits": CLEAN.replace("52", "５２").replace("-30", "\u221230"),
    "label case and spacing": CLEAN.replace("27,,New York", "27,,NEW  york ").replace(
        "04,yes", "04,Yes."
    ),
    "day first": with_dates("{:%d/%m/%Y}"),
    "month first": with_dates("{:%m/%d/%y}"),
    "day and time": with_dates("{:%d/%m/%Y} 12:00 AM"),
    "month names": with_dates("{:%d %b %Y}"),
    "Chinese dates": with_dates("{0.year}年{0.month}月{0.day}日"),
    "time zones": with_dates("{}T05:30:00+05:30"),
    **{word: CLEAN.replace("27,,", f"27,{word},") for word in ["NA", " ?", "#DIV/0!", "NaN", "-"]},
}


def assert_reads_as_clean(path, write):
    table = read_table(path, Roles(target="bought"))
    assert table.frame.to_pydict() == EXPECTED
    clean = read_table(write(CLEAN, "clean.csv"), Roles(target="bought"))
    batches = read_batches(path, clean.schema, with_target=True, strict=True)
    assert pa.concat_tables(batch.frame for batch in batches).to_pydict() == EXPECTED


@pytest.mark.parametrize("form", FORMS)
def test_csv_forms(write, form):
    assert_reads_as_clean(write(FORMS[form]), write)


@pytest.mark.parametrize("form", ["clean", "CRLF", "CR", "title", "blank rows", "quoted tabs"])
def test_block_size_changes_nothing(write, small_blocks, form):
    assert_reads_as_clean(write(FORMS[form]), write)


@pytest.mark.parametrize("zipped", [bytes, gzip.compress])
def test_parquet_json_and_workbook(write, zipped):
    parquet = io.BytesIO()
    pq.write_table(pa.table(COLUMNS), parquet)
    records = pa.table(COLUMNS).to_pylist()
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet("data")
    for row in [["Customers"], [], list(COLUMNS), *(record.values() for record in records)]:
        sheet.append([None, *row])
    sheet["C6"] = "#N/A"
    book.save(workbook)
    for content in (
        parquet.getvalue(),
        workbook.getvalue(),
        "\n".join(json.dumps(record, default=str) for record in records).encode(),
        json.dumps(records, default=str, indent=1).encode(),
    ):
        assert_reads_as_clean(write(zipped(content), "no_extension"), write)
    with pytest.raises(ValueError, match="no sheet 'Data'"):
        read_table(write(workbook.getvalue()), options=TableOptions(sheet="Data"))


def test_json_records_may_nest_differ_and_mix_types(write, small_blocks):
    lines = ['{"x": 1, "a": {"b": "u"}}', '{"x": " 2.5"}', "", '{"x": null, "z": true}']
    assert read_table(write("\n".join(lines), "data.jsonl")).frame.to_pydict() == {
        "x": [1, 2.5, None],
        "a.b": ["u", None, None],
        "z": [None, None, True],
    }


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert read_table("-").frame.to_pydict() == EXPECTED


@pytest.mark.parametrize("name", ["*.csv", "a[1].csv", 'it\'s "x".csv', "s3:x.csv"])
def test_a_name_is_just_a_name(write, name):
    assert_reads_as_clean(write(CLEAN, name), write)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(write, encoding):
    path = write(CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="--encoding: gb18030"):
        read_table(path)
    assert read_table(Source(path, encoding)).frame.to_pydict() == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (FORMS["gzip"][:-9], "truncated gzip"),
        (b"PAR1\x15 and no more", "cannot be read as Parquet"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (CLEAN.replace("52,870,", "52,"), "row 5: the row has 4 cell"),
        (CLEAN.replace("52,870,", "52,8,70,"), "row 5: the row has 6 cell"),
        (CLEAN.replace("52,870,", '52,870,"'), "line 5: a quotation mark"),
    ],
)
def test_broken_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(content))


def test_a_merged_cell_counts_in_each_of_its_rows(write):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [("site", "x"), ("u", 3), (None, 1), ("v", 4)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(content)
    assert read_table(write(content.getvalue())).frame["site"].to_pylist() == ["u", "u", "v"]


def test_a_sheet_too_large_to_hold_is_refused(write):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    with pytest.raises(ValueError, match="200,000,000 cells"):
        read_table(write(content.getvalue(), "huge.xlsx"))


def test_an_option_of_another_format_is_refused(write):
    with pytest.raises(ValueError, match="--sheet does not apply"):
        read_table(write(CLEAN), options=TableOptions(sheet="1"))


def test_public_files_as_they_are(shared):
    adult = read_table(shared / "data/tabular/adult.data.gz", Roles(target="-1"))
    assert adult.frame.shape == (32_561, 15)
    assert adult.frame["column2"].null_count == 1836
    test = read_batches(shared / "data/tabular/adult.test.gz", adult.schema, with_target=True)
    labels = [label for batch in test for label in batch.frame[-1].to_pylist()]
    assert (len(labels), set(labels)) == (16_281, {"<=50K", ">50K"})

    bank = read_table(shared / "data/tabular/bank-additional.csv", Roles(target="y"))
    assert (bank.frame.shape, bank.frame["y"].to_pylist().count("yes")) == ((4119, 21), 451)
    assert bank.frame["cons.price.idx"][0].as_py() == 92.893

    path = shared / "data/text/SMSSpamCollection"
    messages = read_table(path, Roles(target="1", text=["2"])).frame["column2"].to_pylist()
    assert messages == [line.split("\t")[1].strip() for line in path.read_text().split("\n")[:-1]]

    path = shared / "data/text/banking77-train.csv"
    banking = read_table(path, Roles(target="category", text=["text"]))
    assert (len(banking.frame), len(banking.frame[-1].unique())) == (10_003, 77)


@pytest.mark.parametrize("name", ["ledger.csv", "ledger.xlsx"])
def test_subtotals_totals_and_signatures_are_no_classes(write, name):
    rows = [["客户号", "支行", "余额", "逾期"]]
    rows += [[13_800_138_000 + 7 * i, "东西"[i % 2], 10.5 * i, i % 3 % 2] for i in range(12)]
    rows.insert(6, ["东 汇总", "", 105.0, 2])
    rows += [["合  计", "-", 693.0, 4], ["制表人：李四", "", "", "审核人：王五"]]
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    path = write(content.getvalue() if "xlsx" in name else text, name)
    table = read_table(path, Roles(target="逾期"))
    assert table.frame["逾期"].to_pylist() == [0, 1, 0] * 4
    (batch,) = read_batches(path, table.schema)
    assert (len(batch.rows), batch.problems) == (13, {5: "the row is a subtotal"})
    assert batch.carried["客户号"][0].as_py() == "13800138000"


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(("last", "note"), [(2.5, True), ("2.5", "new"), (2.5, "},{")])
def test_json_records_may_nest_and_lack_keys(write, as_array, last, note):
    records = [{"at": {"day": "2024-01-31", "x": i}, "y": "ab"[i % 2]} for i in range(9)]
    records += [{"at": {"x": last}, "late": note, "y": "a"}]
    text = json.dumps(records, indent=1) if as_array else "\n".join(map(json.dumps, records))
    roles = Roles(target="y", categorical=["at.day"])
    assert read_table(write(text, "data.json"), roles).frame.to_pydict() == {
        "at.day": ["2024-01-31"] * 9 + [None],
        "at.x": [*range(9), 2.5],
        "y": [record["y"] for record in records],
        "late": [None] * 9 + [note],
    }


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "lists"])
def test_json_as_pandas_writes_it(write, orient, indent):
    columns = {"x.1": [1.5, None, 4.0] * 4, "ward": list("uvu") * 4, "y": list("ab") * 6}
    options = {"index": False} if orient == "table" else {}
    text = json.dumps(columns, indent=indent or None)
    if orient != "lists":
        text = pd.DataFrame(columns).to_json(orient=orient, indent=indent, **options)
    path = write(text, "frame.json")
    table = read_table(path, Roles(target="y"))
    assert table.frame.to_pydict() == columns
    (batch,) = read_batches(path, table.schema, with_target=True)
    assert batch.frame.to_pydict() == columns


def test_one_json_record_whose_objects_are_alike_is_one_row(write):
    lines = [json.dumps({"home": {"x": x, "z": 7 - x}, "work": {"x": -x, "z": x}}) for x in (1, 3)]
    schema = read_table(write("\n".join(lines), "two.jsonl")).schema
    (batch,) = read_batches(write(lines[0], "one.jsonl"), schema)
    assert batch.frame.to_pylist() == [{"home.x": 1, "home.z": 6, "work.x": -1, "work.z": 1}]


@pytest.mark.parametrize("type", [pa.string(), pa.large_string(), pa.string_view()])
def test_parquet_text_of_any_type_is_read_alike(tmp_path, type):
    path = tmp_path / "text.parquet"
    pq.write_table(pa.table({"x": pa.array(["0,5", "1,250"], type)}), path)
    table = read_table(path)
    assert table.frame["x"].to_pylist() == [0.5, 1.25]
    pq.write_table(pa.table({"x": pa.array(["0,5", "1e999"], type)}), path)
    assert list(next(read_batches(path, table.schema)).problems) == [1]
