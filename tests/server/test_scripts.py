"""No program runs script in a reader's browser, or has the server read a file or a URL.

The programs are built as a static site, where no policy of the server's stands behind the escaping.
"""

import http.server
import json
import random
import threading
from html.parser import HTMLParser

import pytest
from support.browser import ready

from dmgen.views.text import markdown_html

RAN = "window.top.ran=1"
TAG = f"<img src=x onerror={RAN}><script>{RAN}</script>"
LINKS = [
    f"javascript:{RAN}",
    f" JaVa\tScRiPt:{RAN}",
    f"&#106;avascript:{RAN}",
    f"data:text/html,<script>{RAN}</script>",
]
INLINE_LINKS = " ".join(f"[link](<{each}>) ![image](<{each}>)" for each in (LINKS[0], LINKS[0].upper(), LINKS[2]))
MODEL = {"root": "", "model": {"views": [{"script": "text", "parts": [TAG], "feeds": []}]}}


def spec(**parts):
    return f'VegaLite(t, r"""{json.dumps(parts)}""")'


HOSTILE = f'''program {json.dumps(TAG)}
t = Table("S.t")
input pick = Dropdown(t:text, label = {json.dumps(TAG)})
shown = t |> Where(:text in pick)
first = First(shown:link)
r"""
{TAG}

<a href="javascript:{RAN}">raw</a> <svg onload="{RAN}"> <javascript:{RAN}>
[title](https://example.org "\\" onmouseover=\\"{RAN}")

{INLINE_LINKS} [by name][1]

[1]: javascript:{RAN}

``` {{#dmgen-page .console onclick="{RAN}"}}
{json.dumps(MODEL)}
```
"""
"{{First(shown:text)}} [value]({{first}}) ![{{First(shown:text)}}]({{first}})"
Grid(shown, link = "{{:link}}", title = First(shown:text))
Grid(shown, Field(:link, cell = "image"), Field(:text, link = "javascript:{{:n}}"))
Value(First(shown:text), id = "v")
Bar(shown, x = :text, y = :n, color = :link, x_title = {json.dumps(TAG)})
{spec(mark="bar", title=TAG, description=f'"{TAG}', encoding={"href": {"field": "link"}, "tooltip": {"field": "text"}})}
{spec(mark={"type": "text", "href": LINKS[0], "ariaRole": f'">{TAG}'}, encoding={"text": {"field": "text"}})}
{spec(mark="point", params=[{"name": "p", "value": TAG, "bind": {"input": "select", "name": TAG, "options": [TAG]}}])}
print First(t:text)
Console()
'''


def test_what_a_program_or_a_table_holds_stays_text(project, chromium):
    rows = [{"text": f'{n}"><{TAG}', "link": link, "n": n + 1} for n, link in enumerate(LINKS)]
    project.write("sources/S/t.json", json.dumps(rows))
    project.write("sites/index.dm", HOSTILE)
    project.build()
    with chromium.new_page() as page:
        page.goto((project.dist / "index.html").as_uri())
        for choice in (0, 2):
            page.select_option('[name="pick"]', index=choice)
            ready(page)
            for plot in page.locator(".plot").all():
                plot.locator(".role-mark > *").first.dispatch_event("click")
                plot.press("ArrowRight")
            attributes = page.locator("main *").evaluate_all(
                "all => all.flatMap(each => [...each.attributes].map(({name, value}) => [name, value]))"
            )
            assert not [name for name, _ in attributes if name.startswith("on")]
            assert [value for name, value in attributes if name.endswith(("href", "src"))] == ["https://example.org"]
            assert page.locator("main script, #dmgen-page:not(script)").count() == 0
        page.get_by_label("Search pages").fill("img")
        page.locator(".search a").wait_for()
        assert page.evaluate("window.ran") is None
        assert page.locator("h1").inner_text() == TAG


class _Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found |= {tag, *(f"{tag} {name}" for name, _ in attrs)}


def test_random_markdown_makes_only_markdowns_own_tags():
    allowed = {
        *[
            "p",
            "a",
            "img",
            "em",
            "strong",
            "code",
            "pre",
            "blockquote",
            "ul",
            "ol",
            "li",
            "hr",
            "br",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
        ]
    }
    allowed |= {f"h{level}" for level in range(1, 7)} | {"a href", "a title", "img src", "img alt", "img title"}
    allowed |= {"pre tabindex", "ol start", "th style", "td style"}
    pieces = [*"[]()<>\"'`*\\&!# \n", "](", "![", "```", "\n```", "\n\n", "{#i}", "{.c on=x}", " on=x ", "<x-y on=x>"]
    pieces += ["&quot;", "&#34;", "[1]: ", "[1]", "<http://a", "<a@b", "\x02wzxhzdk:0\x03", "\\>", "|\n-|-\n", ' "t']
    generator = random.Random(8)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(3, 30)))
        assert _Tags(markdown_html(text)).found <= allowed, text


@pytest.mark.parametrize("text", [r"\udb80\udc007\udb80\udc01", r"[a](&#983040;7&#983041;)", r"[a](%007%00)"])
def test_no_text_passes_for_a_value(project, text):
    project.write("sites/index.dm", f'"{text}"')
    result = project.run("build")
    assert result.status == 0 or "no such page" in result.err


@pytest.fixture
def elsewhere():
    """The address of a server of the test's own, and the paths that it was asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_spec_reads_no_file_and_no_address(project, elsewhere):
    address, asked = elsewhere
    secret = project.write("secret.json", '{"type": "FeatureCollection", "features": [], "title": "SECRET"}')
    picture = project.write("secret.svg", '<svg xmlns="http://www.w3.org/2000/svg"><text>SECRET</text></svg>')
    project.write("sites/_other.dm", '{"mark": "point", "title": "SECRET"}')
    (project.root / "sites/linked.json").symlink_to(secret)
    lookup = {"lookup": "Name", "from": {"data": {"url": address}, "key": "a", "fields": ["b"]}}
    refused = [
        (spec(layer=[{"mark": "point", "data": {"url": secret.as_uri()}}]), "cannot load data"),
        (spec(mark="point", transform=[lookup]), "cannot load data"),
        (spec(marks=[{"type": "group", "data": [{"name": "a", "url": address}]}]), "a Vega spec"),
        (spec(mark="point", params=[{"name": "p", "bind": {"input": "text", "onfocus": RAN}}]), "not a valid"),
        (spec(mark="point", params=[{"name": "p", "bind": {"element": "main"}}]), "cannot bind"),
        (spec(mark="point", a=json.loads("[" * 200 + "]" * 200)), "nests more than"),
        (spec(mark="point", config=1), "`config` must be an object"),
        (spec(mark="point", params=[1]), "`params` must be a list"),
        *((f'VegaLite(t, "{path}")', "no file") for path in ("../secret.json", secret, "linked.json", "_other.dm")),
        *((f'Map(t, x = :Cylinders, y = :Acceleration, shapes = "{path}")', "no file") for path in (address, secret)),
        ('"![a](../secret.svg)"', "no such page or file"),
        ('"[a](_other.dm)"', "no such page or file"),
    ]
    for view, cause in refused:
        project.write("sites/index.dm", f't = Take(Table("Vega.cars"), 2)\n{view}')
        assert cause in project.error("build"), view
    images = [spec(mark={"type": "image", "url": str(url)}) for url in (f"{address}/a.png", picture.as_uri(), picture)]
    font = spec(mark={"type": "text", "text": "a", "font": f'"><image href="{address}"/><image href="{picture}"/>'})
    for view in [*images, font, spec(mark="point", data={"url": address})]:
        project.write("sites/index.dm", f't = Take(Table("Vega.cars"), 2)\n{view}')
        result = project.run("build")
        assert not any(b"SECRET" in content for content in [result.err.encode(), *project.files().values()])
    assert asked == []


def test_a_users_page_sends_its_viewers_rows_nowhere(project, servers, people, elsewhere):
    address, asked = elsewhere
    server = servers()
    program = f't = Take(Table("Vega.cars"), 2)\n"![picture]({address}/{{$User.id}})"\n'
    name = server.user("alice").new_program(program + spec(mark={"type": "image", "url": address}), public=True)
    page = people(server.user("bob"), f"/{name}/")
    ready(page)
    assert page.get_by_alt_text("picture").get_attribute("src") == f"{address}/bob"
    assert page.evaluate("document.documentElement.className") == "js"
    assert asked == []
