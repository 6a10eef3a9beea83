"""The editor's keys, conflicts and live updates, and the home page's lists, in a browser."""

import re

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=45_000)
TOTAL = 'Value(Sum(Table("S.t"):amount), id = "total")\n'


@pytest.fixture
def server(project, servers):
    project.write("sources/S/t.csv", "who,amount,amount_due,Unit price\nalice,1,0,0\nbob,20,0,0\n")
    project.write("sites/total.dm", TOTAL)
    return servers("--watch")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def previewed(page):
    return page.frame_locator("iframe").locator('[data-viz="total"]')


def test_two_tabs_a_rename_and_both_sides_of_a_conflict(project, server, people):
    alice = server.user("alice")
    page = people(alice)
    button(page, "New program").click()
    page.locator(".paint span").first.wait_for()
    page.keyboard.type("print 111")
    expect(page.locator("textarea")).to_have_value(re.compile(r'^program "Untitled"\n.*\nprint 111$', re.DOTALL))
    alice.post("/-/rename/untitled", name="Sales")
    assert alice.new_program("print 222") == "untitled"
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("renamed to `sales.dm`")
    button(page, "Store in sales.dm").click()
    expect(page.locator(".difference del")).to_contain_text(["--- theirs", '-program "Sales"'])
    expect(page.locator(".difference ins").last).to_have_text("+print 111")
    button(page, "Keep mine").click()
    expect(page.locator("#state")).to_have_text("Stored")
    assert page.url.endswith("/-/edit/sales")
    assert "print 111" in (project.root / "sites/sales.dm").read_text()
    assert "print 222" in (project.root / "sites/untitled.dm").read_text()

    page.locator("textarea").fill('program "Mine"')
    alice.save("sales", "print 333")
    button(page, "Load theirs").click()
    expect(page.locator("textarea")).to_have_value("print 333")
    page.locator("textarea").fill("print 444")
    alice.post("/-/delete/sales")
    with page.expect_navigation():
        button(page, "Keep as a new program").click()
    assert "print 444" in (project.root / "sites/sales.dm").read_text()
    page.goto("/-/trash")
    expect(page.locator("summary b")).to_have_text(["Sales", "Mine", "Sales"])
    expect(page.locator("td:nth-child(3)")).to_contain_text(["Deleted", "Load theirs", "Keep mine"])


def test_the_editor_follows_the_disk_unless_it_has_unsaved_edits(project, server, people):
    page = people(server.user("owner"), "/-/edit/total")
    expect(previewed(page)).to_contain_text("21")
    project.write("sites/total.dm", TOTAL.replace("Sum", "Max"))
    expect(page.locator("textarea")).to_have_value(TOTAL.replace("Sum", "Max"))
    expect(previewed(page)).to_contain_text("20")
    page.keyboard.type("# mine\n")
    project.write("sources/S/t.csv", "who,amount\nbob,77\n")
    expect(previewed(page)).to_contain_text("77")
    project.write("sites/total.dm", TOTAL)
    expect(page.get_by_role("alert")).to_contain_text("changed this file meanwhile")
    expect(page.locator("textarea")).to_have_value("# mine\n" + TOTAL.replace("Sum", "Max"))


def test_errors_clear_keys_work_in_the_preview_and_back_returns_to_it(project, server, people):
    page = people(server.user("owner"), "/-/edit/total")
    expect(previewed(page)).to_contain_text("21")
    page.locator("textarea").fill(TOTAL.replace("Sum", "Summ"))
    page.keyboard.press("Control+Enter")
    page.get_by_role("heading", name="This program has an error").wait_for()
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("Summ")
    expect(previewed(page)).to_contain_text("21")
    assert "Workbench" not in server.user("owner").get("/-/preview/unknown/total/").text
    page.locator("textarea").fill(TOTAL.replace("Sum", "Max"))
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(previewed(page)).to_contain_text("20")
    previewed(page).click()
    page.frames[1].wait_for_load_state()
    page.keyboard.press("Control+s")
    expect(page.locator("#state")).to_have_text("Stored")
    assert "Max" in (project.root / "sites/total.dm").read_text()


def test_the_token_holder_is_warned_of_what_would_stop_the_build(project, server, people):
    owner = server.user("owner")
    owner.upload("mine.csv", b"n\n1\n")
    reads_upload = 'Grid(Table("User.owner.mine"))'
    page = people(owner, f"/-/edit/{owner.new_program(reads_upload)}")
    button(page, "Make public").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("`dmgen build` fails.*User.owner.mine"))
    project.build()
    # The hint's own fix.
    page.locator("textarea").fill(f'program "Title" for ["owner"]\n{reads_upload}')
    button(page, "Make public").click()
    expect(page.locator("#privacy")).to_have_text("Public")
    project.build()
    page.locator("textarea").fill(reads_upload)
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("`dmgen build` fails")


@pytest.mark.slow
def test_a_closed_table_a_private_import_and_a_link_on_an_inner_page_would_stop_the_build(project, server):
    project.write("sources/S/service.toml", '[tables.t]\npath = "t.csv"\nallow = ["owner"]\n')
    owner = server.user("owner")
    private = owner.new_program("n = 1")
    for text in (TOTAL, f'import "{private}.dm"\nn', f'page "A" {{ 1 }}\npage "B" {{ "[Link](/{private}/)" }}'):
        name = owner.new_program(text)
        assert owner.get(f"/{name}/").status == 200
        assert owner.post(f"/-/privacy/{name}", private="false").json["confirm"] == "Make public anyway"
        assert server.get(f"/{name}/").status == 404
    assert owner.post(f"/-/privacy/{name}", private="false", confirmed="").json == {"private": False}


@pytest.mark.parametrize("path", ["/-/edit/total", "/-/console"])
def test_enter_accepts_a_completion_which_replaces_the_whole_word(server, people, path):
    page = people(server.user("owner"), path)
    box, keys = page.locator(".assist textarea"), page.keyboard
    for text, expected in [
        ('Table("S.t"):amo¦unt + 1', 'Table("S.t"):amount + 1'),
        ('Table("S.t"):w¦ho + 1', 'Table("S.t"):who + 1'),
        ('Table("S.t"):wh¦ich', 'Table("S.t"):who'),
        ('Table("S.t"):"Un¦it cost" + 1', 'Table("S.t"):"Unit price" + 1'),
        ('Table("S¦.other")', 'Table("S.t")'),
        ('Table("Vega.car¦) == "x"', 'Table("Vega.cars) == "x"'),
        ("Value(1, subt¦ext = 2)", "Value(1, subtitle = 2)"),
        ("CountD¦", "CountDistinct"),
    ]:
        box.fill(text.replace("¦", ""))
        for _ in text.partition("¦")[2]:
            keys.press("ArrowLeft")
        keys.press("Control+Space")
        page.get_by_role("option").first.wait_for()
        keys.press("Enter")
        expect(box).to_have_value(expected)
    # A word that is complete leaves Enter alone, though longer ones are offered.
    box.fill("")
    keys.type('Table("S.t"):amount')
    page.get_by_role("option", name="amount_due").wait_for()
    keys.press("Enter")
    expect(box).to_have_value("" if "console" in path else 'Table("S.t"):amount\n')


def test_the_home_page_has_a_console_and_the_programs_for_its_user(project, server, people):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n')
    for name in ("alice", "ops", "bob"):
        project.write(f"sites/{name}.dm", f'program "To {name}" for ["{name}"]\n1')
    page = people(server.user("alice"))
    assert sorted(page.locator(".programs h2").all_inner_texts()) == ["To alice", "To ops"]
    expect(page.get_by_text("You have none yet")).to_have_count(0)
    page.get_by_role("link", name="Console").click()
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.type('t = Table("S.t")\nSum(t:amount)\n')
    expect(page.locator(".entry pre").last).to_have_text("21")
    page.keyboard.type("Bar(t, x = :who, y = :amount)\n")
    expect(page.locator(".role-mark > path").first).to_have_css("fill", "rgb(58, 111, 224)")


def test_a_removed_upload_is_restored_from_the_trash(server, people):
    alice = server.user("alice")
    alice.upload("sales.csv", b"n\n5\n")
    alice.post("/-/upload/remove", table="User.alice.sales")
    page = people(alice)
    page.get_by_role("link", name="Trash (1)").click()
    button(page, "Restore").click()
    page.wait_for_url("**/catalog*")
    assert alice.console('Sum(Table("User.alice.sales"):n)')["html"] == "<pre>5</pre>"
