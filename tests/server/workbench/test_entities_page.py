"""The Entities page reports what happened, and reveals nothing to a viewer about entities that they may not see."""

import html
import re

import pytest
from support.fetching import MockResponse, named

pytestmark = pytest.mark.slow


def said(response):
    """Return the status of a response, and the words of its notice and its alert."""
    found = re.findall(r'(?s)role="status">(.*?)</div>\n|role="alert">(.*?)</p>', response.text)
    words = html.unescape(re.sub(r"<[^>]*>", " ", " ".join(map("".join, found))))
    return response.status, " ".join(words.split()).replace(" .", ".")


def create(client, key):
    return client.post("/-/entities/create", category="Wiki.ship", key=key)


def test_each_outcome_is_reported_with_its_counts(wiki, api, servers):
    responses = {"/Wren": {"name": "Wren"}, "/Ghost": {"name": "Yak"}, "/more/Wren": MockResponse(status=418)}
    source = api(lambda request: responses.get(request.path, MockResponse(status=404)))
    more = f'[fetchers.more]\ncategory = "ship"\nkey = "name"\nentity_url = "{source.url}/more/{{key}}"'
    wiki.declare(f'url = "{source.url}/?p={{page}}"\nrecords = "r"\nentity_url = "{source.url}/{{key}}"\n{more}')
    server = servers()
    ann = server.user("ann")
    failed = "failed, and stored nothing. The server's log has the cause."

    stored = "Wren is now in Wiki.ship. Wiki.ships: 1 record; 1 new"
    assert said(create(ann, "Wren")) == (502, f"{stored} Wiki.more {failed}")
    assert "418" in said(create(server.user("owner"), "Wren"))[1]
    renamed = "The source answered Ghost with Yak, which is stored in Wiki.ship. Wiki.ships: 1 record; 1 new"
    assert said(create(ann, "Ghost")) == (200, renamed)
    assert said(create(ann, "Nope")) == (404, "Wiki.ships has no ship `Nope`.")
    assert wiki.keys() == ["Wren", "Yak"]

    def fetch(*pages):
        source.answer = lambda request: pages[int(request.query["p"]) - 1]
        return said(ann.post("/-/entities/fetch", fetcher="Wiki.ships"))

    assert fetch({"r": None, "error": "quota"}) == (502, f"Wiki.ships {failed}")
    assert fetch({"r": []}) == (200, "Wiki.ships got no records for Wiki.ship. Wiki.ships: 0 records; nothing changed")
    missed = "Wiki.ships may have missed records for Wiki.ship. Wiki.ships: 1 record; 1 new"
    assert fetch({"r": named("a")}, MockResponse(status=404)) == (200, missed)
    whole = "Wiki.ships has brought up to date Wiki.ship. Wiki.ships: 2 records; 1 new"
    assert fetch({"r": named("a", "b")}, {"r": []}) == (200, whole)


def test_another_users_key_gets_the_response_of_an_unknown_one(wiki, api, servers):
    responses = {
        "/K1": {"name": "K1", "owner": "ann"},
        "/K2": {"name": "K2", "owner": "bob"},
        "/K3": MockResponse(status=403),
        "/K4": {"name": "K2", "owner": "bob"},
    }
    source = api(lambda request: responses.get(request.path, MockResponse(status=404)))
    wiki.declare(f"entity_url = \"{source.url}/{{key}}\"\n[tables.ship]\nrows = ':owner == $User.id'")
    ann = servers().user("ann")

    def reply_to(key):
        response = create(ann, key)
        return response.status, response.text.replace(key, "KEY")

    unknown = reply_to("K9")
    assert unknown[0] == 404
    # Another user's entity while it is new and once it is stored, one that the source rejects, and an alias.
    assert [key for key in ("K2", "K2", "K3", "K4") if reply_to(key) != unknown] == []
    assert said(create(ann, "K1")) == (200, "K1 is now in Wiki.ship.")
    assert "record" not in said(ann.post("/-/entities/fetch", fetcher="Wiki.ships"))[1]
    responses["/K1"] = responses["/K2"] = MockResponse(status=403)
    assert (create(ann, "K1").status, reply_to("K2")) == (502, unknown)


def test_a_private_key_is_not_confirmed(wiki, servers):
    wiki.file("_s.json", named("K1"))
    wiki.declare('path = "_s.json"\n[tables.ship]\nprivate = ["key", "name"]')
    ann = servers().user("ann")
    assert create(ann, "K1").text.replace("K1", "K9") == create(ann, "K9").text
