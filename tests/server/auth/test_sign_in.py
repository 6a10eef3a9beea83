"""Whoever is not signed in, or no longer is, gets a way to sign in and come back."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from support.browser import data
from support.serving import PASSWORD, TOKEN, sign_in

from dmgen.state.accounts import ACCOUNTS

expect.set_options(timeout=45_000)


def end_sign_ins(project):
    with ACCOUNTS.writing(project.root) as store:
        store.execute("delete from sign_ins")


@pytest.mark.parametrize("watch", [[], ["--watch"]])
def test_a_public_program_whose_tables_are_not_public(project, servers, people, watch):
    project.write("sources/S/t.csv", "n\n5\n")
    project.write("sources/S/service.toml", '[tables.t]\nallow = ["alice"]')
    project.write("sites/own.dm", 'Value(Sum(Table("S.t"):n), id = "total")')
    server = servers(*watch)
    alice = server.user("alice")
    alice.upload("t.csv", b"n\n7\n")
    name = alice.new_program('Value(Sum(Table("User.alice.t"):n), id = "total")', public=True)
    for program, total in ((name, 7), ("own", 5)):
        response = server.get(f"/{program}/")
        assert response.status == 403
        assert ("Sum(" in response.text) == (bool(watch) and program == "own")
        assert "you may not read" in server.user("bob").get(f"/{program}/").text
        page = people(server, f"/{program}/?kept=a%26b")
        sign_in(page, "alice")
        page.locator('[data-viz="total"]').wait_for()
        assert page.url == f"{server.url}{program}/?kept=a%26b"
        assert data(page, "total") == [{"value": total}]


@pytest.mark.slow
def test_only_a_missing_permission_leads_to_the_sign_in_page(project, servers):
    project.write("sites/_staff.dm", 'program "Staff" for ["staff"]\nn = 1')
    project.write("sites/imports.dm", 'import "_staff.dm"\nValue(n)')
    project.write("sites/broken.dm", 'Valu("There is no table `User.a`, and a.dm is not for you")')
    server = servers()
    for client in (server, server.user("bob")):
        assert [client.get(path).status for path in ("/imports/", "/broken/")] == [403, 500]


def test_a_private_page_that_stays_open_over_a_restart(project, servers, people):
    project.write("sites/diary.dm", '"Dear diary"\n# dmgen: private to owner\n')
    first = servers("--watch", token="earlier")
    page = people(first.user("owner"), "/diary/")
    expect(page.get_by_text("Dear diary")).to_be_visible()
    first.stop()
    server = servers("--watch", "--port", first.port)
    expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Dear diary")).to_be_visible()

    # Without a cookie it is one more missing page, so that nobody learns of it.
    assert server.get("/diary/").status == 404
    server.user("alice")
    page = people(server, "/diary/")
    page.get_by_role("link", name="Sign in").click()
    page.get_by_text("I started this server").click()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Dear diary")).to_be_visible()


def test_a_form_that_is_sent_after_the_sign_in_has_ended(project, servers, people):
    page = people(servers().user("alice"), "/-/catalog?table=Vega.wheat")
    end_sign_ins(project)
    page.get_by_role("button", name="Like").click()
    expect(page.get_by_text("nothing was changed")).to_be_visible()
    sign_in(page, "alice")
    page.wait_for_url("**/-/catalog?table=Vega.wheat")

    page.goto("/-/upload")
    page.get_by_label("Data file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"n\n4\n"})
    page.get_by_label("Table name").fill("typed")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Preview")).to_contain_text("User.alice.typed")
    end_sign_ins(project)
    page.get_by_role("button", name="Add table").click()
    page.get_by_role("button", name="Sign in").click()
    sign_in(page, "alice", "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("the password is wrong")
    sign_in(page, "alice")
    page.get_by_role("button", name="Add table").click()
    page.wait_for_url("**/catalog?table=User.alice.typed")


@pytest.mark.slow
def test_a_burst_of_correct_sign_ins_succeeds_and_one_of_guesses_is_throttled(servers):
    server = servers()
    names = ["alice", "bob"]
    for name in names:
        server.user(name)

    def burst(password):
        with ThreadPoolExecutor(50) as pool:
            responses = pool.map(lambda name: server.post("/-/sign-in", username=name, password=password), names * 25)
            return [response.status for response in responses]

    assert burst(PASSWORD) == [303] * 50
    assert burst("guess").count(429) > 25
