"""Validates the text of `Sql(...)`. It uses DuckDB's parser, so that the check and the engine cannot disagree."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import duckdb

from dmgen.engines.sql.dialect import string_literal
from dmgen.errors import DmError
from dmgen.language import limits
from dmgen.plan.nodes import Expr, Plan, RawSql
from dmgen.plan.types import Type

# What stands in for a table or a value in braces while the text is parsed.
_TABLE, _VALUE = "dmgen_table", "(NULL)"
_RESERVED_NAME = re.compile(r"dmgen_\w+", re.IGNORECASE)
_CLOCK_FUNCTIONS = re.compile(
    r"now|today|ago|(get_)?current_(local)?(date|time|timestamp)|localtime(stamp)?|transaction_timestamp"
)
_NONDETERMINISTIC_FUNCTIONS = re.compile(
    r"random|setseed|(gen_random_)?uuid(v\d)?|reservoir_quantile|(next|curr)val|txid_current"
)
_INTROSPECTION_FUNCTIONS = re.compile(
    r"(pg_|current_|has_|duckdb_|sleep|json_(de)?serialize|json_execute)\w*|getenv|getvariable|stats|write_log"
    r"|get_block_size|format_type|in_search_path"
)
_TOO_DEEP_TO_PARSE = re.compile(r'\{"error":true.*Max expression depth')
_ALLOWED_FROM_ITEMS = ("JOIN", "SUBQUERY", "EMPTY", "EXPRESSION_LIST", "PIVOT", "BASE_TABLE")
_BRACES_HINT = "put a table of the program in braces, as in `from {games}`"


def check_user_sql(parts: Sequence[str | Plan | Expr], connection: duckdb.DuckDBPyConnection) -> None:
    """Raise an error unless the SQL is one deterministic SELECT that reads only the tables in braces."""
    if reserved := _RESERVED_NAME.search(" ".join(part for part in parts if isinstance(part, str))):
        raise DmError(f"`{reserved[0]}` cannot be used in `Sql`: names that start with `dmgen_` are reserved.")
    text, brace_offsets = "", []
    for part in parts:
        brace_offsets += [] if isinstance(part, str) else [len(text.encode())]
        text += part if isinstance(part, str) else f"{_TABLE} " if isinstance(part, Plan) else _VALUE
    [(serialized,)] = connection.sql(f"SELECT json_serialize_sql({string_literal(text)})").fetchall()
    if _depth(serialized) > limits.SQL_DEPTH or _TOO_DEEP_TO_PARSE.match(serialized):
        raise DmError(f"This SQL nests deeper than the limit of {limits.SQL_DEPTH:,} levels.")
    parsed = json.loads(serialized)
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise DmError(f"This SQL cannot be parsed: {clean_message(parsed['error_message'])}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise DmError("`Sql` takes exactly one SELECT.", hint="for PIVOT, list its values with IN, or use `Pivot`")
    if not set(brace_offsets) <= {start for start, _ in duckdb.tokenize(text)}:
        hint = "leave out the quotes: a value in braces is already a value, as in `where name = {name}`"
        raise DmError("This SQL has braces inside quotes, a name or a comment.", hint=hint)
    ambiguous = ambiguous_columns(parts)
    for node, tables in _nodes(parsed["statements"][0], {_fold_case(_TABLE)}):
        _check_from_item(node, tables)
        _check_deterministic(node)
        if node.get("type") == "COLUMN_REF" and (type_ := ambiguous.get(node["column_names"][-1].lower())):
            assert type_.ambiguity
            raise DmError(type_.ambiguity.message)


def ambiguous_columns(parts: Sequence[str | Plan | Expr]) -> dict[str, Type]:
    """Return the text columns that look like dates or numbers. SQL would silently compare them as text."""
    tables = (part for part in parts if isinstance(part, Plan))
    return {name.lower(): type_ for table in tables for name, type_ in table.fields if type_.ambiguity}


def is_recursive(query: RawSql) -> bool:
    return any(isinstance(part, str) and "recursive" in part.lower() for part in query.parts)


def clean_message(message: str) -> str:
    """Shorten DuckDB's error message, and remove the generated SQL and names from it."""
    lines = message.partition("\n\nLINE ")[0].partition("\n\n")[0].splitlines()[:2]
    return _RESERVED_NAME.sub("{…}", re.sub(r"^[\w ]*Error: ", "", " ".join(line.strip() for line in lines)))


def _depth(serialized: str) -> int:
    braces = re.findall(r"[{}]", re.sub(r'"(?:[^"\\]|\\.)*+"', "", serialized))
    return max(accumulate(1 if brace == "{" else -1 for brace in braces))


def _fold_case(name: str) -> bytes:
    """Lowercase only ASCII letters, as DuckDB does for names. `str.lower` would also turn the Kelvin sign into k."""
    return name.encode().lower()


def _nodes(tree: Any, tables: set[bytes]) -> Iterator[tuple[dict[str, Any], set[bytes]]]:
    """Yield each node of a parsed query, with the names of the common table expressions in scope there."""
    if isinstance(tree, list):
        for item in tree:
            yield from _nodes(item, tables)
    if not isinstance(tree, dict):
        return
    for entry in (tree.get("cte_map") or {}).get("map", ()):
        yield from _nodes(entry["value"], tables)
        tables = tables | {_fold_case(entry["key"])}
    yield tree, tables
    for key, child in tree.items():
        if key != "cte_map":
            is_recursive_part = tree.get("type") == "RECURSIVE_CTE_NODE" and key == "right"
            yield from _nodes(child, tables | {_fold_case(tree["cte_name"])} if is_recursive_part else tables)


def _check_from_item(node: dict[str, Any], tables: set[bytes]) -> None:
    kind = node.get("type")
    if isinstance(kind, str) and kind.endswith("_QUERY_NODE"):
        raise DmError("`Sql` takes exactly one SELECT.")
    if "sample" in node and "alias" in node and kind not in _ALLOWED_FROM_ITEMS:
        name = (node.get("function") or {}).get("function_name")
        named = f", and `{name}` is not one" if name else ""
        raise DmError(f"`Sql` reads only the tables in braces{named}.", hint=_BRACES_HINT)
    if kind == "BASE_TABLE":
        name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
        if name != node["table_name"] or _fold_case(name) not in tables:
            raise DmError(f"`Sql` reads only the tables in braces, and `{name}` is not one.", hint=_BRACES_HINT)


def _check_deterministic(node: dict[str, Any]) -> None:
    if node.get("sample"):
        raise DmError("A sample would give different rows in each build.", hint="use `order by` and `limit`")
    bare_word = node["column_names"][-1].lower() if node.get("type") == "COLUMN_REF" else ""
    name = (node.get("function_name") or "").lower()
    age_today = name == "age" and len(node.get("children") or node.get("arguments") or ()) == 1
    if age_today or _CLOCK_FUNCTIONS.fullmatch(bare_word if bare_word.startswith(("current_", "local")) else name):
        raise DmError(f"`{name or bare_word}` would read the machine's clock.", hint="write `{$Now}`")
    if _NONDETERMINISTIC_FUNCTIONS.fullmatch(name):
        raise DmError(f"`{name}` would give a different result in each build.")
    if _INTROSPECTION_FUNCTIONS.fullmatch(name):
        raise DmError(f"`{name}` reads the state of the engine rather than the data, so `Sql` does not allow it.")
