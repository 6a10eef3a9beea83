"""The first pass over a dump, which finds its tables, their columns, and the statements that hold their rows."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache, partial

from dmgen.cache.digests import stat_signature
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.sql_dumps.clauses import (
    TABLE_NAME,
    ColumnDefinition,
    TableAction,
    TableName,
    column_definitions,
    parse_action,
    parse_bracketed_list,
    parse_type,
    unique_keys,
)
from dmgen.formats.sql_dumps.statements import IDENTIFIER, DumpStatement, split_statements, unquote_identifier
from dmgen.threads import OnceCache

_DEFAULT_SCHEMAS = ("public", "main", "dbo", "$user")
_NAME = re.compile(TABLE_NAME)
_USE = re.compile(rf"(?i)USE\s+({IDENTIFIER})")
_SEARCH_PATH = re.compile(rf"(?i)SET\s+search_path\s*(?:=|TO)\s*({IDENTIFIER})")
_CREATE_TYPE = re.compile(rf"(?i)CREATE\s+(?:DOMAIN\s+|(?P<is_text>TYPE)\s+){TABLE_NAME}(?:AS\s+)?")
_PARTITION_OF = re.compile(rf"(?i)PARTITION\s+OF\s+{TABLE_NAME}")
_INHERITS = re.compile(r"(?i)\s*INHERITS\s*")
_ATTACH = re.compile(rf"(?i)(?:ATTACH|(?P<undo>DETACH))\s+PARTITION\s+{TABLE_NAME}")
_INHERIT = re.compile(rf"(?i)(?P<undo>NO\s+)?INHERIT\s+{TABLE_NAME}")
_CHANGES_COLUMNS = re.compile(
    r"(?i)RENAME\b|(?:ADD|DROP)\s++(?!CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|KEY|INDEX|CHECK|FULLTEXT|SPATIAL)"
)
_MAY_CONFLICT = re.compile(r"(?i)REPLACE\b|INSERT\s+(?:\w+\s+)?(?:REPLACE|IGNORE)\b")
_DO_NOTHING = re.compile(r"(?i)\bDO\s+NOTHING\s*\Z")
# Enough of a statement for a message to quote.
_EXCERPT_LENGTH = 200

# A database, a schema and a table.
_Key = tuple[str, str, str]


@dataclass(eq=False)
class TableDefinition:
    """A table as it is at the end of the dump."""

    # Its usual name, and the one with its database, for when another table has the same.
    name: str
    full_name: str
    columns: list[ColumnDefinition] = field(default_factory=list)
    keys: list[list[str]] = field(default_factory=list)
    # Its partitions, and the tables that inherit from it. Their rows are its rows too.
    children: list[TableDefinition] = field(default_factory=list)
    is_partitioned: bool = False
    # For a partition, the table to which the dump adds rows, leaving it to the database to choose their partitions.
    filled_through: TableDefinition | None = None
    # The statements that add its own rows, by their position among the dump's statements.
    row_statements: list[range] = field(default_factory=list)
    # Whether any of them would replace or skip a row that repeats a key.
    may_conflict: bool = False
    # The start of the first statement whose effect on the table only a database could work out.
    needs_database: DumpStatement | None = None

    def with_descendants(self) -> list[TableDefinition]:
        family, seen = [self], {self}
        for member in family:
            family += [child for child in member.children if child not in seen]
            seen.update(member.children)
        return family

    def reject(self, statement: DumpStatement) -> None:
        excerpt = statement._replace(text=statement.text[:_EXCERPT_LENGTH], copy_rows=None)
        self.needs_database = self.needs_database or excerpt


def dump_table_names(source: InputFile, request: ReadRequest) -> list[str]:
    """Return the tables that exist at the end of the dump."""
    return list(dump_tables(source, request))


def dump_tables(source: InputFile, request: ReadRequest) -> dict[str, TableDefinition]:
    """Return the dump's tables by name. All the tables of a dump share one pass."""
    version = (source.path, source.display_path, source.content.fingerprint, stat_signature(source.path.stat()))
    return _cache_for(version).get(request.settings.encoding, partial(_find_tables, source, request))


def dump_families(source: InputFile, request: ReadRequest) -> dict[str, list[str]]:
    """Return the descendants of each table that has any."""
    names = {table: name for name, table in dump_tables(source, request).items()}
    parents = (table for table in names if table.children)
    return {names[table]: [names[each] for each in table.with_descendants()[1:] if each in names] for table in parents}


def may_conflict(statement: DumpStatement) -> bool:
    """Return whether an INSERT replaces or skips the rows that repeat a key."""
    text = statement.text
    return bool(_MAY_CONFLICT.match(text) or (text[-1] != ")" and _DO_NOTHING.search(text[-_EXCERPT_LENGTH:])))


@lru_cache(maxsize=8)
def _cache_for(_version: object) -> OnceCache:
    return OnceCache()


def _find_tables(source: InputFile, request: ReadRequest) -> dict[str, TableDefinition]:
    schema = _DumpSchema()
    for number, statement in enumerate(split_statements(source, request)):
        schema.apply(number, statement)
    tables = [table for table in schema.tables.values() if not table.name.startswith("sqlite_")]
    uses = Counter(table.name for table in tables)
    return {table.name if uses[table.name] == 1 else table.full_name: table for table in tables}


class _DumpSchema:
    """Follows the statements of a dump as they create, link, fill and drop its tables."""

    def __init__(self) -> None:
        self.tables: dict[_Key, TableDefinition] = {}
        # The tables of CREATE TABLE statements, by their lower-case names.
        self._created: dict[str, list[_Key]] = {}
        self._types: dict[str, str] = {}
        self._database = self._search_path = ""

    def apply(self, number: int, statement: DumpStatement) -> None:
        if not (action := parse_action(statement)):
            self._apply_setting(statement.text)
        elif action.verb in ("insert", "copy"):
            self._add_rows(number, statement, action)
        elif action.verb == "create":
            self._create(statement, action)
        elif action.verb == "drop":
            self._drop(self._key(statement, action.name))
        elif table := self._find(statement, action.name):
            if action.verb == "alter":
                self._alter(table, statement, action.end)
            else:
                for member in table.with_descendants():
                    if member.row_statements:
                        member.reject(statement)

    def _apply_setting(self, text: str) -> None:
        if found := _USE.match(text):
            self._database = unquote_identifier(found[1])
        elif found := _SEARCH_PATH.match(text):
            self._search_path = unquote_identifier(found[1])
        elif found := _CREATE_TYPE.match(text):
            base = "text" if found["is_text"] else parse_type(text[found.end() :].lower(), self._types)
            self._types[unquote_identifier(found["table"]).lower()] = base

    def _add_rows(self, number: int, statement: DumpStatement, action: TableAction) -> None:
        table = self._find(statement, action.name) or self._add_table(statement, action.name)
        runs = table.row_statements
        runs.append(range(runs.pop().start if runs and runs[-1].stop == number else number, number + 1))
        table.may_conflict = table.may_conflict or may_conflict(statement)
        if table.is_partitioned:
            for partition in table.with_descendants()[1:]:
                partition.filled_through = table

    def _create(self, statement: DumpStatement, action: TableAction) -> None:
        key, text = self._key(statement, action.name), statement.text
        if (existing := self.tables.get(key)) and existing.row_statements:
            if not re.match(r"(?i)CREATE\s+TABLE\s+IF", text):
                existing.reject(statement)
            return
        table = self._add_table(statement, action.name)
        self._created.setdefault(key[-1].lower(), []).append(key)
        end = parse_bracketed_list(statement, action.end)[1]
        if found := _PARTITION_OF.match(text, action.end):
            names = [found]
        else:
            inherits = _INHERITS.match(text, end)
            listed = parse_bracketed_list(statement, inherits.end())[0] if inherits else []
            names = [*filter(None, map(_NAME.match, listed))]
            if end == action.end or re.compile(r"(?i)\s*(?:AS\s+)?SELECT\b").match(text, end):
                table.reject(statement)
        parents = [parent for name in names if (parent := self._find(statement, _name_in(name)))]
        for parent in parents:
            parent.children.append(table)
        inherited = {column.name: column for parent in parents for column in parent.columns}
        own = column_definitions(statement, action.end, self._types)
        # A column that is declared again keeps the place that it inherits.
        table.columns = [*(inherited | {column.name: column for column in own}).values()] if parents else own
        table.keys = unique_keys(statement, action.end)
        table.is_partitioned = not statement.mysql and bool(re.search(r"(?i)\bPARTITION\s+BY\b", text[end:]))

    def _drop(self, key: _Key) -> None:
        if dropped := self.tables.pop(key, None):
            for table in self.tables.values():
                if dropped in table.children:
                    table.children.remove(dropped)

    def _alter(self, table: TableDefinition, statement: DumpStatement, position: int) -> None:
        if _CHANGES_COLUMNS.match(statement.text, position):
            for member in table.with_descendants():
                member.reject(statement)
        elif found := _ATTACH.match(statement.text, position) or _INHERIT.match(statement.text, position):
            other = self._find(statement, _name_in(found))
            parent, child = (table, other) if found.re is _ATTACH else (other, table)
            if parent and not child:
                # The dump lacks the partition's rows, as it does those of a foreign table.
                parent.reject(statement)
            elif parent and child:
                parent.children = [each for each in parent.children if each is not child]
                parent.children += [] if found["undo"] else [child]

    def _add_table(self, statement: DumpStatement, name: TableName) -> TableDefinition:
        key = self._key(statement, name)
        usual_name = unquote_identifier(name.table)
        if name.schema and key[1]:
            usual_name = f"{unquote_identifier(name.schema)}.{usual_name}"
        self.tables[key] = table = TableDefinition(usual_name, ".".join(filter(None, key)))
        return table

    def _find(self, statement: DumpStatement, name: TableName) -> TableDefinition | None:
        """Return the table with this name, or else one that was created in another case or with no database."""
        database, schema, table = key = self._key(statement, name)
        if key in self.tables:
            return self.tables[key]
        for other in self._created.get(table.lower(), ()):
            is_same_database = other[0] == database or not (other[0] and database)
            is_same_schema = other[1].lower() == schema.lower() or not (other[1] or name.schema)
            if is_same_database and is_same_schema and other in self.tables:
                return self.tables[other]
        return None

    def _key(self, statement: DumpStatement, name: TableName) -> _Key:
        """Return what identifies a table. MySQL keeps a name's case, and the others fold it unless it is quoted."""
        database = self._database or statement.database
        if statement.mysql:
            return unquote_identifier(name.schema) if name.schema else database, "", unquote_identifier(name.table)
        schema = _fold(name.schema) if name.schema else self._search_path
        return database, "" if schema in _DEFAULT_SCHEMAS else schema, _fold(name.table)


def _name_in(found: re.Match[str]) -> TableName:
    return TableName(found["schema"], found["table"])


def _fold(identifier: str) -> str:
    name = unquote_identifier(identifier)
    return name.lower() if name == identifier else name
