"""The home page and the editor, walked in a browser."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.browser import data
from support.serving import PASSWORD, TOKEN

expect.set_options(timeout=45_000)
TOTAL = 'program "Takings"\nValue(Sum(Table("S.t"):amount), id = "total")\n'


@pytest.fixture
def server(project, servers):
    project.write("sources/S/t.csv", "who,amount\nalice,1\nbob,20\n")
    project.write("sites/shared.dm", 'program "Shared"\nValue(7, id = "seven")')
    return servers()


def button(page, name):
    return page.get_by_role("button", name=name)


def save(page, text):
    page.locator("textarea").fill(text)
    with page.expect_response(re.compile("/-/save/")):
        button(page, "Save").click()


def test_from_the_printed_link_to_a_running_program(project, server, people):
    page = people(server, f"/?token={TOKEN}")
    assert page.url == server.url
    button(page, "New program").click()
    page.wait_for_url("**/-/edit/untitled")
    page.locator("textarea").fill(TOTAL)
    expect(page.frame_locator("iframe").locator('[data-viz="total"]')).to_contain_text("21")
    assert "Takings" not in (project.root / "sites/untitled.dm").read_text()
    wrong = "\n" + TOTAL.replace(":amount", ":amuont") + "x = (</textarea>"
    save(page, wrong)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 3.*amuont.*Line 4", re.DOTALL))
    assert page.locator("#numbers .wrong").all_inner_texts() == ["3", "4"]
    page.reload()
    assert page.locator("textarea").input_value() == wrong
    page.get_by_role("link", name="Line 3").click()
    assert page.evaluate("document.activeElement.selectionStart") > wrong.index("Value")
    save(page, TOTAL + 'check 1 == 2 else "Late"')
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 3.*Late"))
    save(page, TOTAL)
    expect(page.get_by_role("alert")).to_be_hidden()
    page.locator("textarea").fill(TOTAL.replace("Sum", "Max"))
    button(page, "Run").click()
    page.wait_for_url("**/untitled/")
    assert data(page, "total") == [{"value": 20}]
    page.get_by_role("link", name="Home").click()
    page.get_by_role("link", name="Shared").click()
    page.wait_for_url("**/shared/")
    page.get_by_role("link", name="Edit").click()
    page.wait_for_url("**/-/edit/shared")


def test_a_program_is_private_until_its_owner_says_otherwise(project, server, people, make_project):
    def published():
        clone = make_project()
        for folder in ("sites", "sources"):
            shutil.copytree(project.root / folder, clone.root / folder)
        clone.build()
        return b"Takings" in b"".join(clone.files().values())

    alice, bob = server.user("alice"), server.user("bob")
    page = people(alice)
    button(page, "New program").click()
    for text in (TOTAL + '"""never closed', "# dmgen: private to bob\n" + TOTAL):
        save(page, text)
        assert not published()
    for other in (server, bob, server.user("owner")):
        assert other.get("/untitled/").status == 404
        assert "Takings" not in other.get("/").text + other.get("/shared/").text + other.get("/-/find").text
    assert "no program file" in bob.console('import "untitled.dm"')["error"]
    button(page, "Make public").click()
    expect(page.locator("#privacy")).to_have_text("Public")
    assert published()
    assert [other.get("/untitled/").status for other in (server, bob)] == [200, 200]
    assert "Takings" in server.get("/").text

    home = people(bob)
    expect(home.get_by_text("Takings")).to_have_count(0)
    home.get_by_role("link", name="Find more").click()
    home.get_by_role("searchbox").fill("alice")
    button(home, "Search").click()
    home.wait_for_url("**/find?q=alice")
    button(home, "Add").click()
    home.wait_for_url(server.url)
    expect(home.get_by_role("link", name="Edit")).to_have_count(0)
    home.get_by_role("link", name="Takings").click()
    home.wait_for_url("**/untitled/")
    assert data(home, "total") == [{"value": 21}]

    button(page, "Make private").click()
    expect(page.locator("#privacy")).to_have_text("Private")
    assert [other.get("/untitled/").status for other in (server, bob)] == [404, 404]
    assert "Takings" not in bob.get("/").text + server.get("/").text


def test_buttons_wait_for_their_script(server, people):
    page = people(server.user("alice"))
    held = []
    page.route("**/-/editor.js", lambda route: held.append(route))
    button(page, "New program").click()
    for name in ("Rename", "Delete", "Save"):
        expect(button(page, name)).to_be_disabled()
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    button(page, "Rename").click()
    expect(page.get_by_label("Name", exact=True)).to_be_visible()


def test_rename_delete_and_restore(project, server, people):
    page = people(server.user("alice"))
    button(page, "New program").click()
    button(page, "Rename").click()
    for name, rejection in (
        ("shared", "taken"),
        ("shared/inner", "taken"),
        ("../../x", "has up to"),
        ("assets", "taken"),
    ):
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(rejection)
    page.get_by_label("Name", exact=True).fill("Sales / Q3 {café}")
    page.keyboard.press("Enter")
    page.wait_for_url("**/-/edit/sales/q3-caf%C3%A9")
    path = project.root / "sites/sales/q3-café.dm"
    content = path.read_text(encoding="utf-8")
    assert not (project.root / "sites/untitled.dm").exists()
    button(page, "Delete").click()
    page.get_by_role("link", name="Trash").click()
    assert not path.exists()
    assert "café" not in server.user("bob").get("/-/trash").text
    assert server.user("bob").post("/-/restore", id=1).status == 404
    button(page, "Restore").click()
    page.get_by_role("link", name="Q3 {café}").click()
    expect(page.get_by_label("Console")).to_be_enabled()
    assert path.read_text(encoding="utf-8") == content


@pytest.mark.slow
def test_a_name_is_available_unless_another_program_has_pages_there(project, servers):
    project.write("sites/index.dm", 'page "A" at "ships/a" { 1 }')
    project.write("sites/games.dm", "1")
    server = servers()
    owner = server.user("owner")
    assert owner.post("/-/rename/games", name="ships").status == 409
    assert owner.post("/-/delete/games").status == 200
    assert owner.post("/-/restore", id=1).status == 303
    assert server.get("/games/").status == 200


def test_a_save_never_overwrites_a_change_made_meanwhile(project, server, people):
    owner, path = server.user("owner"), project.root / "sites/shared.dm"
    page = people(owner, "/-/edit/shared")
    assert owner.save("shared", "print 1").status == 200
    page.locator("textarea").fill("print 2")
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("changed this file meanwhile")
    assert (path.read_text(), page.locator("textarea").input_value()) == ("print 1", "print 2")
    button(page, "Load theirs").click()
    expect(page.locator("textarea")).to_have_value("print 1")
    path.write_bytes(b"print 3\r\n")
    save(page, "print 4\n")
    assert path.read_bytes() == b"print 3\r\n"
    button(page, "Keep mine").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert path.read_bytes() == b"print 4\r\n"
    path.unlink()
    save(page, "print 5")
    expect(page.get_by_role("alert")).to_contain_text("There is no program")
    assert not path.exists()


def test_the_editor_colours_and_completes(server, people):
    page = people(server.user("owner"), "/-/edit/shared")
    page.locator("textarea").fill('t = Table("S.t")\n')
    page.keyboard.type("print t:amo")
    page.get_by_role("option", name="amount").click()
    expect(page.locator("textarea")).to_have_value('t = Table("S.t")\nprint t:amount')
    expect(page.locator(".dm-function")).to_have_text("Table")
    assert page.locator("#numbers div").all_inner_texts() == ["1", "2"]


def test_signing_in_and_out(project, server, people):
    name = server.user("alice").new_program()
    page = people(server)
    page.get_by_role("link", name="Sign in").wait_for()
    page.goto(f"/-/edit/{name}")
    page.get_by_label("User name").fill("Alice")
    for password in ("wrong", PASSWORD):
        page.get_by_label("Password").fill(password)
        button(page, "Sign in").click()
    page.locator("textarea").wait_for()
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"]
    button(page, "Sign out").click()
    page.wait_for_url("**/sign-in")
    assert server.get(f"/-/edit/{name}", Cookie=f"{cookie['name']}={cookie['value']}").status == 403


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_pages_are_accessible_and_fit(server, people, scheme, width):
    alice = server.user("alice")
    name = alice.new_program("Nope()")
    alice.post(f"/-/delete/{alice.new_program()}")
    alice.upload("a.csv", b"n\n1\n")
    page = people(alice, color_scheme=scheme, viewport={"width": width, "height": 800})
    paths = [
        "/?deleted",
        "/-/find",
        "/-/trash",
        "/-/upload",
        "/-/console",
        "/-/catalog?table=User.alice.a",
        "/-/sign-in",
        f"/{name}/",
    ]
    for path in [*paths, f"/-/edit/{name}"]:
        page.goto(path)
        if path not in paths:
            page.get_by_role("alert").wait_for()
        violations = Axe().run(page).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path


@pytest.mark.slow
def test_a_save_brings_the_errors_in_names_but_does_not_wait_for_a_service(project, server):
    project.write(
        "sources/P/service.py",
        "import os, time\nfrom dmgen import Service\nservice = Service()\n@service.message(timeout='10min')\n"
        "def m(user):\n    while not os.path.exists(__file__ + '.open'): time.sleep(0.02)\n    return 1\n",
    )
    alice = server.user("alice")
    name = alice.new_program()

    def errors(text):
        return alice.post(f"/-/save/{name}", text=text, version=alice.version(name), check="").json["errors"]

    # On a busy machine, one try can miss the short time for which a save waits.
    [error] = next(filter(None, (errors("total = 1\nprint totl") for _ in range(50))))
    assert (error["line"], error["hint"]) == (2, "did you mean `total`?")
    assert errors('print Send("P", "m") + missing') == []
    project.write("sources/P/service.py.open", "")
