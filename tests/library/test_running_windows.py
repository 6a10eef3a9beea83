"""Every aggregate as a window, with each mix of `order`, `per` and `where`, against plain Python."""

import statistics
from itertools import product
from random import Random

import pytest


def correlation(rows):
    pairs = [(row["x"], row["y"]) for row in rows if None not in (row["x"], row["y"])]
    try:
        return statistics.correlation([x for x, _ in pairs], [y for _, y in pairs])
    except statistics.StatisticsError:
        return None


def of_values(function, least=1):
    def measure(rows):
        values = [row["x"] for row in rows if row["x"] is not None]
        return function(values) if len(values) >= least else None

    return measure


AGGREGATES = {
    "Count(": len,
    "Count(:x, ": of_values(len, 0),
    "CountDistinct(:x, ": of_values(lambda values: len(set(values)), 0),
    "Sum(:x, ": of_values(sum, 0),
    "Mean(:x, ": of_values(statistics.mean),
    "Min(:x, ": of_values(min),
    "Max(:x, ": of_values(max),
    "Median(:x, ": of_values(statistics.median),
    "Quantile(:x, 1, ": of_values(max),
    "StdDev(:x, ": of_values(statistics.stdev, 2),
    "Corr(:x, :y, ": correlation,
    "First(:x, ": lambda rows: rows[0]["x"] if rows else None,
    "Last(:x, ": lambda rows: rows[-1]["x"] if rows else None,
}
ORDERS = {
    "": None,
    "order = :day": lambda row: (row["day"] is None, row["day"] or 0),
    "order = Desc(:day)": lambda row: (row["day"] is None, -(row["day"] or 0)),
}
PERS = {"": lambda row: 0, "per = :team": lambda row: row["team"]}
WHERES = {
    "": lambda row: True,
    "where = :x != null": lambda row: row["x"] is not None,
    "where = :y > 4": lambda row: (row["y"] or 0) > 4,
}


def write_random_rows(project, seed):
    random = Random(seed)

    def sometimes(values):
        return random.choice(values) if random.random() < 0.8 else None

    ranges = {"team": "ab", "day": range(1, 7), "x": range(-5, 9), "y": range(9)}
    rows = [{"id": n} | {name: sometimes(values) for name, values in ranges.items()} for n in range(16)]
    lines = (",".join("" if cell is None else str(cell) for cell in row.values()) for row in rows)
    project.write("sources/S/t.csv", "id,team,day,x,y\n" + "\n".join(lines))
    return rows


def windows():
    """Yield each window as it is written, with the function that gives its value for a row."""
    for start, order, per, where in product(AGGREGATES, ORDERS, PERS, WHERES):

        def expected(rows, row, start=start, order=order, per=per, where=where):
            frame = [other for other in rows if PERS[per](other) == PERS[per](row)]
            if order:
                frame.sort(key=ORDERS[order])
                frame = frame[: frame.index(row) + 1]
            return AGGREGATES[start](list(filter(WHERES[where], frame)))

        yield (start + ", ".join(filter(None, [order, per, where]))).removesuffix(", ") + ")", expected


def program(written):
    return f'Table("S.t") |> Select({", ".join(f"w{n} = {text}" for n, text in enumerate(written))})'


@pytest.mark.parametrize("seed", range(3))
def test_windows_match_plain_python(project, seed):
    rows, cases = write_random_rows(project, seed), dict(windows())
    found = project.query(program(cases))
    for n, (text, expected) in enumerate(cases.items()):
        wanted = [expected(rows, row) for row in rows]
        assert [row[f"w{n}"] for row in found] == pytest.approx(wanted, abs=1e-9), text


def test_last_carries_the_latest_known_value_forward(project):
    project.write("sources/S/t.csv", "day,rate\n1,10\n2,\n3,99\n")
    filled = 'Derive(Table("S.t"), x = Last(:rate, where = :rate != null, order = :day)):x'
    assert project.query(filled) == [{"x": 10}, {"x": 10}, {"x": 99}]
