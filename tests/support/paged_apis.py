"""Mock servers that page as GitHub, Stripe, OData and WordPress document it. Their records are synthetic."""

import math
import zlib

from support.fetching import MockResponse

PAGE_SIZE = 3


def records(count):
    return [{"id": f"r{number:02}", "at": 10_000 * number} for number in range(1, count + 1)]


class PagedApi:
    """A handler for the fixture `api`. `failures` replaces the responses for some page numbers."""

    def __init__(self, count):
        self.rows, self.failures, self.statuses = records(count), {}, []

    def __call__(self, request):
        rows = [row for row in self.rows if row["at"] >= int(request.query.get("since", 0))]
        start = self.start(request.query, rows)
        number = math.ceil(start / PAGE_SIZE) + 1
        if number in self.failures:
            return self.failures[number]

        def link(**changes):
            query = "&".join(f"{name}={value}" for name, value in (request.query | changes).items())
            return f"http://{request.headers['Host']}{request.path}?{query}"

        response = self.page(rows[start : start + PAGE_SIZE], number, math.ceil(len(rows) / PAGE_SIZE), len(rows), link)
        # The ETag covers only the body, and a 304 has no paging headers.
        tag = f'"{zlib.crc32(repr(response.body).encode())}"'
        if response.status == 200 and request.headers["If-None-Match"] == tag:
            response = MockResponse(status=304)
        self.statuses.append(response.status)
        return response._replace(headers={**response.headers, "ETag": tag})

    def start(self, query, rows):
        return (int(query.get("page", 1)) - 1) * PAGE_SIZE


def _link_header(link, **pages):
    return ", ".join(f'<{link(page=page)}>; rel="{name}"' for name, page in pages.items() if page) or None


class GitHub(PagedApi):
    def page(self, rows, number, pages, total, link):
        onward = {"next": number + 1, "last": pages} if number < pages else {}
        return MockResponse(
            rows, headers={"Link": _link_header(link, prev=number - 1, **onward, first=int(number > 1))}
        )


class WordPress(PagedApi):
    def page(self, rows, number, pages, total, link):
        if number > pages > 0:
            return MockResponse({"code": "rest_post_invalid_page_number", "data": {"status": 400}}, 400)
        links = _link_header(link, prev=number - 1, next=number < pages and number + 1)
        return MockResponse(rows, headers={"X-WP-Total": total, "X-WP-TotalPages": pages, "Link": links})


class WordPressWithoutHeaders(WordPress):
    """WordPress behind a proxy that drops its paging headers."""

    def page(self, *arguments):
        return super().page(*arguments)._replace(headers={})


class Stripe(PagedApi):
    def start(self, query, rows):
        return [None, *(row["id"] for row in rows)].index(query.get("starting_after"))

    def page(self, rows, number, pages, total, link):
        return MockResponse({"object": "list", "url": "/v1/items", "has_more": number < pages, "data": rows})


class OData(PagedApi):
    def start(self, query, rows):
        return int(query.get("$skiptoken", 0))

    def page(self, rows, number, pages, total, link):
        onward = {"@odata.nextLink": link(**{"$skiptoken": number * PAGE_SIZE})} if number < pages else {}
        return MockResponse({"@odata.context": "$metadata#Items", "value": rows, **onward})


class NumbersOnly(PagedApi):
    """A server that announces nothing, and responds with 404 after its last page."""

    def page(self, rows, number, pages, total, link):
        return MockResponse({"results": rows}) if number <= pages else MockResponse(status=404)
