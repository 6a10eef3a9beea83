"""The values whose names start with `$`."""

from __future__ import annotations

from dmgen.errors import DmError, suggest
from dmgen.language import syntax
from dmgen.language.host import Host
from dmgen.language.values import Scalar, Table, Value
from dmgen.plan.nodes import Literal, Rows, Values
from dmgen.plan.types import TEXT, TIME, Field, list_of

SPECIALS = ("$Now", "$User.id", "$User.groups", "$User.tables", "$Dev.tables")


def special(node: syntax.Special, host: Host) -> Value:
    """Every reader is anonymous: there is no ID and no group."""
    match node.name:
        case "$Now":
            return Scalar(Literal(host.now(), TIME))
        case "$User.id":
            return Scalar(Literal(None, TEXT))
        case "$User.groups":
            return Scalar(Literal([], list_of(TEXT)))
        case "$User.tables" | "$Dev.tables":
            rows = Rows((table_id, table_id.partition(".")[0]) for table_id in host.table_ids())
            return Table(Values((Field("id", TEXT), Field("service", TEXT)), rows))
    raise DmError(f"`{node.name}` is not defined.", node.span, suggest(node.name, SPECIALS, "names with `$`"))
