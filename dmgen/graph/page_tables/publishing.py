"""Gets the stored tables of a page through the cache."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dmgen.cache.digests import digest
from dmgen.errors import error_location
from dmgen.graph.page_tables.layout import TableFiles, TableLayout
from dmgen.graph.parameters import ParameterDomains
from dmgen.graph.queries import QueryRunner, scans
from dmgen.plan.nodes import OptionOf, Parameter, Plan
from dmgen.plan.passes.lifting.domain import Domains, StateNumbers, in_dependency_order
from dmgen.plan.passes.lifting.lift import lift
from dmgen.plan.tree import walk


class StoredTable(NamedTuple):
    layout: TableLayout
    parameters: tuple[Parameter, ...]
    files: Mapping[StateNumbers, TableFiles]


def build_stored_tables(
    layouts: Sequence[TableLayout], runner: QueryRunner, parameters: ParameterDomains
) -> list[StoredTable]:
    """Return the files of each table. One step makes all those that have matched columns, since they share codes."""
    matched = [layout for layout in layouts if any(column.domain for column in layout.columns)]
    built: dict[TableLayout, StoredTable] = {}
    for group in filter(None, [matched, *([layout] for layout in layouts if layout not in matched)]):
        with error_location(group[0].uses[0].span):
            built |= {table.layout: table for table in _build_group(group, runner, parameters)}
    return [built[layout] for layout in layouts]


def lookup_domains(plan: Plan, parameters: ParameterDomains) -> Domains:
    """Return the domains of a static plan's parameters, and of the live inputs whose options it looks up."""
    looked_up = (node.parameter for node in walk(plan) if isinstance(node, OptionOf))
    return {each: parameters.domain(each) for each in (*plan.parameters, *looked_up)}


def lift_static(plan: Plan, parameters: ParameterDomains) -> Plan:
    return lift(plan, lookup_domains(plan, parameters))


def _build_group(
    layouts: Sequence[TableLayout], runner: QueryRunner, parameters: ParameterDomains
) -> list[StoredTable]:
    plans = [layout.plan() for layout in layouts]
    keys = [in_dependency_order(plan.parameters) for plan in plans]
    lifted = [lift_static(plan, parameters) for plan in plans]
    states = [
        sorted(frozenset().union(*(use.states_of(key) for use in layout.uses)))
        for layout, key in zip(layouts, keys, strict=True)
    ]

    def compute() -> bytes:
        # NumPy and Arrow's compute functions are slow to load, and most sites have no stored table.
        from dmgen.graph.page_tables.build import TableQuery, encode_tables  # noqa: PLC0415

        return json.dumps(encode_tables(list(map(TableQuery, layouts, lifted, states)), runner)).encode()

    forms = [([(each.form, each.domain) for each in layout.columns], layout.range_columns()) for layout in layouts]
    by_plan = list(map(runner.dependencies, lifted))
    dependencies = {name: value for each in by_plan for name, value in each.items()}
    dependencies["its query"] = digest([each["its query"] for each in by_plan], repr(forms), states)
    with runner.steps.record("query", f"{layouts[0].uses[0].span} (stored table)") as step:
        step.needs = list(dict.fromkeys(f"load {scan.table}" for plan in lifted for scan in scans(plan)))
        runner.plans[step.title] = lifted[0]
        encoded = [
            [TableFiles(*part) for part in table]
            for table in json.loads(runner.steps.cached(step, dependencies, compute))
        ]
        step.rows = sum(part.rows for table in encoded for part in table)
    files = (dict(zip(each, parts, strict=True)) for each, parts in zip(states, encoded, strict=True))
    return list(map(StoredTable, layouts, keys, files))
