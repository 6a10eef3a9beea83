"""What inputs mean at their defaults, as `dmgen query` gives it."""

import pytest

START = 't = Table("S.t")\n'


@pytest.fixture
def query(project):
    rows = (f"{year}-{month:02}-15,{'abc'[month % 3]},{year - 2021}" for year in (2023, 2024) for month in range(1, 13))
    project.write("sources/S/t.csv", "d,g,n\n" + "\n".join(rows))
    return lambda text: project.query(START + text)


def test_a_preset_ends_at_the_newest_value(query):
    sums = "[Sum(t:n, where = t:d in when), Sum(Where(t, :d + 1y in when):n)]"
    assert query(f"input when = DateRange(t:d, presets = [3mo])\n{sums}") == [9, 6]
    assert query(f'input when = DateRange(t:d, presets = [3mo], default = "all")\n{sums}') == [60, 60]


def test_a_preset_of_no_dates_is_not_all(query):
    assert query("input when = DateRange(Where(t, :n < 0):d, presets = [3mo])\nCount(Where(t, :d in when))") == 0


@pytest.mark.parametrize("test", ["{} not in x", "not ({} in x)"])
@pytest.mark.parametrize(
    ("control", "column", "rows"),
    [
        ("Dropdown(t:g)", ":g", 24),
        ('Dropdown(t:g, default = "a")', ":g", 16),
        ("MultiSelect(t:g)", ":g", 24),
        ('MultiSelect(t:g, default = ["a", "b", "c"])', ":g", 0),
        ("DateRange(t:d)", ":d", 24),
        ("Range(t:n, default = 2..3)", ":n", 12),
        ("DateRange(t:d, presets = [3mo])", ":d", 21),
        ('DateRange(t:d, presets = [3mo], default = "all")', ":d", 24),
    ],
)
def test_all_excludes_nothing(query, test, control, column, rows):
    assert query(f"input x = {control}\nCount(Where(t, {test.format(column)}))") == rows


@pytest.mark.parametrize(
    ("values", "first"),
    [
        ("t:d", "2023-01-15"),
        ("Sort(t, Desc(:d)):d", "2024-12-15"),
        ("Unique(t:d) |> Sort(Desc(:d))", "2024-12-15"),
        ("(Sort(t, Desc(:d)) |> Derive(m = Quarter(:d)) |> Where(:n == 2)):m", "2023-10-01"),
        ("Top(Group(t, :g, last = Max(:d)), 2, by = :last):g", "a"),
        ("Bottom(Group(t, :g, last = Max(:d)), 2, by = :last):g", "b"),
    ],
)
def test_a_choice_starts_with_the_first_row_of_a_sorted_table(query, values, first):
    assert query(f"input x = Choice({values})\nx") == first


@pytest.mark.parametrize("statement", ["{}", "print {}", "for n in [1] {{ print {} }}"])
def test_a_printed_pivot_has_the_columns_of_the_defaults(query, statement):
    pivot = "Pivot(Where(t, :d in when), :g, columns = :n, values = Count())"
    rows = query(f"input when = DateRange(t:d, default = @2024-02..@2024-03)\n{statement.format(pivot)}")
    assert rows == [{"g": "c", "3": 1}]


def test_an_automatic_step_suits_the_default(query):
    assert query("input x = Range(Union(t, Select(t, n = 50)):n, default = 3..5)\nCount(Where(t, :n in x))") == 12


def test_a_plain_input_has_its_default(query):
    inputs = "input n = Choice([1, 2], default = 2)\ninput on = Toggle(true)\n"
    inputs += 'input g = Choice(Top(t, n, :d):g, default = "c")'
    assert query(f'{inputs}\n"{{n}} {{on}} {{g}}"') == "2 true c"
