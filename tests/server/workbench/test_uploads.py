"""Uploading, sharing and liking tables."""

import gzip
import io
import re
import sqlite3
from contextlib import closing

import openpyxl
import pytest
from playwright.sync_api import expect

from dmgen.state.uploads import trashed_uploads

expect.set_options(timeout=45_000)
SALES = 'Table("User.alice.sales")'


@pytest.fixture
def server(project, servers):
    project.write("dmgen.toml", '[users.carol]\ngroups = ["ops"]\n[server]\nupload_size = "100kB"')
    return servers()


def test_an_upload_is_previewed_and_private_until_shared(project, server, people):
    alice, bob, carol = map(server.user, ("alice", "bob", "carol"))
    page = people(alice)
    page.get_by_role("link", name="Upload a table").click()
    content = b"day;<b>shop;amount\n01/02/2024;MARKER;1,5\n02/02/2024;Oslo;n.a.\n"
    page.get_by_label("Data file").set_input_files({"name": "sales.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_label("Preview")).to_contain_text("2 rows and 3 columns")
    expect(page.get_by_label("Preview")).to_contain_text("the order of day and month is ambiguous")
    assert "no table" in alice.console(SALES)["error"]
    page.get_by_text("How to read it", exact=True).click()
    page.get_by_label("Date format").fill("%q")
    page.get_by_label("Text for no value").fill("n.a.")
    expect(page.get_by_role("alert")).to_contain_text("must be a pattern")
    page.get_by_label("Date format").fill("%d/%m/%Y")
    page.keyboard.press("Tab")
    expect(page.locator("th")).to_have_text(["day date", "<b>shop text", "amount decimal"])
    expect(page.locator("td")).to_have_text(["2024-02-01", "MARKER", "1.5", "2024-02-02", "Oslo", ""])
    page.get_by_role("button", name="Add table").click()
    page.wait_for_url("**/catalog?table=User.alice.sales")
    assert project.query(f"Sum({SALES}:amount)", "--as", "alice") == 1.5

    name = alice.new_program(f"Grid({SALES})", public=True)

    def readers():
        def sees(client):
            paths = (f"/{name}/", "/-/catalog?table=User.alice.sales")
            seen = {"MARKER" in client.get(path).text for path in paths}
            assert len(seen) == 1
            return seen.pop()

        everyone = {"alice": alice, "bob": bob, "carol": carol, "owner": server.user("owner"), "anonymous": server}
        return [user for user, client in everyone.items() if sees(client)]

    assert readers() == ["alice"]
    assert "User.alice" not in bob.get("/-/catalog").text
    for shared, expected in (("bob", ["alice", "bob"]), ("ops", ["alice", "carol"])):
        page.get_by_label("Share with").fill(shared)
        page.get_by_role("button", name="Share").click()
        page.get_by_text(f"Shared with {shared}").wait_for()
        assert readers() == expected
    assert "no user or group `eve`" in alice.post("/-/share", table="User.alice.sales", readers="eve").text
    for action in ("share", "upload/remove"):
        assert carol.post(f"/-/{action}", table="User.alice.sales", readers="bob").status == 403
    assert alice.upload("other.csv", b"amount\n77\n", name="sales", replace="true").status == 200
    assert "77" in carol.console(SALES)["html"]
    page.get_by_text("Remove this table").click()
    page.get_by_role("button", name="Move to trash").click()
    undo = page.get_by_role("button", name="Undo")
    undo.wait_for()
    assert "no table" in carol.console(SALES)["error"]
    undo.click()
    page.get_by_text("Shared with ops").wait_for()
    assert "77" in carol.console(SALES)["html"]


def choose(page, name, content):
    page.get_by_label("Data file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_replacing_a_table_is_confirmed_and_the_old_one_can_be_restored(project, server, people):
    alice, bob = server.user("alice"), server.user("bob")
    assert alice.upload("sales.csv", b"n;m\n1.500;x\n", decimal=",").status == 200
    alice.post("/-/share", table="User.alice.sales", readers="bob")
    assert alice.upload("SALES.csv", b"n\n9\n").status == 409
    page = people(alice, "/-/upload")
    choose(page, "other.csv", b"n\n2\n")
    expect(page.get_by_label("Preview")).to_contain_text("1 row")
    page.get_by_label("Table name").fill("sales")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("User.alice.sales, from sales.csv")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert project.query(f"Sum({SALES}:n)", "--as", "alice") == 1500
    page.get_by_role("button", name="Add table").click()
    page.get_by_role("button", name="Replace").click()
    page.wait_for_url("**/catalog?table=User.alice.sales")
    assert project.query(f"Sum({SALES}:n)", "--as", "bob") == 2

    [entry] = trashed_uploads(project.root, "alice")
    assert [bob.post(f"/-/upload/{action}", id=entry.id).status for action in ("restore", "erase")] == [404, 404]
    assert alice.post("/-/upload/restore", id=entry.id).headers["location"].endswith("User.alice.sales_2")
    assert project.query('Sum(Table("User.alice.sales_2"):n)', "--as", "alice") == 1500
    assert "sales_2" not in bob.get("/-/catalog").text
    assert alice.post("/-/upload/restore", id=entry.id).status == 404

    alice.post("/-/upload/remove", table="User.alice.sales_2")
    assert entry.upload.path.exists()
    alice.post("/-/upload/erase", id=trashed_uploads(project.root, "alice")[0].id)
    assert not entry.upload.path.exists()
    assert not trashed_uploads(project.root, "alice")


def test_settings_do_not_carry_over_to_the_next_file(server, people):
    page = people(server.user("alice"), "/-/upload")
    choose(page, "a.csv", b"n;m\n1.500;x\n")
    page.get_by_text("How to read it", exact=True).click()
    page.get_by_label("Decimal mark").select_option(",")
    expect(page.locator("td")).to_have_text(["1500", "x"])
    choose(page, "b.csv", b"n,m\n1.500,y\n2.25,z\n")
    expect(page.locator("td")).to_have_text([re.compile(r"^1\.50*\s*$"), "y", re.compile(r"^2\.25"), "z"])
    expect(page.get_by_label("Decimal mark")).to_have_value("")


def test_the_form_applies_each_hint(project, server, people):
    page = people(server.user("alice"), "/-/upload")
    numbers = "".join(f"{n},{n}\n" for n in range(10, 40))
    cases = [
        ("long.csv", f"a,b\n{numbers}1,2,3\n{numbers}4,5,6\n{numbers}", ["skip = [32]", "skip = [63]"], "90 rows"),
        ("short.csv", f"a,b\n{numbers}1\n{numbers}", ["short_rows = true"], "61 rows"),
        ("stray.csv", f"a,b\n{numbers}oops,1\neek,2\n{numbers}", ['null = ["oops"]', 'null = ["eek"]'], "a int"),
        ("typed.csv", f"a a,b\n{numbers}x,y\n{numbers}", ['"a a" = "text"', 'b = "text"'], "b text"),
        ("quote.csv", f'a,b\nx,"5\n{numbers.replace(",", "x,x")}', ['quote = ""'], '"5'),
        ("two.json", '{"a": [{"n": 1}], "b": [{"n": 2}]}', ['records = "a"'], "1 row"),
        ("lines.log", '{"n": 1}\n{"n": 2}\n', ['format = "jsonl"'], "2 rows"),
        ("days.csv", "d\n01/02/2024\n", ['date_format = "%d/%m/%Y"'], "2024-02-01"),
    ]
    for name, content, hints, expected in cases:
        choose(page, name, content.encode())
        for hint in hints:
            page.get_by_role("button", name=hint).click()
        expect(page.get_by_label("Preview")).to_contain_text(expected)
        expect(page.locator("[data-field]")).to_have_count(0)
    page.get_by_label("Date format").fill("%d/%M/%Y")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("%M")
    expect(page.get_by_role("button", name="Add table")).to_be_disabled()
    choose(page, "births.csv", b"d\n25-Mar-55\n")
    expect(page.get_by_label("Preview")).to_contain_text("`earliest_year`")
    page.get_by_label("Two-digit years start at").fill("1950")
    page.keyboard.press("Tab")
    expect(page.locator("td")).to_have_text(["1955-03-25"])


def test_liked_tables_come_first_for_whoever_likes_them(project, server, people):
    page = people(server.user("alice"), "/-/catalog?table=Vega.wheat")
    for first in ("Vega.wheat", "Vega.airports"):
        page.get_by_role("button", name="Like").click()
        expect(page.get_by_label("Tables").get_by_role("link").first).to_have_text(first)
        assert project.query("First($User.tables:id)", "--as", "alice") == first
        assert project.query("First($User.tables:id)", "--as", "carol") == "Vega.airports"


@pytest.mark.slow
def test_an_upload_is_a_data_file_within_the_size_limit(project, server, tmp_path):
    alice = server.user("alice")
    for name in ("service.py", "service.toml", "a.dm", "a.html", "a.csv.py", "csv"):
        assert alice.send_file(name, b"a\n1\n").status == 415
    assert alice.send_file("a.csv", b"1\n" * 60_000).status == 413
    assert alice.send_file("a.csv", iter([b"1\n" * 30_000] * 2)).status == 413
    assert "unpacks" in alice.send_file("a.csv.gz", gzip.compress(b"1\n" * 300_000)).text
    for name in ("a.parquet", "a.xlsx", "a.sqlite", "a.json", "a.arrow", "a.sql"):
        assert alice.upload(name, b"\x00\xffnot that").status == 422, name
    sent = alice.send_file("../../sources/X/a.csv", b"a\n1\n").json
    assert server.user("bob").post("/-/upload/keep", original="a.csv", **sent).status == 404
    settings = {"name": "../b.c", "path": "../dmgen.toml", "url": server.url, "format": "sql"}
    assert alice.post("/-/upload/keep", original="a.csv", **sent | settings).status == 200
    assert project.query('Table("User.alice.b_c")', "--as", "alice") == [{"a": 1}]
    assert sorted(path.name for path in project.root.iterdir()) == [".dmgen", "data", "dmgen.toml"]

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for sheet, value in ((book.active, 1), (book.create_sheet("Second"), 2)):
        sheet["A1"], sheet["A2"] = "n", value
    book.save(saved)
    assert alice.upload("book.xlsx", saved.getvalue(), part="Second").status == 200
    assert project.query('Table("User.alice.book")', "--as", "alice") == [{"n": 2}]
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        endless = "with recursive c(n) as (select 1 union all select n from c) select n from c"
        database.executescript(f"create view a as {endless}; create table b as select 3 as n")
    assert alice.upload("a.db", (tmp_path / "a.db").read_bytes(), part="a").status == 200
    assert project.query('Table("User.alice.a")', "--as", "alice") == [{"n": 3}]
