"""Which type each column gets, and which columns are left out."""

import json
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxlogit.files.tables.columns import ColumnReader
from maxlogit.files.tables.dates import parse_date
from maxlogit.files.tables.grid import TableOptions
from maxlogit.files.tables.numbers import parse_number
from maxlogit.files.tables.schema import Column, Schema
from maxlogit.files.tables.training import Roles, read_table

WATERMELON = Path(__file__).parents[2] / "examples/watermelon_3.0.csv"


def csv(separator=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("0,697", None, 0.697),
        ("1\u202f234,5", None, 1234.5),
        ("12,34,567.5", None, 1234567.5),
        ("1,5e-3", ",", 0.0015),
        ("12.5%", ".", 0.125),
        ("3-", ".", -3),
        ("1,200.5元", ".", 1200.5),
        ("1.5万", ".", 15_000),
        ("2亿元", ".", 2e8),
        ('="12"', ".", 12),
        ("1,2,3", ".", None),
        ("1 2", ".", None),
        ("1_000", ".", None),
        ("10-19", ".", None),
    ],
)
def test_numbers(cell, decimal, value):
    assert parse_number(cell, decimal) == value


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("Jan 2, 1970 6:00 PM", 1.75),
        ("02.01.1970", 1),
        ("1970/1/2 00:00-06:00", 1.25),
        ("12:00", 0.5),
        ("1970-02", 31),
        ("1970-02-30", None),
        ("1.2.3", None),
    ],
)
def test_dates(cell, days):
    assert parse_date(cell, None) == days


@pytest.mark.parametrize("row", [0, 1500, 2999])
@pytest.mark.parametrize("word", ["12o", "inf"])
def test_a_stray_word_is_an_error_that_names_the_cell(write, row, word):
    x = [word if i == row else i % 50 for i in range(3000)]
    path = write(csv(x=x, y=["a", "b"] * 1500))
    with pytest.raises(ValueError, match=f"row {row + 2}: '{word}' in column 'x'.*--categorical"):
        read_table(path)
    assert word in read_table(path, Roles(categorical=["x"])).schema.columns[0].levels


def test_a_stray_word_after_a_blank_row_is_no_header(write):
    with pytest.raises(ValueError, match="row 4: 'abc'"):
        read_table(write("x,y\n1.5,a\n\nabc,c\n3,a\n4,b\n5,b\n"))


def test_a_common_word_does_not_make_numbers_a_category(write):
    with pytest.raises(ValueError, match="'unknown' in column 'x'"):
        read_table(write(csv(x=["unknown"] * 30 + list(range(10)), y="ab" * 20)))


@pytest.mark.parametrize(
    ("cells", "option", "flag", "values"),
    [
        (["01/02/1970", "01/03/1970"], {"date_order": "mdy"}, "--date-order", [1, 2]),
        (["1,234", "2,500"], {"decimal": ","}, "--decimal", [1.234, 2.5]),
        (["1.234", "987"], {"decimal": ","}, "--decimal", [1234, 987]),
    ],
)
def test_two_readings_are_a_message_and_not_a_guess(write, cells, option, flag, values):
    path = write(csv(";", x=cells, y="ab"))
    with pytest.raises(ValueError, match=f"row 2: .*{flag}"):
        read_table(path)
    assert read_table(path, options=TableOptions(**option)).frame["x"].to_pylist() == values


def test_columns_that_cannot_help_are_left_out_with_a_reason(write):
    n = range(30)
    useless = {
        "": [2 * i for i in n],
        "count": [i + 1 for i in n],
        "customerId": [1000 + 7 * (i // 2) + i % 3 * 100 for i in n],
        "code": [f"A{i}" for i in n],
        "remark": [f"call this one again on day {i}" for i in n],
        "site": ["x"] * 30,
        "unused": [""] * 30,
    }
    useful = {"year": [1990 + i for i in n], "paid": [i % 7 for i in n], "flag": ["x", "", ""] * 10}
    path = write(csv(**useless, **useful, y="ab" * 15))
    table = read_table(path, Roles(target="y"))
    assert table.schema.features == list(useful)
    assert table.schema.identifiers == ["column1", "count", "customerId", "code"]
    assert "free text" in table.schema.left_out["remark"]
    assert len(table.notes) == len(useless)

    roles = Roles(target="y", keep=["count"], text=["remark"], drop=["YEAR"], categorical=["paid"])
    kinds = [(column.name, column.kind) for column in read_table(path, roles).schema.columns]
    assert kinds[:3] == [("count", "number"), ("remark", "text"), ("paid", "category")]
    assert read_table(path, Roles(only=["site"])).frame.column_names == ["site"]


def test_the_only_feature_is_no_row_number(write):
    table = read_table(write(csv(hours=range(1, 9), y="00010111")), Roles(target="y"))
    assert table.schema.features == ["hours"]


def test_watermelon_and_its_schema():
    table = read_table(WATERMELON, Roles(target="好瓜"))
    assert table.schema.left_out == {"编号": "it numbers the rows"}
    assert table.frame.shape == (17, 9)
    assert table.frame[table.schema.target].to_pylist() == ["是"] * 8 + ["否"] * 9
    assert Schema.from_state(json.loads(json.dumps(table.schema.to_state()))) == table.schema
    with pytest.raises(ValueError, match="damaged"):
        Schema.from_state({"columns": [{"name": "x", "kind": "code"}]})


def test_mistaken_roles(write):
    path = write(csv(income=[1, 5], y="ab"))
    with pytest.raises(ValueError, match="Did you mean 'income'"):
        read_table(path, Roles(drop=["incme"]))
    with pytest.raises(ValueError, match="both dropped and used"):
        read_table(path, Roles(target="y", drop=["y"]))


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+1", "-1", "1.0", "-1"], [1, -1, 1, -1]),
        (["TRUE", "false", "True", "False"], [True, False, True, False]),
        (["1", "2", "other", "other"], ["1", "2", "other", "other"]),
        (["none", "Mild", "mild ", "mild"], ["none", "mild", "mild", "mild"]),
    ],
)
def test_labels(write, cells, labels):
    table = read_table(write(csv(x=[3, 1, 4, 1], y=cells)), Roles(target="y"))
    assert repr(table.frame[table.schema.target].to_pylist()) == repr(labels)


def test_exact_labels(write):
    path = write(csv(gene=["AA", "Aa", "aa"] * 2, x=[3, 1, 4, 1, 5, 9]))
    assert "--exact-labels" in read_table(path).notes[0]
    assert read_table(path, Roles(exact_labels=True)).schema.columns[0].levels == ["AA", "Aa", "aa"]


def test_rows_without_a_target_go_with_their_levels(write):
    table = read_table(write(csv(c="uvwuv", y=["a", "b", "?", "b", "a"])), Roles(target="y"))
    assert table.frame["c"].to_pylist() == list("uvuv")
    assert table.schema.columns[0].levels == ["u", "v"]
    assert table.rows.tolist() == [2, 3, 5, 6]


def test_numbers_with_one_unit(write):
    table = read_table(write(csv(w=[f"{w} kg" for w in (3, 1.5, 4, 9, 2)], y="ababa")))
    assert table.frame["w"].to_pylist() == [3, 1.5, 4, 9, 2]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("3,a\n1,b\n4,a\n", ["column1", "column2"]),
        ("u,a\nv,b\nu,b\nv,a\nu,a\n", ["column1", "column2"]),
        ("0,1,2\n.5,.1,1\n.2,.7,0\n", ["0", "1", "2"]),
        ("x,2023,2024\n.5,.1,1\n.2,.7,0\n", ["x", "2023", "2024"]),
        ("# by me, today, in haste\nx,y\n3,1\n4,0\n", ["x", "y"]),
        ("From,me\nTo,you\n\nc,y\nu,a\nv,b\nu,b\nv,a\n", ["c", "y"]),
        ("x,x\n3,1\n4,2\n", ["x", "x_2"]),
        ('"x" "y"\n"1" 3 1\n"2" 4 0\n"3" 1 1\n', ["x", "y"]),
        ("  x    y\n1.5    0\n 12    1\n", ["x", "y"]),
    ],
)
def test_headers(write, content, names):
    assert read_table(write(content, "data.txt")).frame.column_names == names


def test_a_schema_from_the_start_of_a_file_keeps_what_is_constant_so_far(write, small_blocks):
    path = write(csv(x=[0] * 99 + [1], y="a" * 99 + "b"))
    table = read_table(path, Roles(target="y"), max_rows=10)
    assert 10 <= len(table.frame) < 50
    assert table.schema.features == ["x"]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("客户号", lambda i: 10**9 + i * i),
        ("身份证", lambda i: 110101199003071234 + 10**5 * i),
        ("联系电话", lambda i: 13_800_000_000 + 977 * (i % 190) if i % 9 else ""),
        ("姓名", lambda i: f"王{chr(0x4E00 + i % 70)}"),
        ("customer_id", lambda i: f"C{i // 5}"),
    ],
)
def test_identifiers_are_left_out_though_they_repeat(write, rng, name, cell):
    columns = {name: [*map(cell, range(200))], "x": rng.random(200), "y": rng.choice([0, 1], 200)}
    assert read_table(write(csv(**columns)), Roles(target="y")).schema.identifiers == [name]


def test_a_column_that_gives_away_the_target_is_left_out(write, rng):
    y = rng.random(100) < 0.3
    leaks = {
        "copy": 1 - y,
        "status": [rng.choice(["late", "lost"] if bad else ["open", "paid"]) for bad in y],
        "recovered": [rng.random() if bad else "" for bad in y],
    }
    honest = {"score": y + rng.random(100), "nearly": [not y[0], *y[1:]]}
    path = write(csv(**leaks, **honest, y=y))
    assert read_table(path, Roles(target="y")).schema.features == list(honest)
    assert "copy" in read_table(path, Roles(target="y", keep=["copy"])).schema.features
    assert read_table(write(csv(copy=1 - y, y=y)), Roles(target="y")).schema.features == ["copy"]


@pytest.mark.parametrize(
    ("name", "cells", "kind", "last"),
    [
        ("邮编", [100000, 200000, 510000] * 2, "category", "510000"),
        ("region_id", [1, 2, 3] * 2, "category", "3"),
        ("children", [0, 1, 2, 0, 1, "3+"], "category", "3+"),
        ("income", ["无", "/", 900, "800元", "1.2万", "3万"], "number", 30_000),
        ("mass", [1, "4 kg", "5 kg", "6 kg", "7 kg", "8 kg"], "number", 8),
    ],
)
def test_types_as_offices_write_them(write, name, cells, kind, last):
    path = write(csv(**{name: cells, "y": "ab" * 3}))
    table = read_table(path, Roles(target="y"))
    assert (table.schema.columns[0].kind, table.frame[name][-1].as_py()) == (kind, last)


def test_measures_in_two_units_are_an_error_and_no_identifier(write):
    cells = [f"{i} {'kg' if i % 3 else 'lb'}" for i in range(1, 41)]
    with pytest.raises(ValueError, match="row 4: '3 lb'"):
        read_table(write(csv(mass=cells, y="ab" * 20)), Roles(target="y"))


@given(
    st.lists(st.from_regex(r"[$￥]?-?[0-9][0-9.,]{0,9} ?(%|元|kg)?", fullmatch=True), min_size=1),
    st.sampled_from(".,"),
    st.sampled_from(["", "kg"]),
)
def test_a_column_of_numbers_reads_as_its_cells_do_one_by_one(cells, decimal, unit):
    reader = ColumnReader(Column("x", "number", unit=unit, decimal=decimal))
    values, _ = reader.read(pa.array([*cells, "-"]))
    assert values.to_pylist()[:-1] == [parse_number(cell, decimal, unit) for cell in cells]


@pytest.mark.parametrize(
    "name",
    ["amount_paid", "uric_acid", "bid", "lines_of_code", "days_since_email", "id_count", "信号"],
)
@pytest.mark.parametrize(
    "amounts", [range(200, 500, 10), [3, 9, 40] * 10, range(10**6, 10**7, 10**5)]
)
def test_an_amount_named_like_an_identifier_stays_an_amount(write, rng, name, amounts):
    n = len(amounts)
    columns = {name: amounts, "minutes_phone": rng.choice(900, n, False), "y": rng.choice(2, n)}
    schema = read_table(write(csv(**columns)), Roles(target="y")).schema
    assert [column.kind for column in schema.columns] == ["number", "number", "integer"]


def test_a_treatment_that_separates_a_small_study_is_no_leak(write, rng):
    columns = {"arm": ["drug", "placebo"] * 30, "age": rng.normal(50, 9, 60), "y": [1, 0] * 30}
    assert not read_table(write(csv(**columns)), Roles(target="y")).schema.left_out


def test_a_limit_of_detection_makes_no_category(write):
    with pytest.raises(ValueError, match="'<5' in column 'crp'"):
        read_table(write(csv(crp=[12, 7.5, "<5", 31, 9, 18], y="ab" * 3)), Roles(target="y"))


def test_none_is_a_grade_where_it_stands_for_zero(write):
    grades = ["无", 1, 2, 3] * 3
    table = read_table(write(csv(x=grades, n=["无", 0, 1, 2] * 3, y=grades)), Roles(target="y"))
    assert [len(column.levels) for column in table.schema.columns] == [4, 0, 4]
    assert len(table.frame) == 12


def test_a_long_code_matches_its_level_as_the_first_release_spelt_it():
    reader = ColumnReader(Column("plan", "category", ["1.10101e+11", "2.5e+11"]))
    values, _ = reader.read(pa.array([250_000_000_000.0, 110_101_000_000.0]))
    assert values.indices.to_pylist() == [1, 0]
