"""Dropping the transforms, and with them the published statistics, that no shown column needs."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from dmgen.plan.merging.measures import VegaTransform

_FIELD_NAME = re.compile(r"\w+")


def drop_unused_transforms(
    transforms: Sequence[VegaTransform], shown: Sequence[str]
) -> tuple[list[VegaTransform], set[str]]:
    """The transforms that count, and the names that they read."""
    needed = set(shown)
    kept = []
    for transform in reversed(transforms):
        made = transform.get("as", ())
        wanted = [name in needed for name in ([made] if isinstance(made, str) else made)]
        if transform["type"] in ("aggregate", "joinaggregate"):
            lists = {
                key: [x for x, want in zip(transform[key], wanted, strict=True) if want]
                for key in ("ops", "fields", "as")
            }
            transform = transform | lists
        if any(wanted) or not wanted or transform["type"] == "aggregate":
            needed.update(_FIELD_NAME.findall(json.dumps(transform)))
            kept.append(transform)
    return kept[::-1], needed
