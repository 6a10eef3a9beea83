"""Sales on each day, and plain-Python arithmetic on spans to check comparisons against."""

import random
from calendar import monthrange
from datetime import date, timedelta

FIRST, LAST = date(2023, 1, 1), date(2025, 3, 18)
DAY = timedelta(1)


def days(start, end):
    return [start + DAY * n for n in range((end - start).days)]


def sales(seed=0):
    """Return rows of a day, a region and an amount. The North sells every day, and the South on few."""
    rng = random.Random(seed)
    return [
        (day, region, rng.randint(1, 900))
        for day in days(FIRST, LAST + DAY)
        for region, chance in (("North", 1), ("South", 0.15))
        if rng.random() < chance
    ]


def as_csv(rows):
    return "day,region,amount\n" + "".join(f"{day},{region},{amount}\n" for day, region, amount in rows)


def plus_months(day, count):
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def months_between(start, end):
    return (end.year - start.year) * 12 + end.month - start.month


def previous(start, end):
    if start.day == end.day == 1:
        return plus_months(start, -months_between(start, end)), start
    return start - (end - start), start


def year_before(start, end):
    moved = plus_months(end, -12)
    return plus_months(start, -12), moved if moved.day == end.day else moved + DAY


def random_span(rng):
    """Return a span within the data, whose ends are often at the ends of months or near the leap day."""
    while True:
        ends = [rng.choice(days(FIRST, LAST + DAY)) for _ in range(2)]
        if rng.random() < 0.5:
            ends[1] = ends[0] + DAY * rng.randint(1, 70)
        if rng.random() < 0.4:
            ends = [each.replace(day=1) for each in ends]
        elif rng.random() < 0.3:
            ends[0] = date(rng.choice([2024, 2025]), 3, 1) - DAY * rng.randint(0, 2)
        start, end = sorted(ends)
        if start < end <= LAST + DAY:
            return start, end


def written(first, last):
    return " – ".join(dict.fromkeys(f"{day:%b} {day.day}, {day.year}" for day in (first, last)))
