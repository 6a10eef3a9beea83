"""Every page is read, and a page that fails is never taken for the end, by a fetcher or by a `url` table."""

import json

import pytest
from support.fetching import MockResponse
from support.paged_apis import GitHub, NumbersOnly, OData, Stripe, WordPress, WordPressWithoutHeaders, records
from support.source_files import columns

START = '[fetchers.ships]\ncategory = "ship"\nkey = "id"\n'
# Each server, with the query of its URL and any other settings.
APIS = {
    "GitHub": (GitHub, "per_page=3", ""),
    "GitHub by number": (GitHub, "page={page}", ""),
    "WordPress": (WordPress, "per_page=3", ""),
    "WordPress by number": (WordPress, "page={page}", ""),
    "WordPress without headers": (WordPressWithoutHeaders, "page={page}", ""),
    "Stripe": (Stripe, "starting_after={next}", 'next = "data[-1].id"'),
    "OData": (OData, "$top=99", ""),
    "OData, declared": (OData, "$top=99", 'next = "@odata.nextLink"\nrecords = "value"'),
}
FAILURES = {
    "400": MockResponse({"code": "rest_invalid_param"}, 400),
    "403": MockResponse({"message": "Forbidden"}, 403),
    "404": MockResponse({"message": "Not Found"}, 404),
    "410": MockResponse(status=410),
    "500": MockResponse(status=500),
    "204": MockResponse(status=204),
    "no body": MockResponse(b""),
    "null": MockResponse(b"null"),
    "an empty object": {},
    "null lists": {"results": None, "data": None, "value": None},
    "null lists and an error": {"results": None, "data": None, "value": None, "error": "quota"},
    "an empty list and an error": {"data": [], "error": {"message": "quota"}},
    "a message": {"message": "Try again later"},
    "HTML": MockResponse(b"<html>Sign in</html>", headers={"Content-Type": "text/html"}),
    "half a body": MockResponse(b'[{"id": "r0', headers={"Content-Length": 99}),
}


def ids(count):
    return [row["id"] for row in records(count)]


@pytest.fixture
def serve(api):
    """`serve(name, count)` starts one of APIS, and returns it with the settings that read it."""

    def start(name, count, query=""):
        kind, own_query, settings = APIS.get(name) or (NumbersOnly, "page={page}", "")
        mock = kind(count)
        return mock, f'url = "{api(mock).url}/items?{own_query}{query}"\n{settings}\n'

    return start


@pytest.mark.slow
@pytest.mark.parametrize("name", APIS)
def test_a_listing_that_grows_and_shrinks_is_followed_through_the_cache(wiki, sources, serve, name):
    mock, settings = serve(name, 0)
    wiki.declare(f"{settings}prune = true", START)
    sources.declare(settings)
    # Pages that are exactly full keep their ETags as others come and go after them.
    for count in (3, 6, 8, 9, 12, 6, 2):
        mock.rows = records(count)
        assert "note" not in wiki.fetch()
        assert (wiki.keys(), columns(sources.load())["id"]) == (ids(count), ids(count))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*APIS, "numbers only"])
def test_no_failure_at_any_page_loses_an_entity_or_shortens_a_table(wiki, sources, serve, name):
    mock, settings = serve(name, 8)
    wiki.declare(f"{settings}prune = true\nretries = 0", START)
    sources.declare(settings)
    wiki.fetch()
    stored = wiki.store()
    for number in (1, 2, 3):
        for kind, failure in FAILURES.items():
            mock.failures = {number: failure}
            result = wiki.project.run("fetch")
            assert wiki.store() == stored, (number, kind)
            assert result.status == 1 or "may have missed records" in result.err, (number, kind, result.err)
            if number > 1:
                assert result.status == 1 or name in ("numbers only", "WordPress without headers"), (number, kind)
                assert "Cannot fetch S.t" in sources.error(), (number, kind)


@pytest.mark.parametrize("name", [*APIS, "numbers only"])
@pytest.mark.parametrize("number", [2, 3])
def test_the_cursor_moves_only_after_a_certain_end(wiki, serve, name, number):
    mock, settings = serve(name, 8, "&since={cursor}")
    mock.rows.reverse()
    wiki.declare(f'{settings}cursor = "at"', START)
    mock.failures = {number: FAILURES["404"]}
    wiki.project.run("fetch")
    mock.failures = {}
    assert "8 records" in wiki.fetch()
    assert "1 record; nothing changed" in wiki.fetch()


@pytest.mark.parametrize(
    ("name", "empty"),
    [("GitHub", []), ("WordPress by number", []), ("Stripe", {"has_more": False, "data": []})],
)
def test_an_empty_list_where_records_were_promised_prunes_nothing(wiki, serve, name, empty):
    mock, settings = serve(name, 8)
    wiki.declare(f"{settings}prune = true", START)
    wiki.fetch()
    mock.failures = {2: empty}
    assert "So nothing is pruned" in wiki.fetch()
    assert wiki.keys() == ids(8)


@pytest.mark.slow
def test_a_bare_404_is_the_end_only_after_a_short_page(wiki, serve):
    mock, settings = serve("numbers only", 9)
    wiki.declare(f"{settings}prune = true", START)
    assert "page 4 may be the end or a failure" in wiki.fetch()
    mock.rows = records(6)
    assert ("So nothing is pruned" in wiki.fetch(), wiki.keys()) == (True, ids(9))
    mock.rows = records(5)
    assert wiki.fetch() == "Wiki.ships: 5 records; 4 removed\n"
    mock.rows = records(2)
    assert wiki.fetch() == "Wiki.ships: 2 records; 3 removed\n"


@pytest.mark.parametrize(
    "envelope", [lambda page, rows: {"page": page, "total": len(rows)}, lambda page, rows: {"next_page": page + 1}]
)
def test_a_total_of_one_page_or_an_endless_next_page_misleads_nobody(wiki, api, envelope):
    rows, failing = records(8), []

    def respond(request):
        page = int(request.query["page"])
        batch = rows[3 * page - 3 : 3 * page]
        return FAILURES["404"] if page in failing else {"items": batch, **envelope(page, batch)}

    wiki.declare(f'url = "{api(respond).url}/?page={{page}}"\nprune = true', START)
    wiki.fetch()
    rows.pop()
    assert wiki.fetch() == "Wiki.ships: 7 records; 1 removed\n"
    failing.append(2)
    wiki.project.run("fetch")
    assert wiki.keys() == ids(7)


@pytest.mark.parametrize("query", ["page={page}", "offset={offset}"])
@pytest.mark.parametrize(
    ("sizes", "failure"), [([3, 3, 3], []), ([3, 3, 3, 1], []), ([3, 2, 3, 3], FAILURES["404"])], ids=str
)
def test_records_beyond_a_seeming_end_stop_the_pruning(wiki, sources, api, query, sizes, failure):
    rows, failing = records(sum(sizes)), []
    starts = [sum(sizes[:number]) for number in range(len(sizes) + 1)]

    def respond(request):
        start = int(request.query.get("offset") or starts[min(int(request.query["page"]) - 1, len(sizes))])
        size = dict(zip(starts, sizes, strict=False)).get(start, 3)
        return failure if start in failing else rows[start : start + size]

    settings = f'url = "{api(respond).url}/?{query}"\n'
    wiki.declare(f"{settings}prune = true", START)
    sources.declare(settings)
    wiki.fetch()
    failing.append(starts[-3])
    assert ("So nothing is pruned" in wiki.fetch(), "gave none" in sources.error()) == (True, True)
    failing.clear()
    del rows[3:]
    assert wiki.fetch() == f"Wiki.ships: 3 records; {sum(sizes) - 3} removed\n"


@pytest.mark.slow
def test_only_a_full_last_page_is_downloaded_again(wiki, serve):
    mock, settings = serve("GitHub", 5)
    wiki.declare(settings, START)

    def statuses(*options):
        mock.statuses.clear()
        wiki.fetch(*options)
        return mock.statuses[:]

    assert [statuses(), statuses(), statuses("--full")] == [[200, 200], [304, 304], [200, 200]]
    mock.rows = records(6)
    assert [statuses(), statuses()] == [[304, 200], [304, 304, 200]]


@pytest.mark.slow
def test_one_of_several_urls_that_fails_prunes_nothing(wiki, api):
    responses = {"/a": {"results": records(2)[:1]}, "/b": {"results": records(2)[1:]}}
    server = api(lambda request: responses[request.path])
    wiki.declare(f'url = ["{server.url}/a", "{server.url}/b"]\nprune = true\nretries = 0', START)
    wiki.fetch()
    stored = wiki.store()
    for kind, responses["/b"] in FAILURES.items():
        wiki.project.run("fetch")
        assert wiki.store() == stored, kind


@pytest.mark.parametrize("path", ["data[-1].id", "data.-1.id", "data.id"])
def test_ways_to_name_the_last_records_id(wiki, api, path):
    wiki.declare(f'url = "{api(Stripe(7)).url}/?starting_after={{next}}"\nnext = "{path}"', START)
    assert wiki.fetch() == "Wiki.ships: 7 records; 7 new\n"


def test_paging_by_id_with_no_has_more_ends_at_an_empty_list(wiki, api):
    server = api(lambda request: [row for row in records(5) if row["id"] > request.query.get("since_id", "")][:2])
    wiki.declare(f'url = "{server.url}/?since_id={{next}}"\nnext = "[-1].id"', START)
    assert wiki.fetch() == "Wiki.ships: 5 records; 5 new\n"


@pytest.mark.parametrize(
    ("settings", "pages", "cause"),
    [
        ('?p={next}"\nnext = "meta.tokn"', [{"meta": {"token": "2"}}], "but it has `token`"),
        ('?p={page}"', [{"total_count": 3}, {"total_count": 2}], "deleted while the pages were read"),
        ('"', [{"next": "?p=2", "count": 5}, {"next": None, "count": 5}], "counts 5 records, and gave 2"),
        ('"', [{"incomplete_results": True}], "incomplete"),
        ('"', [{"errors": [{"message": "a shard is down"}]}], "a shard is down"),
    ],
)
def test_records_that_may_not_be_all_are_stored_but_prune_nothing(wiki, sources, api, settings, pages, cause):
    server = api(lambda _: records(3))
    wiki.declare(f'url = "{server.url}/"', START)
    wiki.fetch()
    responses = {str(n): {"items": [{"id": f"new{n}"}], **envelope} for n, envelope in enumerate(pages, 1)}
    server.answer = lambda request: responses.get(request.query.get("p", "1"), {"items": []})
    wiki.declare(f'url = "{server.url}/{settings}\nprune = true', START)
    sources.declare(f'url = "{server.url}/{settings}')
    assert (cause in wiki.fetch(), cause in sources.error()) == (True, True)
    assert wiki.keys() == [*(f"new{n}" for n in responses), *ids(3)]


def test_a_server_that_always_gives_a_next_link_ends_at_its_total(sources, api):
    def respond(request):
        start = int(request.query.get("offset", 0))
        result = {"records": records(5)[start : start + 2], "limit": 2, "total": 5}
        return {"success": True, "result": {**result, "_links": {"next": f"/?offset={start + 2}"}}}

    sources.declare(f'url = "{api(respond).url}/"')
    assert columns(sources.load())["id"] == ids(5)


LINKS = [
    {"next": "/2"},
    {"nextLink": "2"},
    {"next_page_url": "/2"},
    {"nextRecordsUrl": "/2"},
    {"links": {"next": "/2"}},
    {"_links": {"next": {"href": "/2"}}},
    {"paging": {"next": {"after": "x", "link": "/2"}}},
    {"links": [{"rel": "self", "href": "/"}, {"rel": "next", "href": "/2"}]},
]


@pytest.mark.parametrize("envelope", LINKS, ids=json.dumps)
def test_a_next_link_under_a_usual_name_is_followed(sources, api, envelope):
    pages = {"/": {"items": records(1), **envelope}, "/2": {"items": records(2)[1:]}}
    sources.declare(f'url = "{api(lambda request: pages[request.path]).url}/"')
    assert columns(sources.load())["id"] == ids(2)


ANNOUNCEMENTS = [
    ({"has_more": True}, {}, 'next = "items[-1].id"'),
    ({"pageInfo": {"hasNextPage": True}}, {}, "`pageInfo.hasNextPage`"),
    ({"nextPageToken": "abc"}, {}, 'next = "nextPageToken"'),
    ({"response_metadata": {"next_cursor": "abc"}}, {}, 'next = "response_metadata.next_cursor"'),
    ({"offset": "itr/rec"}, {}, 'next = "offset"'),
    ({"next": "https://example.invalid/2"}, {}, "another server"),
    ({"page": 1, "total_pages": 2}, {}, "`{page}`"),
    ({"startAt": 0, "total": 9}, {}, "a total of 9"),
    ({}, {"X-Total-Count": 9}, "a total of 9"),
    ({}, {"X-WP-TotalPages": 2}, "counts 2 pages"),
]


@pytest.mark.parametrize(("envelope", "headers", "part"), ANNOUNCEMENTS, ids=str)
def test_more_pages_with_no_way_to_them_are_an_error(wiki, sources, api, envelope, headers, part):
    settings = f'url = "{api(lambda _: MockResponse({"items": records(2), **envelope}, headers=headers)).url}/"\n'
    wiki.declare(settings, START)
    sources.declare(settings)
    assert (part in wiki.error(), part in sources.error()) == (True, True), sources.error()
    sources.declare(f"{settings}next = false")
    assert columns(sources.load())["id"] == ids(2)


@pytest.mark.parametrize(
    "document",
    [
        {"items": records(2), "total": 950, "count": 7, "pages": 12, "error": None},
        {"items": records(2), "has_more": False, "next_cursor": "abc", "nextSyncToken": "abc"},
        {"items": records(2), "next": None, "page": 1, "total_pages": 1, "total_count": 2},
        {"items": records(2), "author": {"next": "/2", "has_more": True}},
        [{**row, "next": "/2", "has_more": True, "error": "x"} for row in records(2)],
    ],
)
def test_data_that_only_looks_like_paging_is_read_whole(sources, api, document):
    server = api(lambda _: document)
    sources.declare(f'url = "{server.url}/?fields={{id}}"')
    assert (columns(sources.load())["id"], [each.query for each in server.asked]) == (ids(2), [{"fields": "{id}"}])


def test_a_link_after_megabytes_of_records_is_followed(sources, api):
    rows = [{"id": n, "text": "x" * 500} for n in range(3000)]
    pages = {"/": {"d": {"results": rows[:-1], "__next": "/2"}}, "/2": {"d": {"results": rows[-1:]}}}
    sources.declare(f'url = "{api(lambda request: pages[request.path]).url}/"\nrecords = "d.results"')
    assert columns(sources.load())["id"] == list(range(3000))


def test_a_table_of_pages_in_csv_is_there_offline(sources, api):
    def respond(request):
        headers = {"Content-Type": "text/csv", "Link": "</2>; rel=next" if request.path == "/" else None}
        return MockResponse(f"path,n\n{request.path},1\n".encode(), headers=headers)

    server = api(respond)
    sources.declare(f'url = "{server.url}/"')
    assert columns(sources.load())["path"] == columns(sources.load(offline=True))["path"] == ["/", "/2"]
    assert len(server.asked) == 2


def test_a_tables_credentials_do_not_follow_a_link_to_another_server(sources, api, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-secret")
    other = api(lambda _: records(2)[1:])
    own = api(lambda _: MockResponse(records(1), headers={"Link": f"<{other.url}/2>; rel=next"}))
    sources.declare(f'url = "{own.url}/"\nheaders = {{ X-Key = "${{KEY}}" }}')
    assert columns(sources.load())["id"] == ids(2)
    assert [server.asked[0].headers["X-Key"] for server in (own, other)] == ["hunter2-secret", None]


def test_an_error_in_a_page_quotes_no_row_that_a_rule_hides(sources, api):
    pages = {"/": {"items": records(1), "next": "/2"}, "/2": MockResponse(b'{"items": [{"id": "MARKER"')}
    sources.declare(f"url = \"{api(lambda request: pages[request.path]).url}/\"\nrows = ':id == $User.id'")
    assert ("MARKER" in sources.error(), "MARKER" in sources.error(shows_causes=True)) == (False, True)
    pages["/"] = MockResponse(status=503)
    assert "503" in sources.error()
