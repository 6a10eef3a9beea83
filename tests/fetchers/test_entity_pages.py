"""The example site, and the page of `dmgen serve` that creates an entity."""

import shutil

import pytest
from support.fetching import MockResponse, named
from support.paths import REPOSITORY


@pytest.mark.slow
def test_the_example_builds_before_and_after_its_first_fetch(project):
    shutil.copytree(REPOSITORY / "sources/Wiki", project.root / "sources/Wiki")
    project.write("sites/ships.dm", (REPOSITORY / "sites/ships.dm").read_bytes())
    project.build("--offline")
    assert b"Nothing has been fetched yet" in project.files()["ships/index.html"]
    assert project.run("fetch").status == 0
    project.build("--offline")
    pages = project.files()
    assert sum(name.startswith(("ships/ship/", "ships/maker/")) and name.endswith(".html") for name in pages) == 16
    (osprey,) = project.dist.glob("ships/ship/osprey*/index.html")
    assert all(word in osprey.read_bytes() for word in (b"synthetic", b"not fast", b"dorsal"))
    assert project.run("fetch").status == 0
    assert project.build("--offline")["pages_written"] == 0


def test_a_watching_server_is_idle_after_a_fetch(project, servers, people):
    shutil.copytree(REPOSITORY / "sources/Wiki", project.root / "sources/Wiki")
    project.write("sites/ships.dm", (REPOSITORY / "sites/ships.dm").read_bytes())
    assert project.run("fetch").status == 0
    stored = project.files(project.root / "data")
    server = servers("--watch")
    page = people(server, "/ships/index.html")
    page.get_by_text("Osprey").first.wait_for()
    # Another process that reads the entities is no change either.
    assert project.query('Count(Table("Wiki.ship"))') > 0
    page.wait_for_timeout(3000)
    assert "Updated" not in server.log.read_text()
    assert project.files(project.root / "data") == stored


def test_a_user_creates_an_entity_and_the_site_follows(wiki, api, servers, people):
    def respond(request):
        known = {"/": named("Yak"), "/Wren%20%3Cb%3E": {"name": "Wren <b>"}, "/Down": MockResponse(status=418)}
        return known.get(request.path, MockResponse(status=404))

    source = api(respond)
    wiki.declare(f'url = "{source.url}/"\nentity_url = "{source.url}/{{key}}"')
    wiki.project.write("sites/index.dm", 'Grid(Table("Wiki.ship"), id = "ships")')
    server = servers("--watch")
    assert server.post("/-/entities/create", category="Wiki.ship", key="Wren <b>").status in (401, 403)
    assert source.asked == []
    site, page = people(server, "/index.html"), people(server.user("owner"), "/-/catalog")
    page.get_by_role("link", name="Entities").click()
    for key, role, message in [("Nope", "alert", "has no ship `Nope`"), ("Wren <b>", "status", "Wren <b> is now in")]:
        page.get_by_label("Key").fill(key)
        page.get_by_role("button", name="Create entity").click()
        assert message in page.get_by_role(role).inner_text()
    site.get_by_text("Wren <b>").first.wait_for()
    wiki.fetch()
    site.get_by_text("Yak").first.wait_for()
    failed = server.user("ann").post("/-/entities/create", category="Wiki.ship", key="Down")
    assert (failed.status, "418" in failed.text, wiki.keys()) == (502, False, ["Wren <b>", "Yak"])


@pytest.mark.slow
def test_a_closed_category_cannot_be_fetched_from_the_page(wiki, servers):
    wiki.project.write("dmgen.toml", "[users.ann]\n[users.bob]")
    wiki.file("_s.json", named("a"))
    wiki.declare('path = "_s.json"\n[tables.ship]\nallow = ["ann"]')
    server = servers()
    bob = server.user("bob")
    assert "Wiki" not in bob.get("/-/entities").text
    assert bob.post("/-/entities/fetch", fetcher="Wiki.ships").status == 404
    assert bob.post("/-/entities/create", category="Wiki.ship", key="a").status == 404
    assert server.user("ann").post("/-/entities/fetch", fetcher="Wiki.ships").status == 200
    assert wiki.table("ship", "--as", "ann") == [{"key": "a", "name": "a"}]
