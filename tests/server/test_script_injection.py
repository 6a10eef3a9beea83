"""No program runs script in a viewer's browser, or has the server read a file or a URL.

The programs are built as a static site, where no policy of the server's stands behind the escaping.
"""

import http.server
import json
import random
import re
import threading
from html import escape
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
MODEL = {"root": "", "model": {"views": [{"script": "text", "parts": [TAG], "datasets": []}]}}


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


@pytest.mark.slow
def test_random_markdown_makes_only_markdowns_own_tags():
    allowed = {"p", "a", "img", "em", "strong", "code", "pre", "blockquote", "ul", "ol", "li", "hr", "br"}
    allowed |= {"table", "thead", "tbody", "tr", "th", "td"}
    allowed |= {f"h{level}" for level in range(1, 7)} | {"a href", "a title", "img src", "img alt", "img title"}
    allowed |= {"pre tabindex", "ol start", "th style", "td style", "sup", "sup id", "li id", "div", "div class"}
    pieces = [*"[]()<>\"'`*\\&!# \n", "](", "![", "```", "\n```", "\n\n", "{#i}", "{.c on=x}", " on=x ", "<x-y on=x>"]
    pieces += ["&quot;", "&#34;", "[1]: ", "[1]", "<http://a", "<a@b", "\x02wzxhzdk:0\x03", "\\>", "|\n-|-\n", ' "t']
    pieces += ["[^1]", "\n\n[^1]: ", '[^"a]', '\n\n[^"a]: ']
    generator = random.Random(8)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(3, 30)))
        assert _Tags(markdown_html(text)).found <= allowed, text


def test_no_text_is_mistaken_for_a_placeholder(project):
    """Interpolated values pass through Markdown as a number between U+F0000 and U+F0001."""
    project.write("sites/index.dm", r'"\udb80\udc000\udb80\udc01 and {40 + 2}"')
    project.build()
    [paragraph] = re.findall('<div class="prose"><p>(.*?)</p>', project.files()["index.html"].decode())
    assert re.sub("<.*?>", "", paragraph) == "\ufffd0\U000f0001 and 42"


@pytest.mark.parametrize(
    ("link", "target"), [("&#983040;7&#983041;", "\U000f00007\U000f0001"), ("%007%00", "\ufffd7\ufffd")]
)
def test_no_link_is_mistaken_for_a_placeholder(project, link, target):
    project.write("sites/index.dm", f'"[a]({link})"')
    error = project.error("build")
    assert f"`{target}`" in error and "no such page" in error


@pytest.fixture
def other_site():
    """The URL of a server that the test runs, and the paths that were requested from it."""
    requested = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requested
        server.shutdown()


@pytest.mark.slow
def test_a_spec_reads_no_file_and_no_url(project, other_site):
    url, requested = other_site
    secret = project.write("secret.json", '{"type": "FeatureCollection", "features": [], "title": "SECRET"}')
    picture = project.write("secret.svg", '<svg xmlns="http://www.w3.org/2000/svg"><text>SECRET</text></svg>')
    project.write("sites/_other.dm", '{"mark": "point", "title": "SECRET"}')
    (project.root / "sites/linked.json").symlink_to(secret)
    lookup = {"lookup": "Name", "from": {"data": {"url": url}, "key": "a", "fields": ["b"]}}
    rejected = [
        (spec(layer=[{"mark": "point", "data": {"url": secret.as_uri()}}]), "cannot load data"),
        (spec(mark="point", transform=[lookup]), "cannot load data"),
        (spec(marks=[{"type": "group", "data": [{"name": "a", "url": url}]}]), "a Vega spec"),
        (spec(mark="point", params=[{"name": "p", "bind": {"input": "text", "onfocus": RAN}}]), "not a valid"),
        (spec(mark="point", params=[{"name": "p", "bind": {"element": "main"}}]), "cannot bind"),
        (spec(mark="point", a=json.loads("[" * 200 + "]" * 200)), "nests more than"),
        (spec(mark="point", config=1), "`config` must be an object"),
        (spec(mark="point", params=[1]), "`params` must be a list"),
        *((f'VegaLite(t, "{path}")', "no file") for path in ("../secret.json", secret, "linked.json", "_other.dm")),
        *((f'Map(t, x = :Cylinders, y = :Acceleration, shapes = "{path}")', "no file") for path in (url, secret)),
        ('"![a](../secret.svg)"', "no such page or file"),
        ('"[a](_other.dm)"', "no such page or file"),
    ]
    for view, cause in rejected:
        project.write("sites/index.dm", f't = Take(Table("Vega.cars"), 2)\n{view}')
        assert cause in project.error("build"), view

    def built_page(view):
        project.write("sites/index.dm", f't = Take(Table("Vega.cars"), 2)\n{view}')
        assert project.build()["pages"] == 1
        assert not any(b"SECRET" in content for content in project.files().values())
        return project.files()["index.html"].decode()

    # An image stays a reference for the browser to follow. The build neither loads nor embeds it.
    for source, href in [(f"{url}/a.png",) * 2, (picture.as_uri(),) * 2, (str(picture), picture.as_uri())]:
        page = built_page(spec(mark={"type": "image", "url": source}))
        assert set(re.findall('<image [^>]*href="([^"]*)"', page)) == {href}
    font = f'"><image href="{url}"/><image href="{picture}"/>'
    page = built_page(spec(mark={"type": "text", "text": "a", "font": font}))
    assert f'font-family="{escape(font)}"' in page and "<image" not in page
    # The table takes the place of the spec's own `data`.
    assert built_page(spec(mark="point", data={"url": url})) == built_page(spec(mark="point"))
    assert requested == []


def test_a_users_page_sends_its_viewers_rows_nowhere(project, servers, people, other_site):
    url, requested = other_site
    server = servers()
    program = f't = Take(Table("Vega.cars"), 2)\n"![picture]({url}/{{$User.id}})"\n'
    name = server.user("alice").new_program(program + spec(mark={"type": "image", "url": url}), public=True)
    page = people(server.user("bob"), f"/{name}/")
    ready(page)
    assert page.get_by_alt_text("picture").get_attribute("src") == f"{url}/bob"
    assert page.evaluate("document.documentElement.className") == "js"
    assert requested == []
