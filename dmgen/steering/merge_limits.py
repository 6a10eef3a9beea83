"""What the partial rows of a view must keep to, for the page to merge them quickly and exactly."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from dmgen.errors import DmError
from dmgen.plan.display import as_json
from dmgen.plan.merging.split import SplitPlan
from dmgen.plan.nodes import Parameter
from dmgen.plan.types import Record
from dmgen.steering.answer import ViewResult
from dmgen.steering.strategy import fewer_states_hint

MAX_FETCHED_BYTES = 1_000_000
_MAX_EXACT_SUM = 10**15
_SIZE_SAMPLE_ROWS = 1_000


def merge_limit_error(partials: ViewResult, split: SplitPlan, widest: Parameter) -> DmError | None:
    for rows in filter(None, partials.slices.values()):
        if (size := json_size(rows)) > MAX_FETCHED_BYTES:
            message = (
                f"To follow `{widest.name}`, a reader would fetch {len(rows):,} partial rows of this, "
                f"{size / 1e6:.1f} MB, more than the limit of {MAX_FETCHED_BYTES / 1e6:g} MB."
            )
            return DmError(message, hint=f"group it by fewer or coarser keys; or {fewer_states_hint(widest)}")
        # A statistic that no shown column needs is not published, and bounds nothing.
        totals: defaultdict[str, float] = defaultdict(float)
        for (name, type_), values in zip(partials.fields, zip(*rows, strict=True), strict=True):
            totals[name] = sum(abs(float(value)) for value in values if value) if type_.is_number else 0
        if any(math.isinf(total) for total in totals.values()):
            message = f"To follow `{widest.name}`, the page would merge an infinite value, which it cannot be sent."
            return DmError(message, hint=f"filter such rows out; or {fewer_states_hint(widest)}")
        if any(bound(totals) >= _MAX_EXACT_SUM for bound in split.bounds):
            message = f"To follow `{widest.name}`, the page would need sums of over 15 digits, which it would round."
            return DmError(message, hint=f"divide the values first, which gives floats; or {fewer_states_hint(widest)}")
    return None


def json_size(rows: Sequence[Record]) -> int:
    """The bytes that rows take in a page's data, from an even sample of them."""
    sample = rows[:: 1 + len(rows) // _SIZE_SAMPLE_ROWS]
    return sum(len(as_json(list(row))) - len(row) + 2 for row in sample) * len(rows) // max(1, len(sample))
