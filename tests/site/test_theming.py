"""A project's theme settings, custom templates and custom charts."""

import itertools
import math
import re

import pytest
from support.browser import marks, served, viz
from support.paths import DOCS

from dmgen.settings.theme import PALETTES

TABLE = "name,n\nx,1500\ny,2500\n"
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISION = {
    "typical": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "protanopia": [[0.152286, 1.052583, -0.204868], [0.114503, 0.786281, 0.099216], [-0.003882, -0.048116, 1.051998]],
    "deuteranopia": [[0.367322, 0.860646, -0.227968], [0.280085, 0.672501, 0.047413], [-0.01182, 0.04294, 0.968881]],
    "tritanopia": [[1.255528, -0.076749, -0.178779], [-0.078411, 0.930809, 0.147602], [0.004733, 0.691367, 0.3039]],
}
TO_XYZ = [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]


def example_in(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))[1]


def style(page, selector, name):
    return page.locator(selector).first.evaluate("(each, name) => getComputedStyle(each)[name]", name)


def test_the_documented_settings_style_and_template(build, visit):
    files = {
        "dmgen.toml": example_in("theming.md", "toml").replace("en-GB", "de"),
        "templates/style.css": example_in("theming.md", "css"),
        "templates/base.html": example_in("theming.md", "html"),
        "sites/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
    }
    page = visit(build('Bar(t, id = "bars")', files, t=TABLE) / "index.html")
    assert style(page, ".mark-rect path", "fill") == "rgb(15, 118, 110)"
    assert style(page, "body", "backgroundColor") == "rgb(251, 248, 243)"
    assert page.locator("meta[name=robots]").count() == 1
    assert page.locator("footer").inner_text() == "Fleet reports"
    assert page.locator(".brand img").evaluate("logo => logo.naturalWidth") == 9
    assert marks(page, "bars")[0] == "Name: x; N: 1.500"
    assert "2.000" in viz(page, "bars").locator(".role-axis-label text").all_text_contents()


@pytest.mark.chromium_only("emulates a colour scheme")
def test_the_theme_follows_the_system_until_the_viewer_switches_and_print_is_light(build, visit):
    with served(build("Bar(t)", t=TABLE)) as url:
        page = visit(url, color_scheme="dark")
        dark = style(page, ".role-axis-label text", "fill")
        page.emulate_media(media="print")
        assert (style(page, "body", "backgroundColor"), page.locator("header").is_visible()) == (
            "rgb(255, 255, 255)",
            False,
        )
        page.emulate_media(media="screen")
        page.get_by_label("Switch between light and dark").click()
        page.reload()
        assert style(page, ".card", "backgroundColor") == "rgb(255, 255, 255)"
        assert style(page, ".role-axis-label text", "fill") != dark


def test_the_page_for_a_missing_address_finds_its_way_home(build, chromium):
    site = build("1")
    with served(site.parent) as url, chromium.new_page() as page:
        page.route("**/gone/page", lambda route: route.fulfill(status=404, path=site / "404.html"))
        page.goto(f"{url}dist/long/gone/page")
        page.locator(f'a[href="{url}dist/index.html"]').click()
        assert page.locator(".number").inner_text() == "1"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("base.html", '{% extends "dmgen/base.html" %}\n{% block head %}{{ titel }}{% endblock %}', "base.html:2:1"),
        ("page.html", "\n\n{% if %}", "page.html:3:1"),
        ("base.html", '{% extends "base.html" %}', "extends or includes itself"),
        ("page.html", '{% set own = "page.html" %}{% include own %}', "extends or includes itself"),
        ("page.html", '{% include ["none.html", "page.html"] %}', "extends or includes itself"),
        ("page.html", "{% macro f(n) %}{{ f(n + 1) }}{% endmacro %}{{ f(1) }}", "calls itself endlessly"),
        ("page.html", "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "calls itself endlessly"),
        ("page.html", "{% block a %}{{ self.a() }}{% endblock %}", "calls itself endlessly"),
        ("base.html", '{% include "nope.html" %}', "no template `nope.html`"),
        ("charts.py", "import dmgen\ndef (", "charts.py:2:1: error: SyntaxError"),
        ("charts.py", 'from dmgen import chart\nchart("Bar")(print)', "cannot be called `Bar`"),
    ],
)
def test_an_error_in_templates_is_located(build_error, name, text, message):
    said = build_error("1", {f"templates/{name}": text})
    assert said.startswith(f"templates/{name}:")
    assert message in said


def test_templates_may_recurse_around_the_deepest_blocks(build):
    countdown = '{{ n }}{% if n %}{% with n = n - 1 %}{% include "count.html" %}{% endwith %}{% endif %}'
    base = '{% extends "dmgen/base.html" %}{% block footer %}{% set n = 3 %}{% include "count.html" %}{% endblock %}'
    program = "if false { }" + " else if false { }" * 295 + " else { 4242 }"
    html = (build(program, {"templates/count.html": countdown, "templates/base.html": base}) / "index.html").read_text()
    assert "3210" in html and "4,242" in html


def test_the_documented_altair_chart_is_a_visualization_like_the_others(build, build_error, project, visit):
    program = 'input name = Dropdown(t:name)\nLollipop(t |> Where(:name in name), title = "Sizes", id = "custom")'
    site = build(program, {"templates/charts.py": example_in("charts.md", "python")}, t=TABLE)
    assert marks(visit(site / "index.html", java_script_enabled=False), "custom") == [
        "Name: x; N: 1,500",
        "Name: y; N: 2,500",
    ]
    assert marks(visit(site / "index.html", "name=y"), "custom") == ["Name: y; N: 2,500"]
    (project.root / "templates/charts.py").unlink()
    assert "`Lollipop`" in build_error(None)


def lab(colour, vision):
    def times(matrix, vector):
        return [min(1, max(0, sum(a * b for a, b in zip(row, vector, strict=True)))) for row in matrix]

    linear = [((c / 255 + 0.055) / 1.055) ** 2.4 if c > 10 else c / 255 / 12.92 for c in bytes.fromhex(colour[1:])]
    x, y, z = (c ** (1 / 3) if c > 0.008856 else 7.787 * c + 16 / 116 for c in times(TO_XYZ, times(vision, linear)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("vision", VISION)
def test_the_default_palette_stays_apart_for_colour_blind_viewers(vision):
    seen = [lab(colour, VISION[vision]) for colour in PALETTES["default"]]
    assert min(math.dist(*pair) for pair in itertools.combinations(seen[:7], 2)) > 20
    assert min(math.dist(*pair) for pair in itertools.combinations(seen, 2)) > 12


def test_a_custom_page_for_a_missing_address_sees_the_documented_variables(build):
    template = "{{ title }}|{{ path }}|{{ root }}|{{ section is none }}|{{ sections|length }}"
    site = build("Value(1)", {"templates/404.html": template})
    assert (site / "404.html").read_text() == "Page not found|404.html||True|1"
