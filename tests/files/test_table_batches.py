import pyarrow as pa
import pytest

from maxlogit.files.tables.batches import read_batches
from maxlogit.files.tables.training import Roles, read_table

TRAINING = "id,x,code,y\n1,1.5,1,a\n2,2.5,2,b\n3,0.5,B,a\n4,3,B,b\n5,1,C,b\n"


@pytest.fixture
def schema(write):
    return read_table(write(TRAINING, "train.csv"), Roles(target="y")).schema


def read(path, schema, **options):
    batches = list(read_batches(path, schema, **options))
    problems = {int(b.rows[index]): why for b in batches for index, why in b.problems.items()}
    return pa.concat_tables(batch.frame for batch in batches).to_pydict(), problems


def test_columns_go_by_name_and_keep_their_training_types(write, schema):
    path = write("Code,other,X,id\n2.0,?,7,007\n1,?,8,008\n")
    assert read(path, schema) == ({"x": [7, 8], "code": ["2", "1"]}, {})
    assert next(read_batches(path, schema)).carried["id"].to_pylist() == ["007", "008"]


def test_every_row_is_kept_with_its_reason(write, schema, small_blocks):
    rows = ["1,b"] * 40 + ["oops,b", "2", "", ",", "NA,NA", "3,new", "4,NEW"]
    columns, problems = read(write("\n".join(["x,code", *rows])), schema)
    assert columns["x"] == [1] * 40 + [None, 2, None, None, 3, 4]
    assert columns["code"] == ["B"] * 41 + [None, None, None, "new", "new"]
    assert list(problems) == [42, 43, 45]
    assert problems[42] == "'oops' in column 'x' is not a number"


def test_a_bad_first_row_is_not_taken_for_units(write, schema):
    columns, problems = read(write("x,code\noops,\n1,B\n2,B\n"), schema)
    assert (columns["x"], list(problems)) == ([None, 1, 2], [2])


def test_strict_reading_names_the_file_at_fault(write, schema):
    paths = [write("x,code\n1,B\n"), write("x,code\n1,B\noops,B\n", "second.csv")]
    with pytest.raises(ValueError, match=r"second\.csv, row 3: 'oops'"):
        read(paths[-1], schema, strict=True)


def test_a_missing_column_gets_a_suggestion(write, schema):
    with pytest.raises(ValueError, match=r"no column 'code'\. Did you mean 'coed'"):
        read(write("x,coed\n1,B\n"), schema)


def test_a_header_alone_gives_an_empty_batch(write, schema):
    assert read(write("x,code\n"), schema) == ({"x": [], "code": []}, {})


def test_files_without_a_header_go_by_position(write):
    schema = read_table(write("a,u,v\nb,u,w\na,t,v\nb,t,w\n"), Roles(target="1")).schema
    expected = ({"column2": ["t"], "column3": ["w"]}, {})
    assert read(write("a,t,w\n"), schema) == read(write("t,w\n"), schema) == expected


def test_training_settles_what_one_row_cannot_show(write):
    schema = read_table(write("x;day\n0,5;31/01/1970\n2;01/01/1970\n")).schema
    assert read(write("x;day\n1,234;02/01/1970\n"), schema)[0] == {"x": [1.234], "day": [1]}
    assert read(write("x,day\n1.234,01/13/1970\n"), schema)[0] == {"x": [1.234], "day": [12]}


def test_a_single_column_of_text_keeps_commas_and_empty_rows(write):
    schema = read_table(write("text,y\nhi,a\nho,b\n"), Roles(target="y", text=["text"])).schema
    texts = ["well, yes", "", "no, not this", "NA", "one, two, three"]
    assert read(write("\n".join(["text", *texts])), schema) == ({"text": texts}, {})


def test_a_comma_in_every_message_is_no_separator(write):
    texts, roles = ["well, yes", "oh, no"], Roles(target="1", text=["2"])
    named = read_table(write("y,text\na,hi\nb,ho\n"), roles).schema
    assert read(write("\n".join(["text", *texts])), named)[0] == {"text": texts}
    unnamed = read_table(write("a\thi\nb\tho\na\tha\nb\the\na\thu\n"), roles).schema
    assert read(write("\n".join(texts)), unnamed)[0] == {"column2": texts}


def test_a_broken_json_line_is_one_bad_row(write, schema):
    columns, problems = read(write('{"x": 1, "code": 2}\n{"x": \n', "new.jsonl"), schema)
    assert (columns["code"], problems) == (["2", None], {2: "not a JSON object"})


@pytest.mark.parametrize("mark", ["NULL", "NaN", "?"])
def test_a_wide_file_may_first_show_a_mark_for_missing_late(write, monkeypatch, mark):
    monkeypatch.setattr("maxlogit.files.tables.delimited.SAMPLE_ROWS", 20)
    rows = [[f"x{j}" for j in range(250)], *([str(i + 0.5)] * 250 for i in range(30))]
    rows[-1][7] = mark
    table = read_table(write("".join(",".join(row) + "\n" for row in rows)))
    assert table.frame["x7"].to_pylist()[-2:] == [28.5, None]


def trained_on(write, cells):
    rows = "".join(f"{cell},{'ab'[i % 2]}\n" for i, cell in enumerate(cells))
    return read_table(write("x,y\n" + rows), Roles(target="y")).schema


PERCENT, POINTS = ["5%", "35%", "0%", "60%"], [5, 35, 0, 60]
WAN = ["1.5万", "3万", "20万"]


@pytest.mark.parametrize(
    ("trained", "later", "values"),
    [
        (PERCENT, ["35", "0", "20%"], [None, 0, 0.2]),
        (PERCENT, ["1"], [None]),
        (PERCENT, ["0.35", "0.7"], [0.35, 0.7]),
        (PERCENT, [*["0.35"] * 9, "35"], [*[0.35] * 9, None]),
        (["0.1%", "90%"], ["0.5"], [None]),
        (POINTS, ["35%", "20", "8％"], [None, 20, None]),
        ([0.05, 0.35, 0.6], ["35%", "2%"], [0.35, 0.02]),
        (WAN, ["2.5", "1亿"], [None, 1e8]),
        (WAN, ["25000", "30元"], [25_000, 30]),
        ([1.5, 3, 20], ["2.5万"], [None]),
        ([1, 900, 200_000], ["2.5万"], [25_000]),
        ([35, 900, "1.2万", "30万"], ["12", "2万"], [12, 20_000]),
        ([f"{kg} kg" for kg in range(5, 10)], ["5%", "2万", "6"], [None, None, 6]),
    ],
)
def test_a_sign_that_is_lost_or_added_never_changes_the_scale(write, trained, later, values):
    schema = trained_on(write, trained)
    (batch,) = read_batches(write("x,z\n" + "".join(f"{cell},u\n" for cell in later)), schema)
    assert batch.frame["x"].to_pylist() == values
    assert sorted(batch.problems) == [row for row, value in enumerate(values) if value is None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*PERCENT, 40], r"row 6: '40' in column 'x' has no %.*such as 5% to 60%\)"),
        ([*POINTS, "40%"], r"row 6: '40%' in column 'x' has a sign.*such as 5 to 60\)"),
        ([*WAN * 9, 4], "row 29: '4' in column 'x' has no 万"),
    ],
)
def test_a_training_column_on_two_scales_is_an_error(write, cells, message):
    with pytest.raises(ValueError, match=message):
        trained_on(write, cells)
