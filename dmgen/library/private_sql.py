"""`Sql` over tables with private columns. What a query does cannot be followed, so it never gets their values."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.language.host import Host
from dmgen.plan import steps
from dmgen.plan.exprs import is_null, predicate
from dmgen.plan.nodes import Expr, Plan, RawSql, Window
from dmgen.plan.privacy import PrivateValue
from dmgen.plan.types import INT

_TEXTS_AND_COMMENTS = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)


def _guarded_sql(parts: Sequence[str | Plan | Expr], host: Host) -> Plan:
    """A private column is replaced by numbers that count alike. Its other uses are refused, as they would mislead."""
    text = _TEXTS_AND_COMMENTS.sub(" ", " ".join(part for part in parts if isinstance(part, str)))
    secrets = {part: host.flow(part).private_columns for part in parts if isinstance(part, Plan)}
    private = [each for found in secrets.values() for each in found.items()]
    for name, secret in private:
        _require_only_counted(name, secret, text)
        if sum(name in found for found in secrets.values()) > 1 and re.search(_word(name), text, re.IGNORECASE):
            raise secret.error("count it across tables", "`Union` or `Join` them first, or `Drop` it from all but one")
    given = tuple(_with_surrogates(part, list(secrets[part])) if isinstance(part, Plan) else part for part in parts)
    query = RawSql(given, host.sql_fields(given))
    for name, secret in private:
        if name in query.refs and not re.search(_alias(name), text, re.IGNORECASE):
            raise secret.error("show it", "name the columns in place of `*`, or `Drop` it first")
    return query


def _require_only_counted(name: str, secret: PrivateValue, text: str) -> None:
    if not secret.is_unmodified:
        raise secret.error(f"hand `{name}`, which is derived from it, to SQL", f"`Drop` `{name}` first")
    counted = rf'\bcount\s*\(\s*(distinct\s+)?("?\w+"?\.)?{_word(name)}\s*\)'
    excluded = r"\bexclude\s*(\([^()]*\)|\S+)"
    # Where it is an alias too, `order by` means the alias.
    ordered = r"|\border\s+by\b[^()]*$" if re.search(_alias(name), text, re.IGNORECASE) else ""
    rest = re.sub(f"{counted}|{excluded}|{_alias(name)}{ordered}", " ", text, flags=re.IGNORECASE)
    if re.search(_word(name), rest, re.IGNORECASE):
        raise secret.error("use it otherwise", f"in SQL, write `count({name})` or `count(distinct {name})`")


def _word(name: str) -> str:
    return rf'"?(?<!\w){re.escape(name)}(?!\w)"?'


def _alias(name: str) -> str:
    return rf"\bas\s+{_word(name)}"


def _with_surrogates(table: Plan, names: Sequence[str]) -> Plan:
    """Each value becomes the number of the first row that has it."""
    place = Window("row_number", (), INT)
    refs = [table.refs[name] for name in names]
    firsts = {ref.name: Window("min", (place,), INT, (ref,), where=predicate("not", is_null(ref))) for ref in refs}
    return steps.derive(table, firsts)
