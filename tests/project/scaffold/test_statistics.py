"""`dmgen init --from` shows the figures of a table whose rows are periods or places, and of no other.

All the data here is synthetic.
"""

import json
import random
import re
from datetime import date, timedelta

import pytest
from support.starters import evaluate, published, start, titles, write_csv

from dmgen.project.scaffold.dashboard import queries

SHOWS_ROWS = "This table has one row for each"
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
FULL_NAMES = ["John Smith", "Mary Jones", "David Brown", "Mark Novak"]
YEAR = [f"2020-{month:02}" for month in range(1, 13)]
COUNTRIES = "Peru Chad Cuba Fiji Iran Iraq Laos Mali Oman Togo Kenya Japan".split()  # noqa: SIM905


def first_line(project, program):
    """The points of the first line chart, as lists of its x, y and colour."""
    table, x, y, color = re.search(r"Line\((\w+), x = (.*?), y = (.*?),(?: color = (.*?),)?", program).groups()
    rows = evaluate(project, program, f"{table} |> Select(x = {x}, y = {y}, z = {color or 0})")
    return [list(row.values())[: 3 if color else 2] for row in rows]


@pytest.mark.parametrize(
    ("header", "period"),
    [
        ("year,month", lambda year, month: f"{year},{month}"),
        ("Year,Month", lambda year, month: f"{year},{MONTHS[month - 1]}"),
        ("period", lambda year, month: f"{year}M{month:02}"),
        ("Title", lambda year, month: f"{year} {MONTHS[month - 1].upper()}"),
        ("yyyymm", lambda year, month: f"{year}{month:02}"),
        ("year,month,day", lambda year, month: f"{year},{month},15"),
    ],
)
def test_a_monthly_measure_is_a_line_over_time(project, tmp_path, header, period):
    months = [(year, month) for year in (2020, 2021) for month in range(1, 13)]
    rows = [(period(*month), 400.5 + n) for n, month in enumerate(months)]
    program = start(project, write_csv(tmp_path / "t.csv", f"{header},ppm", rows))
    points = [[day[:7], value] for day, value in first_line(project, program)]
    assert points == [[f"{year}-{month:02}", 400.5 + n] for n, (year, month) in enumerate(months)]
    assert evaluate(project, program, "First(now:ppm) - First(before:ppm)") == 12
    assert not any("Mean" in title for title in titles(program))


@pytest.mark.parametrize(
    ("headings", "days"),
    [
        ("2017,2018,2019", ["2017-01-01", "2018-01-01", "2019-01-01"]),
        ("2017 [YR2017],2018 [YR2018],2019 [YR2019]", ["2017-01-01", "2018-01-01", "2019-01-01"]),
        ("2019-Q3,2019-Q4,2020-Q1", ["2019-07-01", "2019-10-01", "2020-01-01"]),
        ("1/30/20,1/31/20,2/1/20", ["2020-01-30", "2020-01-31", "2020-02-01"]),
    ],
)
def test_periods_as_columns_become_lines(project, tmp_path, headings, days):
    rows = [("Aland", "AAA", 1, 2, 3), ("Bland", "BBB", 4, "?", 6)]
    program = start(project, write_csv(tmp_path / "t.csv", f"Country,Code,{headings}", rows))
    expected = [[day, value, row[0]] for row in rows for day, value in zip(days, row[2:], strict=True) if value != "?"]
    assert first_line(project, program) == expected
    project.build()


def test_months_as_columns_become_one_line(project, tmp_path):
    rows = [(year, *range(year, year + 12), 0.5) for year in (2001, 2002)]
    program = start(project, write_csv(tmp_path / "t.csv", f"Year,{','.join(MONTHS)},Annual", rows))
    expected = [[f"{year}-{month + 1:02}-01", year + month] for year in (2001, 2002) for month in range(12)]
    assert first_line(project, program) == expected


@pytest.mark.slow
def test_the_world_bank_s_layout(project, tmp_path):
    sizes = {
        "World": 9000,
        "High income": 5000,
        "IDA total": 9500,
        **{name: 100 - n for n, name in enumerate(COUNTRIES)},
    }
    lines = ['"Data Source","World Development Indicators",', "", '"Last Updated Date","2024-06-28",', ""]
    lines.append('"Country Name","Country Code","Indicator Name","Indicator Code","2020","2021","2022","2023",')
    for name, size in sizes.items():
        early = size + 2 if name == "Togo" else ""
        lines.append(f'"{name}","{name[:4].upper()}","Population, total","SP.POP","{size}","{size + 1}","{early}","",')
    (file := tmp_path / "API_SP.POP_DS2.csv").write_text("\n".join(lines) + "\n")
    program = start(project, file)
    assert 'program "Population, total"' in program
    assert {point[2] for point in first_line(project, program)} == set(COUNTRIES[:6])
    assert (
        evaluate(project, program, '"{latest}: {First(now:value, where = :"Country Name" == "World")}"') == "2021: 9001"
    )
    assert 'subtitle = "World, {latest}"' in program
    ranking = evaluate(project, program, re.search(r"Bar\((.*?), x =", program)[1])
    assert [row["Country Name"] for row in ranking] == COUNTRIES
    project.build()


def test_a_dimension_with_a_total_is_chosen_and_not_summed(project, tmp_path):
    shares = {"Female": 1, "Male": 2, "Total": 3}
    rows = [(name, sex, year, year * n) for name in COUNTRIES[:2] for sex, n in shares.items() for year in (2020, 2021)]
    program = start(project, write_csv(tmp_path / "t.csv", "country,sex,year,deaths", rows))
    assert [point[1] for point in first_line(project, program)] == [6060, 6063] * 2
    project.build()


def test_numbers_that_json_stores_as_text(project, tmp_path):
    (tmp_path / "t.json").write_text(json.dumps([{"year": str(2000 + n), "level": f"{n}.5"} for n in range(4)]))
    program = start(project, tmp_path / "t.json")
    assert first_line(project, program) == [[f"{2000 + n}-01-01", n + 0.5] for n in range(4)]


def test_a_row_for_each_place_is_ranked_without_its_total(project, tmp_path):
    rows = [(n + 1, name, 100 - n, 0.5 + n) for n, name in enumerate(COUNTRIES)]
    rows.insert(0, ("", "World", 5000, 3.5))
    program = start(project, write_csv(tmp_path / "t.csv", "Rank,Country,Population,Growth", rows))
    assert titles(program)[:4] == ["Total population", "Median growth", "Population by country", "Growth by country"]
    assert evaluate(project, program, "Sum(shown:Population)") == sum(row[2] for row in rows[1:])
    assert "Grid(" not in program
    project.build()


def test_the_lines_of_an_income_statement_are_not_combined(project, tmp_path):
    lines = ["Revenue", "Cost of goods", "Gross profit", "Salaries", "Rent", "Tax", "Net income"]
    rows = [(line, *[700 - 100 * n] * 12) for n, line in enumerate(lines)]
    program = start(project, write_csv(tmp_path / "t.csv", f"line,{','.join(YEAR)}", rows))
    assert 'for each in ["Revenue", "Cost of goods", "Gross profit", "Salaries"]' in program
    assert not re.search(r"\b(?:Sum|Mean|Median)\(", program)
    project.build()


def test_a_stock_adds_up_across_series_and_not_over_time(project, tmp_path):
    rows = [(day, plan, 90 + day.day % 7, 5 + day.day % 3) for day in days(14) for plan in ("Basic", "Pro")]
    program = start(project, write_csv(tmp_path / "t.csv", "date,plan,mrr,quantity_on_hand", rows))
    figures = [evaluate(project, program, each) for each in re.findall(r"Value\((.*?), title", program)]
    assert figures == [180, 14]


def days(count):
    return [date(2024, 1, 1) + timedelta(n) for n in range(count)]


RECORDS = {
    "date,payee,amount": [(day, ["rent", "food", "fuel"][day.day % 3]) for day in days(30)],
    "month,invoice_no,amount": [(f"2020-{month:02}", 500 + 3 * month) for month in range(1, 13)],
    "year,lead,amount": [(year, name) for year in range(2020, 2024) for name in ("ana", "bert", "olga")],
    "year,badge,amount": [(year, f"E{n}") for year in range(2020, 2024) for n in range(3)],
    "month,patient,weight": [(f"2020-{month:02}", name) for month in range(1, 13) for name in ("a", "b", "c")],
    "year,department,salary": [(year, name) for year in range(2020, 2024) for name in ("Sales", "Board", "Art")],
    "name,country,amount": [(f"Zed{n}", name) for n, name in enumerate(COUNTRIES)],
    "order_id,city,amount": [(n, f"Town {n}") for n in range(6)],
    "team_lead,sick_days": [(name,) for name in FULL_NAMES],
    "job_title,annual_wage": [("CEO",), ("CFO",), ("Engineer",), ("Designer",)],
    "company,stage,amount": [("Acme", "won"), ("Globex", "lost"), ("Hooli", "won")],
    "city,income": [("Leeds",), ("York",), ("Bath",), ("Hull",)],
    "country,age,income": [(name, 20 + 7 * n) for n, name in enumerate(COUNTRIES)],
    "month,region,revenue": [(month, name) for month in YEAR for name in FULL_NAMES],
    "month,region,closer,revenue": [(month, "NS"[n], ["Mark", "Rose"][n]) for month in YEAR for n in (0, 1)],
    "month,vendor,cost": [(month, ["Acme", "Hooli"][n % 2]) for n, month in enumerate(YEAR)],
    "month,gift": [(month,) for month in YEAR if month != "2020-05"],
    "date,gift": [(day,) for n, day in enumerate(days(70)) if n % 7 != n // 10],
    "day,gift": [(day,) for day in days(5)],
    "date,status,total": [(day, ["open", "paid"][day.day % 2]) for day in days(30)],
}


@pytest.mark.parametrize("header", RECORDS)
def test_people_and_transactions_are_not_statistics(project, tmp_path, header):
    rows = [(*row, 10_007 + n * n) for n, row in enumerate(RECORDS[header])]
    assert SHOWS_ROWS not in start(project, write_csv(tmp_path / "t.csv", header, rows))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("heading", "parties"),
    [("closer", ["Mark", "Bill", "Rose", "Grace"]), ("unit", ["Ground", "Loft", "Attic"]), ("team_lead", FULL_NAMES)],
)
def test_series_that_may_be_private_parties_are_added_together(project, tmp_path, heading, parties):
    rows = [(month, name, 10_007 << (4 * m + n)) for m, month in enumerate(YEAR[:6]) for n, name in enumerate(parties)]
    program, site = published(project, tmp_path, f"month,{heading},revenue", rows)
    assert "Total revenue by month" in titles(program)
    assert [cell for row in rows for cell in row[1:] if re.search(rf"(?<![\w.]){cell}\b", site)] == []


@pytest.mark.parametrize("seed", range(4))
def test_events_that_happen_to_have_unique_dates_are_not_statistics(project, tmp_path, seed):
    generator = random.Random(seed)
    rows = [(day, generator.choice(COUNTRIES), generator.random()) for day in generator.sample(days(300), 60)]
    header, rows = ("day,country,amount", rows) if seed % 2 else ("day,amount", [row[::2] for row in rows])
    assert SHOWS_ROWS not in start(project, write_csv(tmp_path / "t.csv", header, rows))


@pytest.mark.slow
def test_one_person_s_years_are_not_a_group(project, tmp_path):
    rows = [(f"Zed{n}", "Red" if n else "Solo", *[n + 1 if n else 987_654] * 4) for n in range(7)]
    _, site = published(project, tmp_path, "student,house,2019,2020,2021,2022", rows)
    assert [secret for secret in ("Zed", "Solo", "987654") if secret in site] == []


@pytest.mark.parametrize("repeats_a_day", [False, True])
def test_a_key_must_be_unique_beyond_the_sample(project, tmp_path, monkeypatch, repeats_a_day):
    monkeypatch.setattr(queries, "_SAMPLE_ROWS", 1000)
    rows = [(day, n % 7 + 0.5) for n, day in enumerate(days(2000))]
    rows += rows[-1:] * repeats_a_day
    assert (SHOWS_ROWS in start(project, write_csv(tmp_path / "t.csv", "day,level", rows))) != repeats_a_day


@pytest.mark.parametrize(
    ("header", "is_series"),
    [("service,revenue", True), ("queue,revenue", True), ("disease,count", True), ("disease,cost", False)],
)
def test_a_heading_is_a_series_or_is_named_as_left_out(project, tmp_path, header, is_series):
    rows = [(month, name, 10 + m * m + n) for m, month in enumerate(YEAR) for n, name in enumerate(["Aa", "Bb", "Cc"])]
    said = project.run("init", "--from", write_csv(tmp_path / "t.csv", f"month,{header}", rows)).err
    assert ("are shown" in said, f"left out: {header.partition(',')[0]}." in said) == (is_series, not is_series)


def test_state_codes_are_places(project, tmp_path):
    codes = ["al", "az", "ny", "tx"]
    rows = [
        (code, year, ["no", "yes"][year % 2], year + n) for n, code in enumerate(codes) for year in range(1982, 1989)
    ]
    program = start(project, write_csv(tmp_path / "t.csv", "state,year,jail,deaths", rows))
    assert {point[2] for point in first_line(project, program)} == set(codes)


def test_a_population_is_not_added_up_over_diseases(project, tmp_path):
    years = {"Measles": range(1990, 2000), "Mumps": range(1998, 2003)}
    rows = [
        (name, state, year, year % 7 + len(name), year * len(state))
        for name in years
        for state in ("Ohio", "Texas")
        for year in years[name]
    ]
    program = start(project, write_csv(tmp_path / "t.csv", "disease,state,year,count,population", rows))
    assert evaluate(project, program, '"{latest}: {Sum(now:population)}"') == f"1999: {9 * 1999}"


def test_parties_that_leave_early_keep_the_time_axis(project, tmp_path):
    ends = {"Aa": 2010, "Bb": 2010, "Cc": 2002, "Dd": 2002}
    rows = [(year, name, year % 13 + end) for name, end in ends.items() for year in range(1990, end)]
    assert "Total revenue by year" in titles(start(project, write_csv(tmp_path / "t.csv", "year,firm,revenue", rows)))
