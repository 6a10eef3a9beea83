"""The comparisons of a `Value`: the tables that each needs, and how it is shown."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.language.evaluation.argument import Argument
from dmgen.library.visuals.compared_spans import SpanPair, compared_span, one_for_each, written_span
from dmgen.library.visuals.coverage import Coverage, coverage_of
from dmgen.library.visuals.options import flag
from dmgen.plan import exprs, steps
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.types import FLOAT, common_type

MAX_COMPARISONS = 4


class Comparison(NamedTuple):
    """One comparison of a Value."""

    # The role of the table that has the earlier value, the difference and the ratio.
    role: str
    # "percent", "difference" or "points".
    change: str
    down_is_good: bool
    versus: str | None
    # Whether the author named only the span, so that the label names it too.
    names_span: bool
    # The span of the earlier value and the extent of its data, if they are known.
    pair: SpanPair | None
    coverage: Coverage | None


def comparisons(
    now: Expr,
    compare: Argument,
    versus: Argument | None,
    change: Argument | None,
    down_is_good: Argument | None,
    is_percentage: bool,
) -> tuple[dict[str, Plan], list[Comparison]]:
    """Return the tables by role, and a comparison for each item of `compare`."""
    items = compare.items()
    if len(items) > MAX_COMPARISONS:
        raise compare.error(f"A `Value` can show {MAX_COMPARISONS} comparisons, and this has {len(items)}.")
    settings = (one_for_each(each, len(items)) for each in (versus, change, down_is_good))
    tables: dict[str, Plan] = {}
    found = []
    for item, label, kind, is_good in zip(items, *settings, strict=True):
        pair: SpanPair | None
        if named := compared_span(item):
            earlier, pair, tests = named.apply_to(now), named.pair, named.tested_dates(now)
        else:
            earlier = item.single("number")
            pair, tests = written_span(now, earlier) or (None, [])
        shown_as = (
            kind.choice(("percent", "difference", "points")) if kind else "points" if is_percentage else "percent"
        )
        tables[role := f"compare {len(tables)}"] = _change(now, earlier, as_ratio=shown_as == "percent")
        words = label.constant("text") if label else None
        coverage = coverage_of(pair, tests) if pair and tests else None
        found.append(Comparison(role, shown_as, flag(is_good), words, bool(named), pair, coverage))
    return tables, found


def _change(now: Expr, earlier: Expr, *, as_ratio: bool) -> Plan:
    """Return the earlier value, the difference and the ratio. The ratio is null from zero, or unless `as_ratio`."""
    type_ = common_type(now.type, earlier.type) or FLOAT
    both = steps.one_row({"now": exprs.cast(now, type_), "earlier": exprs.cast(earlier, type_)})
    difference = Apply("subtract", (both.refs["now"], both.refs["earlier"]), type_)
    base = exprs.cast(both.refs["earlier"], FLOAT)
    size = Apply("greatest", (base, Apply("negate", (base,), FLOAT)), FLOAT)
    ratio = Apply("divide", (exprs.cast(difference, FLOAT), size), FLOAT) if as_ratio else Literal(None, FLOAT)
    return steps.select(both, {"earlier": both.refs["earlier"], "difference": difference, "ratio": ratio})
