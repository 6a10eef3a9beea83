"""Checking the text of `Sql(...)`, with the engine's own parser so that the two cannot disagree."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

import duckdb

from dmgen.engines.dialect import quoted
from dmgen.errors import DmError
from dmgen.plan.nodes import Expr, Plan

_TABLE, _VALUE = "dmgen_table", "(NULL)"
_OWN_NAME = re.compile(r"dmgen_\w+", re.IGNORECASE)
_CLOCK = re.compile(
    r"now|today|ago|(get_)?current_(local)?(date|time|timestamp)|localtime(stamp)?|transaction_timestamp"
)
_UNREPEATABLE = re.compile(r"random|setseed|(gen_random_)?uuid(v\d)?|reservoir_quantile|(next|curr)val|txid_current")
_ABOUT_THE_ENGINE = re.compile(
    r"(pg_|current_|has_|duckdb_|sleep|json_(de)?serialize|json_execute)\w*|getenv|getvariable|stats|write_log"
    r"|get_block_size|format_type|in_search_path"
)
_SOURCES = ("JOIN", "SUBQUERY", "EMPTY", "EXPRESSION_LIST", "PIVOT", "BASE_TABLE")
_BRACES = "put a table of the program in braces, as in `from {games}`"


def check_user_sql(parts: Sequence[str | Plan | Expr], connection: duckdb.DuckDBPyConnection) -> None:
    if own := _OWN_NAME.search(" ".join(part for part in parts if isinstance(part, str))):
        raise DmError(f"`{own[0]}` cannot be used in `Sql`: names that start with `dmgen_` are dmgen's own.")
    text, starts = "", []
    for part in parts:
        starts += [] if isinstance(part, str) else [len(text.encode())]
        text += part if isinstance(part, str) else f"{_TABLE} " if isinstance(part, Plan) else _VALUE
    [(serialized,)] = connection.sql(f"SELECT json_serialize_sql({quoted(text)})").fetchall()
    parsed = json.loads(serialized)
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise DmError(f"This SQL cannot be read: {in_users_words(parsed['error_message'])}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise DmError("`Sql` takes exactly one SELECT.", hint="for PIVOT, list its values with IN, or use `Pivot`")
    if not set(starts) <= {start for start, _ in duckdb.tokenize(text)}:
        hint = "leave out the quotes: a value in braces is already a value, as in `where name = {name}`"
        raise DmError("Braces stand inside quotes, a name or a comment of this SQL.", hint=hint)
    _check(parsed["statements"][0], {_TABLE})


def in_users_words(message: str) -> str:
    """The engine's message about a user's query, without the query around it."""
    lines = message.partition("\n\nLINE ")[0].partition("\n\n")[0].splitlines()[:2]
    return _OWN_NAME.sub("{…}", re.sub(r"^[\w ]*Error: ", "", " ".join(line.strip() for line in lines)))


def _check(tree: Any, tables: set[str]) -> None:
    if isinstance(tree, list):
        for item in tree:
            _check(item, tables)
    if not isinstance(tree, dict):
        return
    for entry in (tree.get("cte_map") or {}).get("map", ()):
        _check(entry["value"], tables)
        tables = tables | {entry["key"].lower()}
    _check_node(tree, tables)
    for key, child in tree.items():
        if key != "cte_map":
            recurs = tree.get("type") == "RECURSIVE_CTE_NODE" and key == "right"
            _check(child, tables | {tree["cte_name"].lower()} if recurs else tables)


def _check_node(node: dict[str, Any], tables: set[str]) -> None:
    kind = node.get("type")
    if node.get("sample"):
        raise DmError("A sample would give other rows at each build.", hint="use `order by` and `limit`")
    if isinstance(kind, str) and kind.endswith("_QUERY_NODE"):
        raise DmError("`Sql` takes exactly one SELECT.")
    if "sample" in node and "alias" in node and kind not in _SOURCES:
        name = (node.get("function") or {}).get("function_name", "this")
        raise DmError(f"`Sql` reads only the tables in braces, and `{name}` is not one.", hint=_BRACES)
    if kind == "BASE_TABLE":
        name = ".".join(filter(None, (node["catalog_name"], node["schema_name"], node["table_name"])))
        if name != node["table_name"] or name.lower() not in tables:
            raise DmError(f"`Sql` reads only the tables in braces, and `{name}` is not one.", hint=_BRACES)
    bare_word = node.get("column_names", ())[-1] if kind == "COLUMN_REF" else ""
    name = (node.get("function_name") or "").lower()
    if _CLOCK.fullmatch(name) or (
        bare_word.lower().startswith(("current_", "local")) and _CLOCK.fullmatch(bare_word.lower())
    ):
        raise DmError(f"`{name or bare_word}` would read the machine's clock.", hint="write `{$Now}`")
    if _UNREPEATABLE.fullmatch(name):
        raise DmError(f"`{name}` would give another result at each build.")
    if _ABOUT_THE_ENGINE.fullmatch(name):
        raise DmError(f"`{name}` tells of the engine and not of the data, so `Sql` does not allow it.")
