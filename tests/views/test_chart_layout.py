"""Titles, labels and the sizes of marks. All rows here are synthetic."""

import itertools

import pytest
from support.browser import ready, viz

TABLE = """\
day,category,amount,Betrag (€)
2024-01-05,Single-origin Ethiopian Yirgacheffe whole bean in a bag of one kilogram,2497.74,1
2024-02-05,Espresso,512.40,2
2024-03-05,Filters,4.50,3
"""


def texts(page, id_, selector):
    return viz(page, id_).locator(f"{selector} text").all_text_contents()


def visible_boxes(page, id_, selector):
    shown = viz(page, id_).locator(f'{selector}:not([opacity="0"])')
    # In Firefox, `getBoundingClientRect` has a margin around a text.
    return shown.evaluate_all("""all => all.map(each => {
        const { x, y, width, height } = each.getBBox(), matrix = each.getScreenCTM();
        const [a, b] = [new DOMPoint(x, y), new DOMPoint(x + width, y + height)].map(it => it.matrixTransform(matrix));
        return new DOMRect(a.x, a.y, b.x - a.x, b.y - a.y).toJSON();
    })""")


def overlap(a, b):
    # A text's box has some empty space above and below its letters.
    shared_height = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
    return a["left"] < b["right"] and b["left"] < a["right"] and shared_height > 2.5


def charts(views):
    return "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(views))


def test_an_axis_has_a_title_only_where_the_chart_needs_it(build, visit):
    titles = {
        "Bar(t, x = :category, y = Sum(:amount)": ["Category", "Amount"],
        'Bar(t, x = :category, y = Sum(:"Betrag (€)"), title = "Overview"': ["Category", "Betrag (€)"],
        "Bar(t, x = :category, y = Mean(:amount)": ["Category", "Mean amount"],
        'Bar(t, x = :category, y = :amount, title = "Top categories"': ["Amount"],
        'Bar(t, x = :category, y = :amount, title = "Top categories", subtitle = "By amount"': [],
        'Bar(t, x = Month(:day), y = Sum(:amount), title = "Revenue by month"': [],
        'Bar(t, x = Month(:day), y = :amount, title = "Revenue by month"': ["Amount"],
        'Bar(t, x = Month(:day), y = Count(), title = "Orders by month", y_title = "All"': ["All"],
        "Line(t |> Derive(ordered = :day), x = :ordered, y = Count()": ["Count"],
        "Scatter(t |> Derive(a = :day, b = :day + 1d), x = :a, y = :b": ["A", "B"],
        'Scatter(t, x = Sum(:amount), y = Count(), color = :category, title = "Sales by kind"': ["Amount", "Count"],
        'Histogram(t:amount, title = "Amounts"': ["Count"],
        'Layer(Bar(t, x = :day, y = Count()), Line(t, x = :day, y = :amount, axis = "right"), title = "Amount"': [
            "Count",
            "Amount",
        ],
    }
    page = visit(build(charts(titles), t=TABLE) / "index.html", java_script_enabled=False)
    found = {view: set(texts(page, f"v{number}", ".role-axis-title")) for number, view in enumerate(titles)}
    assert found == {view: set(each) for view, each in titles.items()}


def test_a_sum_is_told_from_its_column_in_a_legend(build, visit):
    program = 'Layer(Bar(t, x = :day, y = Sum(:amount)), Line(t, x = :day, y = :amount), id = "v")'
    page = visit(build(program, t=TABLE) / "index.html")
    assert texts(page, "v", ".role-legend-label") == ["Total amount", "Amount"]


def test_labels_drop_the_digits_that_do_not_matter(build, visit):
    labels = {
        'Bar(t, x = :amount, y = :category, format = "usd"': ["$2,498", "$512", "$4.50"],
        'Bar(t, x = :amount * 1000, y = :category, format = "usd"': ["$2.5M", "$512.4k", "$4.5k"],
        'Bar(t, x = :amount / 10, y = :category, format = "usd"': ["$249.77", "$51.24", "$0.45"],
        'Bar(t, x = :amount, y = :category, format = "$,.2f"': ["$2,497.74", "$512.40", "$4.50"],
    }
    file = build(charts(labels), t=TABLE) / "index.html"
    for scripted in (False, True):
        page = visit(file, java_script_enabled=scripted)
        assert {view: texts(page, f"v{number}", ".role-mark") for number, view in enumerate(labels)} == labels
    viz(page, "v0").locator(".mark-rect path").first.hover()
    assert "$2,497.74" in page.locator(".tooltip").inner_text()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_title_of_an_axis_is_clear_of_long_names(build, visit, width):
    site = build('Bar(t, x = :amount, y = :category, id = "v")', t=TABLE)
    page = visit(site / "index.html", viewport={"width": width, "height": 800})
    boxes = visible_boxes(page, "v", ":is(.role-axis-label, .role-axis-title) text")
    assert not any(itertools.starmap(overlap, itertools.combinations(boxes, 2)))


def test_the_labels_of_a_colour_scale_stay_apart(build, visit):
    ranges = [(0, 3), (1, 2), (1000.41, 1000.47), (1_234_500, 1_234_900), (-48_000, 51_000), (0.00011, 0.00019)]
    ranges += [(95, 1e9), (7, 7), (123_456_789.1, 123_456_789.9), (940, 1_060), (1, 9_000), (0.2, 1.8)]
    options = ['format = "usd"', 'format = "#,##0.00 Kronen"', "log = true"]
    views = [
        f"Heatmap(t |> Derive(v = If(:amount > 600, {low:f}, {high:f})), x = :day, y = :day, color = :v, {option}"
        for (low, high), option in itertools.product(ranges, options)
    ]
    page = visit(build(charts(views), t=TABLE) / "index.html", viewport={"width": 375, "height": 800})
    for number, view in enumerate(views):
        boxes = visible_boxes(page, f"v{number}", ":is(.role-legend-label, .role-legend-title) text")
        assert len(boxes) > 1 and not any(itertools.starmap(overlap, itertools.combinations(boxes, 2))), view


def test_a_few_bars_do_not_fill_their_card(build, visit):
    rows = [{"day": f"2024-{month:02}-05", "name": f"n{month}", "n": month} for month in range(1, 13)]
    program = 'input when = DateRange(t:day, step = "month")\nshown = t |> Where(:day in when)\n' + charts(
        ["Bar(shown, x = Month(:day), y = Count()", "Bar(shown, x = :name, y = :n", "Bar(shown, x = :n, y = :name"]
    )
    page = visit(build(program, t=rows) / "index.html")
    for span, count in (("2024-03", 1), ("2024-03..2024-06", 3), ("", 12)):
        page.evaluate("when => dmgen.set({ when })", span)
        ready(page)
        for id_, side, least, most in (("v0", "width", 60, 130), ("v1", "width", 60, 130), ("v2", "height", 15, 50)):
            sizes = [box[side] for box in visible_boxes(page, id_, ".role-mark.mark-rect path")]
            assert len(sizes) == count and all(least < size < most for size in sizes)


def test_horizontal_bars_fill_their_facets(build, visit):
    page = visit(build('Bar(t, x = Count(), y = :category, facet = Year(:day), id = "v")', t=TABLE) / "index.html")
    assert min(box["width"] for box in visible_boxes(page, "v", ".role-mark.mark-rect path")) > 400


@pytest.mark.parametrize("width", [260, 375])
def test_a_colour_scale_and_its_title_fit_a_narrow_chart(build, visit, width):
    site = build('Heatmap(t, x = :day, y = :category, color = Median(:"Betrag (€)"), id = "v")', t=TABLE)
    page = visit(site / "index.html", viewport={"width": width, "height": 800})
    card, [title] = viz(page, "v").bounding_box(), visible_boxes(page, "v", ".role-legend-title text")
    assert card["x"] < title["left"]
