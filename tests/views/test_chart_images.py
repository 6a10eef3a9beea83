"""The image that a chart downloads as, against a screenshot of the chart."""

import base64
from datetime import date, timedelta

import pytest
from support.browser import served, viz

ROWS = [
    {"day": str(date(2024, 1, 1) + timedelta(days=n)), "g": "abc"[n % 3], "k": "pq"[n % 2], "v": n * 7 % 50 + 1}
    for n in range(366)
]
CHARTS = {
    "bars": "Bar(t, x = :g, y = Sum(:v), color = :k, labels = true",
    "band": "Line(t, x = Month(:day), y = Mean(:v), select = months",
    "facets": "Area(t, x = Month(:day), y = Sum(:v), facet = :g",
    "calendar": "Calendar(t, x = :day, y = :v",
    "pie": "Pie(t, x = :g, y = Sum(:v)",
    "sankey": "Sankey(t, source = :g, target = :k, value = Count()",
    "routes": "Map(Top(t, 4, by = :day), lon = :v, lat = 0, to_lon = -:v, to_lat = 20, width = :v, color = :g",
}
DECODE = """async text => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(text), each => each.charCodeAt())]));
    const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
    pen.drawImage(image, 0, 0);
    return pen.getImageData(0, 0, image.width, image.height);
}"""
# Finds where the screenshot lies in the image, and returns the share of its painted pixels that differ there.
COMPARE = f"""async texts => {{
    const [image, shot] = await Promise.all(texts.map({DECODE}));
    const at = ({{ data, width }}, x, y) => data.subarray(4 * (y * width + x), 4 * (y * width + x) + 3);
    const differ = (a, b, by) => a.some((value, index) => !(Math.abs(value - b[index]) <= by));
    const painted = [];
    for (let y = 0; y < shot.height; y++) {{
        for (let x = 0; x < shot.width; x++) if (differ(at(shot, x, y), at(shot, 0, 0), 6)) painted.push([x, y]);
    }}
    const wrong = (points, left, top) =>
        points.filter(([x, y]) => differ(at(shot, x, y), at(image, x + left, y + top), 6)).length / points.length;
    const sample = painted.filter((_, index) => index % Math.ceil(painted.length / 300) === 0);
    let best = [1];
    for (let left = 38; left < 60; left++) {{
        for (let top = 38; top < 180; top++) {{
            const share = wrong(sample, left, top);
            if (share < best[0]) best = [share, left, top];
        }}
    }}
    return [wrong(painted, best[1], best[2]), [...at(image, 0, 0)], [...at(shot, 0, 0)]];
}}"""
# The first and last pixel rows and columns that differ from the corner, and the number of bands of such rows.
INK = f"""async text => {{
    const {{ data, width, height }} = await ({DECODE})(text);
    const [columns, rows] = [new Set(), new Set()];
    for (let index = 0; index < width * height; index++) {{
        if (Math.abs(data[4 * index] - data[0]) > 40) columns.add(index % width), rows.add(Math.floor(index / width));
    }}
    const bands = [...rows].filter(row => !rows.has(row - 1)).length;
    return {{ width, left: Math.min(...columns), right: Math.max(...columns), bands }};
}}"""


def downloaded(page, id_):
    with page.expect_download() as download:
        viz(page, id_).get_by_label("Download image").click()
    return base64.b64encode(download.value.path().read_bytes()).decode()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_an_image_has_the_pixels_of_the_screen(build, visit, scheme):
    program = 'input months = DateRange(t:day, step = "month")\n'
    program += "\n".join(f'{call}, id = "{id_}")' for id_, call in CHARTS.items())
    options = {"color_scheme": scheme, "device_scale_factor": 2, "viewport": {"width": 690, "height": 900}}
    page = visit(build(program, t=ROWS) / "index.html", "months=2024-04-01..2024-10-01", **options)
    for id_ in CHARTS:
        plot = viz(page, id_).locator(".plot")
        shot = base64.b64encode(plot.screenshot(style=".actions { display: none }")).decode()
        wrong, background, card = page.evaluate(COMPARE, [downloaded(page, id_), shot])
        # Text is smoothed a little differently.
        assert (id_, background) == (id_, card) and wrong < 0.12, (id_, wrong)


def test_the_title_subtitle_and_note_wrap_and_no_label_is_cut(build, visit):
    spec = """{"mark": {"type": "text", "text": "An overflowing label", "x": -60, "y": 20, "align": "left"}}"""
    program = f'''
        Bar(t |> Top(1, by = :v), x = :g, y = :v, id = "bare")
        Bar(t |> Top(1, by = :v), x = :g, y = :v, title = "{"Long words " * 6}",
          subtitle = "{"字" * 30}", id = "titled")
        Scatter(t, x = :v, y = If(:v > 0, :v, null), y_title = "V", id = "whole")
        Scatter(t, x = :v, y = If(:v > 1, :v, null), y_title = "V", id = "noted")
        VegaLite(t |> Top(1, by = :v), r"""{spec}""", id = "label")
    '''
    page = visit(build(program, t=ROWS) / "index.html", viewport={"width": 375, "height": 800})
    viz(page, "label").locator("text").evaluate("text => text.setAttribute('x', -70)")
    ink = {id_: page.evaluate(INK, downloaded(page, id_)) for id_ in ("bare", "titled", "whole", "noted", "label")}
    assert ink["titled"]["bands"] >= ink["bare"]["bands"] + 4
    assert ink["noted"]["bands"] > ink["whole"]["bands"]
    assert ink["label"]["width"] > ink["bare"]["width"] + 100
    assert all(each["left"] >= 36 and each["right"] <= each["width"] - 36 for each in ink.values())


def test_the_code_is_loaded_by_the_first_download_and_takes_any_label(build, visit):
    with served(build('Bar(t, id = "bars")', t=[{"name": "<a>&\"'", "n": 1}])) as url:
        page = visit(url)
        loaded = "performance.getEntriesByType('resource').some(each => /image/.test(each.name))"
        assert not page.evaluate(loaded)
        page.locator("svg text").first.evaluate("text => text.append('\\x01')")
        assert page.evaluate(INK, downloaded(page, "bars"))["bands"]
        assert page.evaluate(loaded)
