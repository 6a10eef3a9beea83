"""Random aggregates and windows. An aggregate is a term of a list of rows; a window gives a value for each of them."""

import statistics
from datetime import timedelta
from fractions import Fraction

from support.oracle.terms import EXACT, KEYS, NUMBERS, Term, add_months


def in_order(rows, keys):
    """Sorted by pairs of a term and whether it descends. Ties keep their order, and nulls come last."""
    for term, descending in reversed(keys):
        present = [row for row in rows if term.of(row) is not None]
        rows = sorted(present, key=term.of, reverse=descending) + [row for row in rows if term.of(row) is None]
    return rows


def groups_of(rows, keys):
    groups = {}
    for row in in_order(rows, [(key, False) for key in keys]):
        groups.setdefault(tuple(key.of(row) for key in keys), []).append(row)
    return groups


def sort_keys(terms):
    keys = [(terms.value(*KEYS, depth=1), terms.random.random() < 0.5) for _ in range(terms.random.randint(1, 2))]
    return ", ".join(f"Desc({term.text})" if descending else term.text for term, descending in keys), keys


def _mean(values):
    return float(sum(map(Fraction, values)) / len(values)) if values else None


def _quantile(values, fraction):
    if not values:
        return None
    ordered = sorted(map(Fraction, values))
    below, part = divmod(fraction * (len(ordered) - 1), 1)
    return float(ordered[below] + part * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]))


def _concat(values):
    return "; ".join(value if isinstance(value, str) else str(value).lower() for value in values) if values else None


# What each takes, the kind that it gives (None for that of its values), a further argument, and its meaning.
_AGGREGATES = {
    "Count": (NUMBERS, "int", "", len),
    "CountDistinct": (KEYS, "int", "", lambda values: len(set(values))),
    "Sum": (NUMBERS, None, "", sum),
    "Mean": (("int", "decimal", "float"), "rounded", "", _mean),
    "Min": (KEYS, None, "", lambda values: min(values, default=None)),
    "Max": (KEYS, None, "", lambda values: max(values, default=None)),
    "Median": (("int", "float"), "rounded", "", lambda values: _quantile(values, Fraction(1, 2))),
    "Quantile": (("int", "float"), "rounded", ", 0.9", lambda values: _quantile(values, Fraction(9, 10))),
    "StdDev": (("int", "float"), "rounded", "", lambda values: statistics.stdev(values) if values[1:] else None),
    "First": (KEYS, None, "", lambda values: values[0] if values else None),
    "Last": (KEYS, None, "", lambda values: values[-1] if values else None),
    "Concat": (("text", "bool"), "text", ', separator = "; "', _concat),
    "Any": (("bool",), "bool", "", any),
    "All": (("bool",), "bool", "", all),
}


def aggregate(terms, options=""):
    name = terms.random.choice([*_AGGREGATES, "Sum", "rows"])
    takes, gives, further, meaning = _AGGREGATES.get(name, ((), None, "", None))
    value = terms.condition(1) if takes == ("bool",) and terms.random.random() < 0.5 else terms.value(*takes, depth=1)
    where = terms.condition(1) if terms.random.random() < 0.4 else None
    options += f", where = {where.text}" if where else ""

    def of(rows):
        selected = [row for row in rows if not where or where.of(row)]
        if not value:
            return len(selected)
        return meaning([cell for cell in map(value.of, selected) if cell is not None or name in ("First", "Last")])

    if not value:
        return Term(f"Count({options[2:]})", "int", of)
    return Term(f"{name}({value.text}{further}{options})", gives or value.kind, of)


def window(terms):
    pick = terms.random.choice
    per = [terms.value(*KEYS, depth=1) for _ in range(pick([0, 1, 1, 2]))]
    options = f", per = [{', '.join(key.text for key in per)}]" if per else ""
    written, order = sort_keys(terms) if pick([0, 1]) else ("", [])
    ordered = options + (f", order = [{written}]" if order else "")
    value, amount, day = terms.value(*KEYS), terms.value(*EXACT, depth=1), terms.column("day")
    small = terms.value("int", "float", depth=1)

    def cells(term, rows):
        return [cell for cell in map(term.of, rows) if cell is not None]

    def tied(one, other):
        return all(key.of(one) == key.of(other) for key, _ in order)

    # Each is a term of a group's rows in order, and a position among them.
    choices = [
        Term(f"RowNumber({ordered[2:]})", "int", lambda rows, n: n + 1),
        Term(f"Lag({value.text}, 1{ordered})", value.kind, lambda rows, n: value.of(rows[n - 1]) if n else None),
        Term(f"Lead({value.text}, 2{ordered})", value.kind, lambda r, n: value.of(r[n + 2]) if r[n + 2 :] else None),
    ]
    if order:
        rank = lambda rows, n: 1 + next(m for m, row in enumerate(rows) if tied(row, rows[n]))  # noqa: E731
        choices.append(Term(f"Rank({ordered[2:]})", "int", rank))
    else:
        whole = aggregate(terms, options)
        choices += [whole._replace(of=lambda rows, _: whole.of(rows))] * 4
    if amount:
        choices.append(
            Term(f"Running({amount.text}{ordered})", amount.kind, lambda r, n: sum(cells(amount, r[: n + 1])))
        )
    if small:

        def share(rows, n):
            value_of_row, total = small.of(rows[n]), sum(cells(small, rows))
            return value_of_row / total if value_of_row is not None and total else None

        moving = lambda rows, n: _mean(cells(small, rows[max(0, n - 2) : n + 1]))  # noqa: E731
        choices.append(Term(f"Moving({small.text}, 3{ordered})", "rounded", moving))
        choices.append(Term(f"Share({small.text}{options})", "rounded", share))
    if small and day and not order:
        choices += _by_calendar(small, day, options, cells)
    chosen = pick(choices)

    def of(rows):
        found = {}
        for group in groups_of(rows, per).values():
            group = in_order(group, order)
            found |= {id(row): chosen.of(group, position) for position, row in enumerate(group)}
        return [found[id(row)] for row in rows]

    return chosen._replace(of=of)


def _by_calendar(value, day, options, cells):
    def last_week(rows, n):
        end = day.of(rows[n])
        return end and _mean(cells(value, [r for r in rows if day.of(r) and end - timedelta(7) < day.of(r) <= end]))

    def month_before(rows, n):
        wanted = day.of(rows[n]) and add_months(day.of(rows[n]), -1)
        return wanted and next((wanted for row in rows if day.of(row) == wanted), None)

    options += f", order = {day.text}"
    return [
        Term(f"Moving({value.text}, 7d{options})", "rounded", last_week),
        Term(f"Lag({day.text}, 1mo{options})", "day", month_before),
    ]
