"""A file as people save it gives the table that a clean one does, or a message."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from fasttree.cli.reading import formats, plain_text

TABLE = pl.DataFrame(
    {
        "city": ["Zürich", "Paris, Nord", "São Paulo", "Zürich", None, "São Paulo"],
        "code": ["007", "012", "007", "120", "012", "007"],
        "fee": [12.5, None, 1234.75, -3.25, 0.5, 80.0],
        "calls": [3, 0, 7, 3, 1, 12],
        "joined": [date(2020, month, day) for month in (1, 11) for day in (2, 13, 30)],
        "y": ["yes", "no", "yes", "no", "no", "yes"],
    }
)
CLEAN = TABLE.write_csv()
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)


def padded(rows, delimiter):
    quoted = ([f'"{cell}"' if "," in cell else cell for cell in row] for row in csv.reader(rows))
    return "".join(delimiter.join(row) + "\n" for row in quoted)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "tabs": TABLE.write_csv(separator="\t"),
    "semicolons": TABLE.write_csv(separator=";"),
    "decimal commas": TABLE.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "byte-order mark and quotes": TABLE.write_csv(quote_style="always").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace("o P", "o\N{NO-BREAK SPACE}P"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n"
    + HEADER
    + "\n"
    + LINES[0]
    + "   \n,,,,,\n"
    + "".join(LINES[1:])
    + ",,,,,\n\n",
    "title": "Customers\n\n" + CLEAN,
    "padded title": "Customers,,,,,\n,,,,,\n" + CLEAN,
    "export notes": "# Exported: 2020-01-23\n# Source: billing, north\n" + CLEAN,
    "separator line": "sep=;\n" + TABLE.write_csv(separator=";"),
    "group names": "Place,,Use,Use,Use,\n" + CLEAN,
    "units": HEADER + ",,$,-,,\n" + BODY,
    "totals": CLEAN + "Total,,1324.5,26,,6\n",
    "spaces after commas": padded(CLEAN.splitlines(), ", "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter below the header": HEADER + BODY.replace("\n", ",\n"),
    "question marks": TABLE.write_csv(null_value=" ?"),
    "NA": TABLE.write_csv(null_value="NA"),
    "spreadsheet errors": TABLE.write_csv(null_value="#N/A"),
    "day first": TABLE.write_csv(date_format="%d/%m/%Y"),
    "month first": TABLE.write_csv(date_format="%-m/%-d/%y"),
    "dotted dates": TABLE.write_csv(date_format="%d.%m.%Y"),
    "slashed dates": TABLE.write_csv(date_format="%Y/%m/%d"),
    "month names": TABLE.write_csv(date_format="%d-%b-%y"),
    "long month names": TABLE.write_csv(date_format="%B %-d %Y"),
}
FILES = {
    "data.CSV": CLEAN,
    "it's [a] *copy?.csv": CLEAN,
    "data.csv.gz": gzip.compress(CLEAN.encode("utf-16")),
    "data.csv.bz2": bz2.compress(CLEAN.encode()),
    "data.tsv.xz": lzma.compress(FORMS["tabs"].encode()),
    "data.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "data.zip": zipped(data=CLEAN),
    "data.jsonl": TABLE.write_ndjson(),
    "data.ndjson.gz": gzip.compress(TABLE.write_ndjson().encode()),
    "data.json": TABLE.write_json(),
}


def assert_is_table(data, expected=TABLE):
    assert_frame_equal(data.features.with_columns(data.target), expected, check_dtypes=False)
    assert data.categorical == ["city", "code"]


@pytest.mark.parametrize("form", FORMS)
def test_form(read, form):
    assert_is_table(read(FORMS[form]))


@pytest.mark.parametrize("name", FILES)
def test_file(read, name):
    assert_is_table(read(FILES[name], name=name))


def test_parquet(read):
    typed = TABLE.cast({"city": pl.Categorical, "fee": pl.Decimal(8, 2)})
    typed.with_columns(tags=pl.lit([1, 2])).write_parquet("data.parquet")
    assert typed["fee"][0] == Decimal("12.5")
    assert_is_table(read(None, name="data.parquet"))


def test_workbook_with_a_cover_sheet_and_a_title(read):
    with xlsxwriter.Workbook("data.xlsx") as book:
        book.add_worksheet("cover").write(0, 0, "Exported from billing")
        sheet = book.add_worksheet("rows")
        sheet.write(0, 0, "Customers")
        TABLE.write_excel(book, sheet, position="B3")
    assert_is_table(read(None, name="data.xlsx"))
    with pytest.raises(ValueError, match="no sheet 'row', only 'cover', 'rows'"):
        read(None, "--sheet", "row", name="data.xlsx")


def test_workbook_keeps_every_digit(read):
    table = pl.DataFrame({"x": [2e-12, 0.123456789012345], "y": [True, False]})
    table.write_excel("data.xlsx")
    data = read(None, name="data.xlsx")
    assert data.features["x"].to_list() == table["x"].to_list()
    assert data.target.to_list() == ["TRUE", "FALSE"]


@pytest.mark.parametrize("name", ["data.csv.gz", "data.jsonl", "data.CSV"])
def test_standard_input(read, monkeypatch, name):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_is_table(read(None, name="-"))


def test_gbk(read):
    data = read("色泽,y\n青绿,是\n乌黑,否\n".encode("gbk"))
    assert data.features.to_dict(as_series=False) == {"色泽": ["青绿", "乌黑"]}


@pytest.mark.parametrize(("word", "encoding"), [("Müller", "cp1252"), ("北京", "gbk")])
def test_one_late_word_shows_the_encoding(read, monkeypatch, word, encoding):
    monkeypatch.setattr("fasttree.cli.reading.decoding._BLOCK", 4096)
    filler = "a,no\n" * 3000
    data = read(f"x,y\n{filler}{word},yes\n{filler}".encode(encoding))
    assert data.features["x"][3000] == word


def test_named_encoding(read):
    content = "x,y\nŁódź,a\nKraków,b\n".encode("cp1250")
    assert read(content, "--encoding", "cp1250").features["x"][0] == "Łódź"


def test_no_header(read):
    assert_is_table(read(BODY, "--names", HEADER.strip()))
    data = read(BODY, "--no-header", "--target", "last")
    assert data.features.columns == [f"column{position}" for position in range(1, 6)]
    assert data.target.to_list() == TABLE["y"].to_list()


def test_skip(read):
    assert_is_table(read("a;b;c;d;e;f;g;y\n" * 60 + CLEAN, "--skip", "60"))


@pytest.mark.parametrize("n_rows", [5000, 2_000_000])
def test_quotes_and_line_breaks_after_the_sample(read, n_rows):
    """The larger file outlasts DuckDB's buffer, so rows are given out before the line break."""
    data = read("x,y\n" + "aaaaaaaaaaaa,no\n" * n_rows + '"b, ""c""\nd",yes\n')
    assert (len(data.target), data.features["x"][-1]) == (n_rows + 1, 'b, "c"\nd')


def test_a_column_keeps_one_type_across_batches(read, small_batches):
    data = read("code,size,big,y\n" + "7,1,1,a\n" * 2500 + "007,1.5,70000,b\n")
    assert data.features.row(0) == ("7", 1, 1)
    assert data.features.row(-1) == ("007", 1.5, 70000)


@pytest.mark.parametrize(
    "line",
    [
        *("1,2,3", "007,2,3", "1,+2,3", "1, 02,3", "1,2 ,3", "1,2.0,3", "1,,3", "1,2,", "1,2"),
        *("", " ", ",,", '1, "2,5",3', '1,"2\n",3', "1,2,3,", "1,2,3,4", "Total,2,3", "1,2,?"),
        *("1,99999999999999999999,3", "1,-2,3", '"1","2","3"', '"007",2,3', '1,"",3', '1,2,""'),
        *('"1,2",', '"1,2",3,', '1,"a""b",3', '1,5" disk,3', '1,a"b"c,3', '1,"a"b,3', '1,"2,3'),
        *('1,"a" ,3', '""', '1,"\n\n",', r'1,"a\"b",3', "1,-0.5,3"),
        *("-07,2,3", "1,-0,3", "1,-00,3", '1,"-07",3', "1, -07,3", "1,2,-0", "1,2,-07", "1,\t2,3"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_short_cut_for_plain_text_changes_nothing(read, monkeypatch, capsys, line, end):
    def outcome():
        try:
            data = read(text, "--categorical", "a,b")
        except ValueError as error:
            return str(error)
        return data.features.with_columns(data.target).rows(), capsys.readouterr().err

    def refuse(*_):
        raise ValueError
        yield

    monkeypatch.setattr(plain_text, "BLOCK", 150)
    text = end.join(['"a","b","y"', *["4,5,6"] * 60, line, *["7,8,9"] * 30, line])
    quick = outcome()
    monkeypatch.setattr(formats, "read_plain", refuse)
    assert quick == outcome()


@pytest.mark.parametrize(
    ("line", "row"),
    [("10,0.5", (10, "0.5")), ('"10","a,""b""\n\nc"', (10, 'a,"b"\n\nc')), ('"a,b",', ("a,b", ""))],
)
def test_the_short_cut_reads_quotes_and_integers_as_it_goes(small_batches, line, row):
    Path("data.csv").write_text('"a,1",b\n' + f"{line}\n" * 2000)
    first, *others = plain_text.read_plain(Path("data.csv"), ",")
    assert pl.concat(others).rows() == [row] * (2001 - len(first))


@pytest.mark.parametrize("cell", ["07", "-07", "-0", "+7", " 7", "  -7", "\t7", "7 ", "-7"])
@pytest.mark.parametrize("line", ["{},1", "1,{}", '"{}",1'])
def test_the_short_cut_keeps_the_spelling_of_a_late_integer(small_batches, cell, line):
    Path("data.csv").write_text("a,b\n" + "1,1\n" * 2000 + line.format(cell))
    *_, last = plain_text.read_plain(Path("data.csv"), ",")
    assert cell in last.cast(pl.String).row(-1)


def test_short_rows_and_repeated_names_are_noted(read, capsys):
    data = read("y,x,x\na,1,2\nb,3\na,5,6\n")
    assert data.features.to_dict(as_series=False) == {"x": [1, 3, 5], "x_3": [2, None, 6]}
    notes = capsys.readouterr().err
    assert "1 row had too few cells" in notes
    assert "Two columns are named 'x'" in notes


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", [], "a.csv is empty"),
        ("a.csv", "\n \n", [], "a.csv is empty"),
        ("a.csv", HEADER, [], "no rows of data"),
        ("a.csv", "y\na\nb\n", [], "no column to predict 'y' from"),
        ("a.csv", "x,y\n1,\n2,\n", [], "'y' of a.csv has no values"),
        ("a.csv", CLEAN, ["--target", "cals"], "Did you mean 'calls'?"),
        ("a.csv", CLEAN, ["--target", "yes"], "no column 'yes'"),
        ("a.csv", CLEAN, ["--ignore", "city,fees"], "--ignore: there is no column 'fees'"),
        ("a.csv", CLEAN, ["--names", "a,y"], "gives 2 names, but a.csv has 6 columns"),
        ("a.csv", BODY, ["--target", "last"], "Add --no-header"),
        ("a.csv", "1,5;2,5;a\n3,5;4,5;b\n", ["--no-header"], "--delimiter"),
        ("a.csv", CLEAN.replace('"', ""), [], "row 2 of a.csv has more cells"),
        ("a.csv", "x,y\n" + "1,a\n" * 5000 + "1,2,3,4,5\n", [], "line 5002 has more cells"),
        ("a.csv", 'x,y\n1,a\n"2,b\n3,c\n', [], "is not closed"),
        ("a.csv", 'x,y\n"1\n",a\n2,"b\n3,c\n', [], "is not closed"),
        ("a.csv", CLEAN.encode("cp1252"), ["--encoding", "utf-8"], "--encoding"),
        ("a.csv", CLEAN.encode("utf-16-le"), [], "--encoding"),
        ("a.csv", bytes(range(256)), [], "--encoding"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], [], "can't unpack a.csv.gz"),
        ("a.zip", zipped(a=CLEAN, b=CLEAN), [], "'a.csv', 'b.csv'"),
        ("a.parquet", CLEAN, [], "not a Parquet file"),
        ("a.xlsx", CLEAN, [], "not a workbook"),
        ("a.jsonl", '{"x": 1, "y": 2}\nnonsense\n', [], "not JSON Lines"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refusal(read, name, content, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(content, *options, name=name)


def test_temporary_copies_are_removed(read, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    read(FILES["data.csv.gz"], name="data.csv.gz")
    assert [path.name for path in Path().iterdir()] == ["data.csv.gz"]


@pytest.mark.parametrize("folder", ["calls=9", "lr=0.1", "c0=9", "[ab]", "it's {a,b}"])
@pytest.mark.parametrize("form", ["plain.csv", "ragged.csv", "data.jsonl", "data.parquet"])
def test_the_folder_has_no_say_in_what_a_file_holds(read, folder, form):
    content = io.BytesIO()
    writers = {"jsonl": TABLE.write_ndjson, "parquet": TABLE.write_parquet}
    writers.get(form.partition(".")[2], TABLE.write_csv)(content)
    content = content.getvalue() + b"\n\n" * (form == "ragged.csv")
    for name in folder, "a":
        Path(name).mkdir()
    Path("a", form).write_text("y\nwhat the folder's name would match as a pattern\n")
    found, expected = (read(content, name=name) for name in (f"{folder}/{form}", form))
    assert_frame_equal(found.features, expected.features)
    assert found.features["calls"].to_list() == TABLE["calls"].to_list()


def test_a_cell_of_several_lines_gains_no_carriage_return_on_windows(read, monkeypatch):
    def open_as_on_windows(path, mode="r", buffering=-1, encoding=None, errors=None, newline=None):
        newline = "\r\n" if mode == "w" and newline is None else newline
        return open(path, mode, buffering, encoding, errors, newline)

    monkeypatch.setattr(Path, "open", open_as_on_windows)
    data = read('note,y\n"one\ntwo",yes\nthree,no\n'.encode("utf-16"))
    assert data.features["note"].to_list() == ["one\ntwo", "three"]


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    name = "Mië Nöfâ-Foçdâfô"
    rows = (f"C{row:04},2019-05-29,{name},76.84,{row % 2}\n" for row in range(17))
    data = read("customer,joined,name,fee,y\n" + "".join(rows), "--use", "name")
    assert set(data.features["name"]) == {name}
