"""The values whose names start with `$`."""

from __future__ import annotations

from dmgen.errors import DmError, suggest
from dmgen.language import syntax
from dmgen.language.host import Host
from dmgen.language.values import Scalar, Table, Value
from dmgen.plan.nodes import InlineRows, Literal, Values
from dmgen.plan.types import TEXT, TIME, Field, list_of

SPECIAL_NAMES = ("$Now", "$User.id", "$User.groups", "$User.tables", "$Dev.tables")
_TABLE_LIST_FIELDS = (
    Field("id", TEXT),
    Field("service", TEXT),
    Field("description", TEXT),
    Field("columns", list_of(TEXT)),
)


def _special_value(node: syntax.SpecialExpr, host: Host) -> Value:
    match node.name:
        case "$Now":
            return Scalar(Literal(host.now(), TIME))
        case "$User.id":
            return Scalar(Literal(host.user()[0], TEXT))
        case "$User.groups":
            return Scalar(Literal(list(host.user()[1]), list_of(TEXT)))
        case "$User.tables" | "$Dev.tables":
            return Table(
                Values(_TABLE_LIST_FIELDS, InlineRows(host.listed_tables(of_owner=node.name == "$Dev.tables")))
            )
    raise DmError(f"`{node.name}` is not defined.", node.span, suggest(node.name, SPECIAL_NAMES, "names with `$`"))
