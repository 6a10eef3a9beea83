"""Random pipelines, each with its rows computed in plain Python from the language's definition."""

from typing import NamedTuple

from support.oracle.measures import aggregate, groups_of, in_order, sort_keys, window
from support.oracle.terms import EXACT, KEYS, Terms, column, quoted

_NEW_NAMES = ["n", "N", "select", "a b", 'say "x"', "rowid", "value", "{x}", "é", "1st", "c0", "t.a", "?"]


class Pipeline(NamedTuple):
    text: str
    kinds: dict
    rows: list

    def then(self, call, rows, kinds=None):
        return Pipeline(f"{self.text}\n  |> {call}", kinds or self.kinds, rows)


class Pipelines:
    def __init__(self, random, sources):
        self.random = random
        self.sources = sources

    def pipeline(self, length):
        table = self.random.choice(self.sources)
        steps = [self.where, self.where_in, self.select, self.derive, self.windowed, self.windowed, self.drop]
        steps += [self.group, self.sort, self.take, self.top, self.distinct, self.join, self.join, self.union]
        steps += [self.unpivot]
        for _ in range(length):
            terms = Terms(self.random, table.kinds)
            if not terms.column(*KEYS) or len(table.rows) > 300:
                break
            table = self.random.choice(steps)(table, terms)
        return table

    def _some(self, items, max_count):
        return self.random.sample(list(items), min(len(items), self.random.randint(1, max_count)))

    def _named(self, table, make, max_count):
        names = self._some([name for name in _NEW_NAMES if name not in table.kinds], max_count)
        made = {name: make() for name in names}
        return made, [f"{quoted(name)} = {term.text}" for name, term in made.items()]

    def _columns(self, table, max_count, kinds=KEYS):
        names = self._some([name for name, kind in table.kinds.items() if kind in kinds], max_count)
        return {name: column(name, table.kinds[name]) for name in names}

    def where(self, table, terms):
        test = terms.condition()
        return table.then(f"Where({test.text})", [row for row in table.rows if test.of(row)])

    def where_in(self, table, terms):
        other, key = self.pipeline(self.random.randint(0, 1)), terms.value(*KEYS, depth=1)
        theirs = Terms(self.random, other.kinds).column(key.kind)
        if not theirs:
            return table
        values, negated = set(map(theirs.of, other.rows)), self.random.random() < 0.5
        rows = [row for row in table.rows if (key.of(row) in values) != negated]
        return table.then(f"Where({key.text} {'not ' * negated}in ({other.text}){theirs.text})", rows)

    def select(self, table, terms):
        made, written = self._named(table, lambda: terms.quotient() or terms.trigonometry() or terms.value(*KEYS), 2)
        existing = self._columns(table, 4)
        return self._projected(table, "Select", [*(term.text for term in existing.values()), *written], existing | made)

    def derive(self, table, terms):
        name, term = self.random.choice([*table.kinds, *_NEW_NAMES]), terms.value(*KEYS)
        existing = {each: column(each, kind) for each, kind in table.kinds.items()}
        return self._projected(table, "Derive", [f"{quoted(name)} = {term.text}"], existing | {name: term})

    def drop(self, table, terms):
        columns = {name: column(name, kind) for name, kind in table.kinds.items()}
        dropped = columns.pop(self.random.choice(list(columns)))
        return self._projected(table, "Drop", [dropped.text], columns) if columns else table

    def _projected(self, table, function, arguments, columns):
        rows = [{name: term.of(row) for name, term in columns.items()} for row in table.rows]
        return table.then(f"{function}({', '.join(arguments)})", rows, {n: t.kind for n, t in columns.items()})

    def windowed(self, table, terms):
        made, written = self._named(table, lambda: window(terms), 2)
        values = {name: term.of(table.rows) for name, term in made.items()}
        rows = [row | {name: cells[n] for name, cells in values.items()} for n, row in enumerate(table.rows)]
        return table.then(f"Derive({', '.join(written)})", rows, table.kinds | {n: t.kind for n, t in made.items()})

    def group(self, table, terms):
        keys = self._columns(table, 2) if self.random.random() < 0.85 else {}
        written = [key.text for key in keys.values()]
        if keys and "key" not in table.kinds and self.random.random() < 0.4:
            keys["key"] = terms.value(*KEYS)
            written.append(f"key = {keys['key'].text}")
        made, measures = self._named(table, lambda: aggregate(terms), 3)
        groups = groups_of(table.rows, keys.values()) if keys else {(): table.rows}
        rows = [
            dict(zip(keys, key, strict=True)) | {name: term.of(group) for name, term in made.items()}
            for key, group in groups.items()
        ]
        kinds = {name: term.kind for name, term in (keys | made).items()}
        return table.then(f"Group({', '.join(written + measures)})", rows, kinds)

    def sort(self, table, terms):
        written, keys = sort_keys(terms)
        return table.then(f"Sort({written})", in_order(table.rows, keys))

    def take(self, table, terms):
        start, stop = self.random.choice([0, 0, 1, 3]), self.random.choice([0, 2, 5, 9, 9, 50])
        if start:
            return table._replace(text=f"({table.text})[{start}..{stop}]", rows=table.rows[start:stop])
        return table.then(f"Take({stop})", table.rows[:stop])

    def top(self, table, terms):
        function, count = self.random.choice(["Top", "Bottom"]), self.random.randint(1, 4)
        by, ties = terms.value(*KEYS, depth=1), self.random.random() < 0.4
        per = [terms.column(*KEYS)] * self.random.randint(0, 1)
        rows = []
        for group in groups_of(table.rows, per).values():
            ranked = in_order(group, [(by, function == "Top")])
            rows += [
                row for n, row in enumerate(ranked) if n < count or (ties and by.of(row) == by.of(ranked[count - 1]))
            ]
        options = "".join(f", per = {key.text}" for key in per) + ", ties = true" * ties
        return table.then(f"{function}({count}, by = {by.text}{options})", rows)

    def distinct(self, table, terms):
        keys = self._columns(table, 2)
        if "count" in keys:
            return table
        groups = groups_of(table.rows, keys.values())
        written, kinds = ", ".join(key.text for key in keys.values()), {n: key.kind for n, key in keys.items()}
        if self.random.random() < 0.4:
            rows = [dict(zip(keys, key, strict=True)) for key in groups]
            return table.then(f"Unique({written}) |> Select({written})", rows, kinds)
        rows = [dict(zip(keys, key, strict=True), count=len(group)) for key, group in groups.items()]
        return table.then(f"Distinct({written})", sorted(rows, key=lambda row: -row["count"]), kinds | {"count": "int"})

    def join(self, table, terms):
        other = self.pipeline(self.random.randint(0, 2))
        kind = self.random.choice(["inner", "left", "right", "full", "semi", "anti"])
        shared = [name for name, each in table.kinds.items() if each in KEYS and other.kinds.get(name) == each]
        on = self._some(shared, 2) if self.random.random() < 0.6 else []
        ours = [column(name, table.kinds[name]) for name in on] or [terms.value(*KEYS, depth=1)]
        family = EXACT if ours[0].kind in EXACT else [ours[0].kind]
        theirs = ours if on else [Terms(self.random, other.kinds).value(*family, depth=1)]
        names = {name: name + "_right" * (name in table.kinds) for name in other.kinds if name not in on}
        if None in theirs or any(name.endswith("_right") for name in (*table.kinds, *other.kinds)):
            return table

        def matches(a, b):
            return all(x.of(a) is not None and x.of(a) == y.of(b) for x, y in zip(ours, theirs, strict=True))

        keys = (
            f"on = [{', '.join(key.text for key in ours)}]"
            if on
            else f"left = {ours[0].text}, right = {theirs[0].text}"
        )
        call = f'Join({other.text}, {keys}, kind = "{kind}")'
        if kind in ("semi", "anti"):
            return table.then(
                call, [a for a in table.rows if any(matches(a, b) for b in other.rows) == (kind == "semi")]
            )
        pairs = []
        for a in table.rows:
            found = [(a, b) for b in other.rows if matches(a, b)]
            pairs += found or [(a, dict.fromkeys(other.kinds))] * (kind in ("left", "full"))
        if kind in ("right", "full"):
            lone = [b for b in other.rows if not any(matches(a, b) for a in table.rows)]
            pairs += [(dict.fromkeys(table.kinds) | {name: b[name] for name in on}, b) for b in lone]
        rows = [a | {new: b[name] for name, new in names.items()} for a, b in pairs]
        return table.then(call, rows, table.kinds | {new: other.kinds[name] for name, new in names.items()})

    def unpivot(self, table, terms):
        kind = terms.column(*KEYS).kind
        stacked = [name for name, each in table.kinds.items() if each == kind]
        kept = {name: each for name, each in table.kinds.items() if each != kind}
        if kept.keys() & {"name", "value"}:
            return table
        rows = [
            {each: row[each] for each in kept} | {"name": n, "value": row[n]} for row in table.rows for n in stacked
        ]
        written = ", ".join(column(*each).text for each in kept.items())
        return table.then(f"Unpivot(keep = [{written}])", rows, kept | {"name": "text", "value": kind})

    def union(self, table, terms):
        other = self.pipeline(self.random.randint(0, 2))
        kinds = table.kinds | other.kinds
        folded = {name.strip().lower() for name in kinds}
        if any(kinds[name] != kind for name, kind in table.kinds.items()) or len(folded) < len(kinds):
            return table
        return table.then(
            f"Union({other.text})", [dict.fromkeys(kinds) | row for row in table.rows + other.rows], kinds
        )
