"""Answers a program's views twice for random states of its inputs: with the page's evaluator, and with DuckDB.

The page's answer comes from the real split pass, table encoder and evaluator. Every input is live unless a test says
otherwise, however few states it has, so no answer is precomputed. DuckDB runs the view's plan with the chosen values
written into it.
"""

import json
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from scripts.node import run_node
from support.paths import REPOSITORY

from dmgen.engines.results import to_records
from dmgen.errors import error_location
from dmgen.graph.page_tables.layout import TableUse, lay_out_tables
from dmgen.language.document import Visual, walk_blocks
from dmgen.plan.nodes import Consent, Plan
from dmgen.plan.passes.bind_inputs import bind_inputs
from dmgen.plan.passes.lifting.domain import in_dependency_order
from dmgen.plan.passes.page.nodes import reads_in
from dmgen.plan.passes.page.program import ProgramWriter
from dmgen.plan.passes.page.split import split_plan
from dmgen.plan.states import state_number
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun
from dmgen.views.locales import load_locale
from dmgen.views.view_data import json_row_converter

# Floats are published to 12 digits, and the last may differ.
_FLOAT_TOLERANCE = 2e-11
_RUN_QUERIES = """
import { json } from "node:stream/consumers";
const { url, program, manifests, queries } = await json(process.stdin);
const { Evaluator } = await import(url);
const evaluator = new Evaluator(program, async (source) => (typeof source === "string" ? manifests[source] : source));
const answers = [];
for (const query of queries) answers.push(await evaluator.run(query).then(({ rows }) => rows, (error) => error.stack));
console.log(JSON.stringify(answers));
"""


class Answer(NamedTuple):
    """A view's rows in one state, as JSON. `page` is a stack trace if the evaluator failed."""

    source: str
    fields: tuple
    chosen: dict
    duckdb: list
    page: list | str

    def difference(self):
        """Describe the first difference between the two answers, or return the empty string."""
        found = self.page if isinstance(self.page, str) else _first_difference(self.duckdb, self.page, self.fields)
        return found and f"{self.source}\n  with {self.chosen}\n  {found}"


class _View(NamedTuple):
    visual: Visual
    plan: Plan
    # The positions of the options that each parameter has chosen, in each state.
    states: list[dict]
    # DuckDB's rows in each state. It computes them in the background.
    expected: Iterator[list]
    live: frozenset
    query: Plan


def answer_views(project, program, random, *, states=4, consent=Consent.ROWS, enumerated=()):
    """Return an `Answer` for each table and text of each view, in several states. The build enumerates `enumerated`."""
    path = project.write("sites/index.dm", program)
    with ProjectRun(Project(project.root)) as run, ThreadPoolExecutor(2) as pool:
        [evaluated] = run.programs([path.resolve()])
        oracle, views = _Oracle(run, random), []
        for visual, plan in _plans_of(evaluated):
            live = frozenset(each for each in plan.parameters if each.is_input and each.name not in enumerated)
            if live:
                with error_location(visual.span):
                    chosen = [oracle.random_state(plan) for _ in range(states)]
                    expected = pool.map(partial(oracle.rows, plan), chosen)
                    query = split_plan(plan, live, consent, run.results._statistics)
                views.append(_View(visual, plan, chosen, expected, live, query))
        answers = iter(_run_in_page(run, views, consent))
        return [
            Answer(view.visual.span.text, view.plan.fields, oracle.describe(state), expected, next(answers))
            for view in views
            for state, expected in zip(view.states, view.expected, strict=True)
        ]


def assert_same(answers):
    differences = {answer.source: found for answer in answers if (found := answer.difference())}
    assert answers
    assert not differences, f"{len(differences)} views differ:\n" + "\n".join(differences.values())


def _plans_of(program):
    for block in walk_blocks(block for page in program.pages for block in page.body):
        if isinstance(block, Visual):
            plans = [*block.tables.values(), *(text.values for text in block.texts.values() if text.values)]
            yield from ((block, plan) for plan in plans)


class _Oracle:
    """Picks states, and runs plans on DuckDB in them."""

    def __init__(self, run, random):
        self._random = random
        self._records = cache(lambda plan: to_records(run.queries.engine.run(plan), plan.fields))

    def random_state(self, plan):
        state = {}
        for parameter in in_dependency_order(plan.parameters):
            state[parameter] = self._random_choice(parameter.kind, len(self._options(parameter, state)))
        return state

    def rows(self, plan, state):
        records = self._records(self._bound(plan, state))
        return json.loads(json.dumps(json_row_converter(plan.fields)(records)))

    def describe(self, state):
        chosen = {each.name: [str(row[0]) for row in rows] for each, rows in self._chosen(state, state).items()}
        return {name: values if len(values) < 5 else f"{values[0]} to {values[-1]}" for name, values in chosen.items()}

    def _random_choice(self, kind, count):
        random = self._random
        if kind != "one" and (not count or random.random() < 0.25):
            return []
        if kind == "set":
            return sorted(random.sample(range(count), random.randint(1, count)))
        first = random.randrange(count)
        if kind != "span":
            return [first]
        first, last = sorted([first, random.randrange(count)])
        return list(range(first, min(last, first + random.choice([0, 6, count, count])) + 1))

    def _options(self, parameter, state):
        return self._records(self._bound(parameter.options, state))

    def _chosen(self, parameters, state):
        options = {each: self._options(each, state) for each in parameters}
        return {each: [rows[position] for position in state[each]] for each, rows in options.items()}

    def _bound(self, plan, state):
        return bind_inputs(plan, self._chosen(plan.parameters, state))


def _run_in_page(run, views, consent):
    """Return the rows that the evaluator gives for each state of each view."""
    uses = [[_table_use(view, read, consent) for read in reads_in(view.query)] for view in views]
    tables = run.results.stored_tables(lay_out_tables(use for each in uses for use in each))
    numbers = {use: number for number, table in enumerate(tables) for use in table.layout.uses}
    writer, queries = ProgramWriter(run.queries.zone), []
    for view, own_uses in zip(views, uses, strict=True):
        located = {use.read: (numbers[use], tables[numbers[use]].layout.positions(use.read)) for use in own_uses}
        root = writer.add_query(view.query, located.__getitem__)
        for state in view.states:
            files = {number: f"{number} {_key(tables[number].parameters, state)}" for number, _ in located.values()}
            queries.append({"root": root, "choices": {each.name: state[each] for each in view.live}, "tables": files})
    request = {
        "url": (REPOSITORY / "templates" / "scripts" / "query" / "evaluator.js").as_uri(),
        "program": {
            "nodes": writer.nodes,
            "zone": run.queries.zone,
            "locale": load_locale(run.project.settings.locale),
        },
        "manifests": {
            f"{number} {key}": {"head": files.head, "chunks": [[chunk] for chunk in files.chunks]}
            for number, table in enumerate(tables)
            for key, files in table.files.items()
        },
        "queries": queries,
    }
    return json.loads(run_node("--input-type=module", "--eval", _RUN_QUERIES, stdin=json.dumps(request)))


def _table_use(view, read, consent):
    parameters = in_dependency_order(view.plan.parameters - view.live)
    states = frozenset(_key(parameters, state) for state in view.states)
    return TableUse(read, consent, parameters, states, view.visual.span)


def _key(parameters, state):
    return tuple(state_number(each.kind, state[each]) for each in parameters)


def _first_difference(expected, actual, fields):
    if len(expected) != len(actual):
        return f"DuckDB has {len(expected)} rows and the page {len(actual)}: {expected[:3]} and {actual[:3]}"
    for number, rows in enumerate(zip(expected, actual, strict=True)):
        for (name, type_), wanted, found in zip(fields, *rows, strict=True):
            if not _is_same(wanted, found, type_):
                return f"`{name}` in row {number} is {wanted!r} for DuckDB and {found!r} for the page"
    return ""


def _is_same(expected, actual, type_):
    if type_.kind == "float" and None not in (expected, actual):
        return math.isclose(expected, actual, rel_tol=_FLOAT_TOLERANCE)
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
