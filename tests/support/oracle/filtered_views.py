"""Writes random views of the tables in filtered_tables.py, each behind some of its inputs.

A template has a `<kind>` wherever it takes a column of that kind. A "rough" float's last bits depend on the order of a
calculation, so no template sorts by one, compares one or subtracts two.
"""

import re
from typing import NamedTuple

from support.oracle.filtered_tables import COLUMNS

# A "period" is a week or longer, and a "date" is a day.
_KEYS = ("int", "big", "decimal", "float", "text", "bool", "date", "period", "time", "duration")
_FAMILIES = {
    "small": ("int", "decimal", "float"),
    "number": ("int", "big", "decimal", "float"),
    "moment": ("date", "time"),
    "key": _KEYS,
    "any": (*_KEYS, "list", "row", "rough"),
}


def _templates(text):
    """Parse lines of a result's kind and its templates. The kind "same" is that of the first column."""
    lines = (line.split(":", 1) for line in text.strip().splitlines())
    return [(kind.strip(), template.strip()) for kind, templates in lines for template in templates.split(" ; ")]


CONDITIONS = _templates("""
    bool: :g in one ; :h in some ; :i in numbers ; :b in flag ; :g in listed ; :g not in one ; :h not in some
    bool: :d in when ; :d in when ; :d in weeks ; :ts in days ; :ts in months ; :d in recent ; :ts in lately
    bool: :m in amounts ; :f in sizes ; :i >= least ; :h == word ; (not on or :b) ; :"{measure}" > 2
    bool: :h in within ; :g in seen ; :i in levels ; (:g in one or :d in when) ; :d + 3d in when ; Lower(:g) in one
    bool: :d in Previous(when) ; :ts in Previous(months) ; :d in Previous(recent) ; :m in Previous(amounts)
    bool: :d in when - 1mo ; :ts in days + 1w ; :d not in weeks ; :d < when:start ; :ts >= months:end
    bool: :k * least < :id ; Contains(:tags, word) ; :place:x in numbers ; :i == inner
""")
SCALARS = _templates("""
    int: <int> + <int> ; <int> - 7 ; <int> % 3 ; <int> % <int> ; -<int> ; Abs(<int>) ; Bin(<int>, 4) ; <int> * least
    int: Floor(<small>) ; Ceil(<small>) ; Round(<small>) ; Round(<int>, -1) ; Length(<text>) ; Length(<list>) ; <row>:x
    int: Part(<moment>, "year") ; Part(<moment>, "quarter") ; Part(<moment>, "month") ; Part(<moment>, "day")
    int: Part(<moment>, "weekday") ; Part(<moment>, "dayofyear") ; Part(<moment>, "week") ; Part(<moment>, "iso year")
    int: Part(<time>, "hour") ; Part(<time>, "minute") ; Part(<time>, "second") ; ToNumber(<bool>) ; <int> ?? 0
    int: Diff(<moment>, <moment>, "day") ; Diff(<moment>, <moment>, "month") ; Diff(<moment>, <moment>, "hour")
    int: Diff(<moment>, @2024-02-29, "year") ; Diff(<moment>, <moment>, "week") ; If(on, <int>, <int>)
    big: <big> + <big> ; <big> - <int> ; <big> * 3 ; <big> % 1000 ; Bin(<big>, 10) ; Round(<big>, -2) ; -<big>
    decimal: <decimal> + <int> ; <decimal> * 1.5 ; <decimal> - <decimal> ; Round(<decimal>, 1) ; <decimal> % 0.7
    decimal: Bin(<decimal>, 2.5) ; Least(<decimal>, <int>) ; Greatest(<decimal>, <int>, 1.234) ; <decimal> ?? <int>
    float: <float> + <int> ; <float> * 0.5 ; <int> / 4 ; <float> % 2 ; Abs(<float>) ; Greatest(<float>, <int>)
    rough: <number> / <number> ; Sqrt(<number>) ; Log(<number>) ; Log(<number>, 10) ; Exp(<small> / 100) ; <rough> * 2
    rough: Pow(<small>, 2) ; Pow(<small>, 0.5) ; Round(<float>, 2) ; Bin(<float>, 0.1) ; <duration> / 1h
    rough: Sin(<int>) + 2 ; Cos(<int>) + 2 ; Tan(<int>) ; Asin(<int> / 4) ; Acos(<int> / 4) ; Atan(<number>) / Pi()
    text: Upper(<text>) ; Lower(<text>) ; Trim(<text>) ; <text> + <text> ; Substring(<text>, 1) ; <row>:name
    text: Substring(<text>, -2, 1) ; Replace(<text>, "a", "\U0001f600") ; Split(<text>, ",", 1) ; <list>[0] ; <list>[-1]
    text: ToText(<key>) ; ToText(<list>) ; ToText(<row>) ; "{<key>} and {<key>}" ; "{<text>} by {one}" ; "in {some}"
    text: Format(<number>, "$,.2f") ; Format(<number>, "compact") ; Format(<small>, "percent") ; "{when}: {<int>}"
    text: Format(<number>, "#,##0.0;(#,##0.0)") ; Format(<moment>, "%a %d %b %Y") ; Format(<time>, "%H:%M:%S %j")
    text: Case(<bool>, <text>, <int> > 1, "many") ; <text> ?? word
    bool: <number> > <number> ; <number> <= 2 ; <number> == <number> ; <text> < <text> ; <text> != "a" ; <key> == null
    bool: <moment> >= <moment> ; <moment> == @1970-01 ; not <bool> ; <bool> or <int> > 2 ; <int> in [1, 2, null]
    bool: Contains(<text>, "a") ; StartsWith(<text>, <text>) ; EndsWith(<text>, "b") ; Contains(<list>, <text>)
    bool: <duration> > 1d ; <small> in 1..4 ; <text> in names:g ; <text> in one ; <int> in numbers
    bool: <date> in when ; <period> <= <moment>
    period: Period(<moment>, "quarter")
    period: Month(<moment>) ; Week(<moment>) ; Quarter(<moment>) ; Year(<moment>) ; Year(<period>) + 1y
    date: Day(<moment>) ; ToDate(<time>)
    date: <date> + 1mo ; <date> - 10d ; Least(<date>, <date>) ; <date> ?? when:start
    time: Hour(<time>) ; <time> + 1d ; <time> - 1mo ; <time> + 90min ; ToTime(<date>) ; <time> + <duration>
    duration: <time> - <time> ; Day(<date>) - @1970-01-01 ; <duration> * 2 ; <duration> + 1h ; Abs(<duration>)
    list: Split(<text>, ",") ; [<text>, <text>] ; <list>[0..2]
    same: If(<bool>, <any>, null)
""")
# These can be merged from the sums and counts of small groups.
MERGED_AGGREGATES = _templates("""
    int: Count() ; Count(<any>) ; CountDistinct(<key>)
    same: Sum(<number>) ; Sum(<number>) ; Sum(<rough>) ; Sum(<duration>) ; Min(<key>) ; Max(<key>) ; Max(<rough>)
    rough: Mean(<number>) ; Mean(<rough>) ; StdDev(<number>)
    duration: Mean(<duration>)
    bool: Any(<bool>) ; All(<bool>) ; Any(<int> in numbers) ; All(<number> > least)
""")
AGGREGATES = MERGED_AGGREGATES + _templates("""
    same: First(<any>) ; Last(<any>)
    int: CountDistinct(<list>) ; CountDistinct(<row>)
    rough: Median(<number>) ; Quantile(<small>, 0.9) ; Quantile(<small>, 0) ; Corr(<number>, <number>) + 2
    duration: Median(<duration>)
    text: Concat(<text>) ; Concat(<key>, separator = "")
""")
# The page declines these operations, but they work on a value that an aggregate picks.
PICKED_VALUES = _templates("""
    bool: Matches(First(:g), "^a|^$") ; Matches(Max(:g, where = :b) ?? "a", "a") ; not Matches(Last(:h) + Last(:g), "b")
    text: Extract(Min(:g), "[a-z]") ; Format(Max(:ts), "%H:%M %z") ; Extract(Last(:h, order = :i) ?? "c", "[b-z]")
    float: ToNumber(Min(:h), otherwise = 0)
    period: ToDate("19" + First(:h), "%Y", otherwise = null)
""")
ORDERED_AGGREGATES = _templates("""
    same: First(<any>, order = <key>) ; Last(<any>, order = Desc(<key>))
    text: Concat(<text>, separator = "|", order = Desc(<key>))
""")
# The columns whose gaps `Complete` fills.
AXES = _templates("""
    date: Day(<date>) ; Day(<date>)
    period: Month(<moment>)
    int: <int> % 20
""")
WINDOWS = _templates("""
    int: RowNumber() ; RowNumber(order = Desc(<key>)) ; Rank(order = <key>) ; Rank(order = [Desc(<key>), <key>])
    same: Lag(<any>) ; Lead(<any>, 2, order = <key>) ; Running(<number>) ; Running(<number>, order = Desc(<key>))
    same: Moving(<number>, 3, of = "sum") ; Moving(<number>, 2, of = "min") ; Moving(<number>, 4, of = "max")
    same: Lag(<any>, 1d, order = <moment>) ; Lead(<any>, 1w, order = <moment>) ; Lag(<any>, 1mo, order = <moment>)
    same: Moving(<number>, 1mo, order = <moment>, of = "sum") ; Moving(<number>, 2d, order = <moment>, of = "max")
    same: Lag(<any>, 1h, order = <time>) ; Moving(<number>, 90min, order = <time>, of = "min")
    rough: Moving(<number>, 3) ; Moving(<small>, 7d, order = <moment>) ; Share(<number>) ; Moving(<rough>, 2)
""")


class Table(NamedTuple):
    source: str
    columns: dict[str, str]

    def then(self, step, columns=None):
        return Table(f"{self.source} |> {step}", columns or self.columns)


class ViewWriter:
    """Writes views. With `is_large`, each groups its rows first, so that its result is small."""

    def __init__(self, random, *, is_large=False, page_conditions=()):
        self._random = random
        self._is_large = is_large
        self._page_conditions = page_conditions
        self._names = (f"c{number}" for number in range(10**9))

    def view(self):
        table = self._filtered()
        if not self._is_large:
            table = self._steps(table, self._pick([0, 0, 0, 0, 1, 2]))
        if self._is_large or self._chance(0.8):
            table = self._steps(self._group(table), self._pick([0, 1, 1, 2]))
        return self._chart(table) if self._chance(0.15) else f"Grid({self._narrowed(table).source})"

    def _pick(self, options):
        return self._random.choice(list(options))

    def _chance(self, probability):
        return self._random.random() < probability

    def _column(self, table, kind):
        names = [name for name, each in table.columns.items() if each in _FAMILIES.get(kind, (kind,))]
        # Computed columns come last, and are the ones that only the page can work on.
        return self._pick(names[-2:] if self._chance(0.5) else names) if names else None

    def _fill(self, table, templates):
        """Return the kind and the text of a template whose columns the table has, or else of a constant."""
        for kind, template in self._random.sample(templates, len(templates)):
            first, *parts = re.split(r"<(\w+)>", template)
            names = [self._column(table, each) for each in parts[::2]]
            if all(names):
                text = first + "".join(f":{name}{after}" for name, after in zip(names, parts[1::2], strict=True))
                return table.columns[names[0]] if kind == "same" else kind, text
        return "int", "1"

    def _condition(self, table):
        _, text = self._fill(table, [each for each in SCALARS if each[0] == "bool"])
        return "true" if text == "1" else text

    def _filtered(self):
        table = Table(self._pick(["t"] * 15 + ["empty"]), COLUMNS)
        if self._chance(0.03):
            table = Table('Sql("select * from {t} where id % 5 > 0 order by k desc, id")', COLUMNS)
        if self._chance(0.2):
            table = self._pick([self._derive, self._sort, self._where, self._window])(table)
        conditions = [text for _, text in self._random.sample(CONDITIONS, self._pick([1, 1, 1, 2, 3]))]
        return table.then(f"Where({' and '.join([*conditions, *self._page_conditions])})")

    def _steps(self, table, count):
        steps = [self._derive, self._window, self._join] * 3 + [self._where, self._top, self._group] * 2
        steps += [self._sort, self._take, self._union, self._in_table, self._complete, self._reshape, self._lookup]
        for _ in range(count):
            table = self._pick(steps)(table)
        return table

    def _with_columns(self, table, values):
        named = {next(self._names): value for value in values}
        arguments = ", ".join(f"{name} = {text}" for name, (_, text) in named.items())
        return table.then(f"Derive({arguments})", table.columns | {name: kind for name, (kind, _) in named.items()})

    def _derive(self, table):
        return self._with_columns(table, [self._fill(table, SCALARS) for _ in range(3)])

    def _window(self, table):
        def window():
            if self._chance(0.6):
                kind, text = self._fill(table, WINDOWS)
            else:
                kind, text = self._aggregate(table, AGGREGATES)
                text = _with_argument(text, "order", self._chance(0.5) and self._key(table))
            return kind, _with_argument(text, "per", self._chance(0.5) and self._key(table))

        return self._with_columns(table, [window(), window()])

    def _aggregate(self, table, templates):
        kind, text = self._fill(table, templates)
        if table.columns.keys() >= COLUMNS.keys() and self._chance(0.2):
            return kind, _with_argument(text, "where", self._pick(CONDITIONS)[1])
        return kind, _with_argument(text, "where", self._chance(0.25) and self._condition(table))

    def _key(self, table):
        name = self._column(table, "key")
        return name and f":{name}"

    def _group(self, table):
        keys = {}
        for _ in range(self._pick([0, 1, 1, 1, 2])):
            templates = [each for each in SCALARS if each[0] in _FAMILIES["key"]]
            plain = _templates("same: <text> ; <date> ; <bool>" + ("" if self._is_large else " ; <key> ; <key>"))
            keys[next(self._names)] = self._fill(table, templates if self._chance(0.25) else plain)
        templates = self._pick([MERGED_AGGREGATES, AGGREGATES + ORDERED_AGGREGATES])
        values = keys | {next(self._names): self._aggregate(table, templates) for _ in range(self._pick([1, 2, 4]))}
        if table.columns.keys() >= COLUMNS.keys() and self._chance(0.15):
            values[next(self._names)] = self._pick(PICKED_VALUES)
        arguments = ", ".join(f"{name} = {text}" for name, (_, text) in values.items())
        return table.then(f"Group({arguments})", {name: kind for name, (kind, _) in values.items()})

    def _where(self, table):
        return table.then(f"Where({self._condition(table)})")

    def _sort(self, table):
        keys = [self._pick(["{}", "Desc({})"]).format(key) for _ in range(2) if (key := self._key(table))]
        return table.then(f"Sort({', '.join(keys)})") if keys else table

    def _take(self, table):
        return self._pick(
            [table.then("Take(5)"), table.then("Take(least)"), Table(f"({table.source})[2..9]", table.columns)]
        )

    def _top(self, table):
        if not (key := self._key(table)):
            return table
        step = (
            f"{self._pick(['Top', 'Bottom'])}({self._pick([1, 3])}, by = {key}, ties = {self._pick(['true', 'false'])})"
        )
        return table.then(_with_argument(step, "per", self._chance(0.4) and self._key(table)))

    def _other(self, table, *, is_unique):
        """Return a key of the table, and a second table whose first column has the same kind."""
        kinds = {kind: name for name, kind in COLUMNS.items() if kind in _FAMILIES["key"] and name not in ("id", "k")}
        name = self._pick([name for name, kind in table.columns.items() if kind in kinds] or [None])
        if not name:
            return None, None
        kind, key, value = table.columns[name], next(self._names), next(self._names)
        rows = Table("t", COLUMNS) if self._chance(0.25) else self._filtered()
        value_kind, text = self._aggregate(rows, AGGREGATES) if is_unique else ("int", ":i")
        step = "Group({})" if is_unique else "Select({}) |> Take(12)"
        return name, rows.then(step.format(f"{key} = :{kinds[kind]}, {value} = {text}"), {key: kind, value: value_kind})

    def _join(self, table):
        key, other = self._other(table, is_unique=self._chance(0.7))
        if not key:
            return table
        (left, left_key), (right, right_key) = self._random.sample(
            [(table, key), (other, next(iter(other.columns)))], 2
        )
        kind, both = (
            self._pick(["inner", "left", "right", "full", "semi", "anti", "cross"]),
            left.columns | right.columns,
        )
        if kind == "cross":
            return left.then(f'Join({right.source} |> Take(3), kind = "cross")', both)
        step = f'Join({right.source}, left = :{left_key}, right = :{right_key}, kind = "{kind}")'
        step = _with_argument(step, "where", self._chance(0.3) and self._condition(Table("", both)))
        return left.then(step, left.columns if kind in ("semi", "anti") else both)

    def _lookup(self, table):
        key, other = self._other(table, is_unique=True)
        if not key:
            return table
        step = f"Lookup({other.source}, left = :{key}, right = :{next(iter(other.columns))})"
        return table.then(step, table.columns | other.columns)

    def _in_table(self, table):
        key, other = self._other(table, is_unique=self._chance(0.5))
        if not key:
            return table
        return table.then(f"Where(:{key} {self._pick(['in', 'not in'])} ({other.source}):{next(iter(other.columns))})")

    def _union(self, table):
        key, other = self._other(table, is_unique=self._chance(0.5))
        if not key:
            return table
        other_key, value = other.columns
        step = f"Union({other.source} |> Rename({key} = :{other_key}))"
        return table.then(step, table.columns | {value: other.columns[value]})

    def _complete(self, table):
        key, count = next(self._names), next(self._names)
        kind, text = self._fill(table, AXES)
        spans = ["when", "Previous(when)", "@1970-01"] if kind == "date" else ["months", "@1970"]
        per = self._chance(0.4) and self._column(table, "text")
        grouped = f"Group({f':{per}, ' if per else ''}{key} = {text}, {count} = Count())"
        step = _with_argument(f"Complete(:{key})", "per", per and f":{per}")
        step = _with_argument(step, "over", kind != "int" and self._pick([None, *spans]))
        return table.then(f"{grouped} |> {step}", ({per: "text"} if per else {}) | {key: kind, count: "int"})

    def _reshape(self, table):
        name, value = next(self._names), next(self._names)
        numbers = [each for each, kind in table.columns.items() if kind == "int"][-2:]
        _, items = self._fill(table, _templates('list: <list> ; Split(<text>, "a")'))
        if len(numbers) == 2 and self._chance(0.5):
            step = f'Unpivot(:{numbers[0]}, :{numbers[1]}, name = "{name}", value = "{value}")'
            others = {each: kind for each, kind in table.columns.items() if each not in numbers}
            return table.then(step, others | {name: "text", value: "int"})
        return table if items == "1" else table.then(f"Explode({name} = {items})", table.columns | {name: "text"})

    def _narrowed(self, table):
        """Keep the newest columns and a few others, since the page stores only what a view needs."""
        names = list(table.columns)
        kept = dict.fromkeys([*self._random.sample(names, min(2, len(names))), *names[-self._pick([1, 3, 6]) :]])
        return table.then(f"Select({', '.join(f':{name}' for name in kept)})")

    def _chart(self, table):
        charts = _templates("""
            view: Box(@, x = <text>, y = <small>) ; Histogram(@, x = <small>) ; Histogram(@, x = <small>, step = 5)
            view: Heatmap(@, x = <text>, y = <small>) ; Heatmap(@, x = <int>, y = <bool>, color = Mean(<small>))
            view: Grid(Profile(Select(@, a = <small>, b = <key>))) ; Grid(Distinct(@, <key>)) ; Grid(Unique(@, <key>))
            view: Grid(Pivot(@, row = <key>, columns = Length(<text>) ?? 9, values = Sum(<number>)))
            view: Grid(Pivot(@, row = <key>, columns = <int> % 4, values = Median(<small>)))
            view: Markdown("{Count(@)} rows, from {Min((@)<key>)}") ; Value(Sum((@)<number>), compare = Count(@))
            view: Line(@, x = Month(<moment>), y = Count()) ; Grid(@, totals = true)
        """)
        return self._fill(table, charts)[1].replace("@", table.source)


def _with_argument(call, name, value):
    """Add a named argument to the last call in the text, if there is a value."""
    start, bracket, end = call.rpartition(")")
    return f"{start}{'' if start.endswith('(') else ', '}{name} = {value}){end}" if value and bracket else call
