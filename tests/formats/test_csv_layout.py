"""A CSV file gives the same table however it was saved or laid out."""

import csv
import gzip
import io
import random
from datetime import date
from decimal import Decimal

import pytest
from support.source_files import columns, rows

from dmgen.formats import blocks
from dmgen.formats.inference import spill_buffer
from dmgen.formats.tabular import csv_body

CLEAN = "city,day,sales\nKöln,2017-07-04,10.50\nSão Paulo,2017-07-05,7.25\nOslo,2017-07-06,3.00\n"
TABLE = {
    "city": ["Köln", "São Paulo", "Oslo"],
    "day": [date(2017, 7, 4), date(2017, 7, 5), date(2017, 7, 6)],
    "sales": [Decimal("10.50"), Decimal("7.25"), Decimal("3.00")],
}


def quote_all(text, quote='"', separator=","):
    return "".join(
        separator.join(quote + cell + quote for cell in line.split(",")) + "\n" for line in text.splitlines()
    )


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quotes": quote_all(CLEAN),
    "single quotes": quote_all(CLEAN, "'"),
    "spaces before quotes": quote_all(CLEAN, separator=", "),
    "padding": CLEAN.replace(",", "  , "),
    "a separator ends each row": CLEAN.replace("\n", ",\n"),
    "a separator ends the header": CLEAN.replace("\n", ",\n", 1),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Sales by city\n" + CLEAN,
    "title with a comma": "Sales, July 2017\n\n" + CLEAN,
    "padded titles": "Sales by city,,\nin euros,,\n,,\n" + CLEAN,
    "export details": "Exported,2017-08-01\nRows,3\n\n" + CLEAN,
    "padded export details": "Exported,2017-08-01,\nRows,3,\n,,\n" + CLEAN,
    "comments": "# made by a script, version 2\n# do not edit\n" + CLEAN,
    "group names": "Where,Figures,Figures\n" + CLEAN,
    "units": CLEAN.replace("\n", "\n,,(EUR)\n", 1),
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "the header again": CLEAN.replace("Oslo", "city,day,sales\nOslo"),
    "note": CLEAN + "\nFigures are provisional\n",
    "padded note": CLEAN + ",,\nFigures for July are provisional,,\n",
    "source": CLEAN + "Source: the tills, 2017\n",
    "totals": CLEAN + "Total,,20.75\n",
    "totals and a note": CLEAN + "Total,,20.75\n\nSource: the tills\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_table(sources, way):
    assert columns(sources.read(SAVED[way])) == TABLE


def test_a_byte_that_the_declared_encoding_lacks_has_its_line(sources):
    assert "t.csv, line 2 is not utf-8 text" in sources.error(CLEAN.encode("cp1252"), 'encoding = "utf8"')


def test_what_is_left_out_is_reported(sources):
    assert sources.read("Sales\n" + CLEAN + "Total,,20.75\n\nSource: tills\n").notes == (
        "t.csv: 1 line above the table left out",
        "t.csv: the totals in line 6 left out",
        "t.csv: 1 line below the table left out, from line 8",
    )
    assert sources.read(CLEAN).notes == ()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name\nplain\na;b\n", {"name": ["plain", "a;b"]}),
        ("name\na;b\nc;d\n", {"name": ["a;b", "c;d"]}),
        ("name\nx\n\nSecond name\n", {"name": ["x", "Second name"]}),
        ("firm,n\nShell,5\nTotal,7\n", {"firm": ["Shell", "Total"], "n": [5, 7]}),
        ("name,a,b\nx,1,2\nlast one,,\n", {"name": ["x", "last one"], "a": [1, None], "b": [2, None]}),
        ("id,a\n1,x\nA7,\n", {"id": ["1", "A7"], "a": ["x", None]}),
        ("a,a,,a_2, a \n1,2,3,4,5\n", {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4], "a_4": [5]}),
        (",n\n0,5\n1,6\n", {"column_1": [0, 1], "n": [5, 6]}),
        ("a,,\nx,7,2\ny,3,4\n", {"a": ["x", "y"], "column_2": [7, 3], "column_3": [2, 4]}),
        ("land,2019,2020\nUK,5,6\n", {"land": ["UK"], "2019": [5], "2020": [6]}),
        ("Report,,\nland,2019,2020\nUK,5,6\n", {"land": ["UK"], "2019": [5], "2020": [6]}),
        ("land,1/22/20,1/23/20\nUK,5,6\n", {"land": ["UK"], "1/22/20": [5], "1/23/20": [6]}),
        ("x,10\ny,20\n", {"column_1": ["x", "y"], "column_2": [10, 20]}),
        ("k,v\nx,oops\ny,1\nz,2\n", {"k": ["x", "y", "z"], "v": ["oops", "1", "2"]}),
        ("Exported,today\n\nk,v\nx,1\n", {"k": ["x"], "v": [1]}),
        ("sex,n\nF,-\nM,2\n", {"sex": ["F", "M"], "n": [None, 2]}),
        ("#,a\n1,x\n", {"#": [1], "a": ["x"]}),
        ('a,b\n5" disk,1\n"Big" Jim,2\n', {"a": ['5" disk', '"Big" Jim'], "b": [1, 2]}),
        ('a,b\n"say \\"hi\\", then go",1\n', {"a": ['say "hi", then go'], "b": [1]}),
        ('a,b\n"C:\\",1\n="007",2\n', {"a": ["C:\\", "007"], "b": [1, 2]}),
        ('a,b\n"",1\n,2\nAll,3\n', {"a": ["", None, "All"], "b": [1, 2, 3]}),
        ('"a","b"\n"","1"\n"x",""\n', {"a": [None, "x"], "b": [1, None]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_odd_tables(sources, content, expected):
    assert columns(sources.read(content)) == expected


def test_a_quoted_comma_after_many_plain_rows(sources):
    found = rows(sources.read("a,b\n" + "1,x\n" * 25_000 + '2,"y,z"\n'))
    assert (len(found), found[-1]) == (25_001, (2, "y,z"))


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("a,b\n1,2,3\n4,5,6\n", ["t.csv, line 2 has 3 cells", "header (line 1) has 2", "`1,2,3`"]),
        ("a,b\nx,y,z\nu,v,w\n", ["line 2 has 3 cells"]),
        ("name\nDoe, J\nRoe, K\n", ["line 2 has 2 cells"]),
        ("a,b,c\n1,2,3\n4,5\n", ["line 3 has 2 cells", "short_rows = true"]),
        ('a,b\n"x\ny",1\n' + "z,2\n" * 9000 + "1,2,3\n" + "z,2\n" * 9000, ["line 9004 has 3", "skip = [9004]"]),
        ('a,b\n1,"open\n2,x\n', ["line 2 opens a quote"]),
        ("", ["is empty"]),
        ("city\nKöln\n".encode() + "Köln\n".encode("cp1252"), ["line 3 is not utf-8", "`encoding`"]),
        ("<!DOCTYPE html><p>Sign in", ["a web page"]),
        (gzip.compress(CLEAN.encode())[:-9], ["cut short"]),
    ],
    ids=lambda value: "" if isinstance(value, list) else repr(value[:20]),
)
def test_an_error_names_its_line_and_a_fix(sources, content, parts):
    message = sources.error(content)
    assert [part for part in parts if part not in message] == []


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("a,b\nx,y\n", "header = false", {"column_1": ["a", "x"], "column_2": ["b", "y"]}),
        ("x,1\n", 'header = ["k", "v"]', {"k": ["x"], "v": [1]}),
        ("5,6\n7,8\n", "header = true", {"5": [7], "6": [8]}),
        ("a,b\nc,d\ne,f\n", "header = 2", {"c": ["e"], "d": ["f"]}),
        ("a,b\nm,kg\n1,2\n", "skip = 2", {"a": [1], "b": [2]}),
        ("a,b\n1,2\n3,4\n", "footer = 1", {"a": [1], "b": [2]}),
        ("a,b\nx,2\nTotal,2\n", "footer = 0", {"a": ["x", "Total"], "b": [2, 2]}),
        ("a,b\n1\n2,3\n", "short_rows = true", {"a": [1, 2], "b": [None, 3]}),
        ("a:b\n1:2\n", 'delimiter = ":"', {"a": [1], "b": [2]}),
        ('a,b\n"x,1\n', 'quote = ""', {"a": ['"x'], "b": [1]}),
        ("a\n東京\n".encode("shift_jis"), 'encoding = "shift_jis"', {"a": ["東京"]}),
    ],
)
def test_settings(sources, content, settings, expected):
    assert columns(sources.read(content, settings)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_what_python_writes_is_read_back_with_any_block_size(sources, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", rng.choice([1500, 4000]))
    monkeypatch.setattr(csv_body, "TAIL_SIZE", 40)
    monkeypatch.setattr(csv_body, "TAIL_ROWS", 2)
    monkeypatch.setattr(spill_buffer, "MEMORY_BUDGET", 3000)
    pieces = rng.choice([["x", "y z"], ["x", ",", ";", "\t", '"', "\n", "\r\n", "é", "'", "\\", "東"]])

    def word():
        return "k" + "".join(rng.choices(pieces, k=rng.randrange(4))) + "k"

    expected = [(word(), rng.choice([None, rng.randint(-(10**12), 10**12)]), word()) for _ in range(600)]
    file, separator, end = io.StringIO(), rng.choice(",;\t"), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL, *[csv.QUOTE_MINIMAL] * (end == "\r\n")])
    writer = csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerow(["a", "n", "b"])
    for at, row in enumerate(expected):
        if rng.random() < 0.003:
            file.write(f'5" disk{separator}1{separator}x{end}{end}')
            expected[at] = ('5" disk', 1, "x")
        else:
            writer.writerow(row)
    assert rows(sources.read(file.getvalue().encode(rng.choice(["utf-8", "utf-16"])))) == expected
