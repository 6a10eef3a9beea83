"""Follows a table's foreign keys, so that its page can show a product's name or a customer's country."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.column_roles import examples
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.tidy import Step, TidyTable, is_text, is_whole
from dmgen.project.scaffold.dashboard.wording import name_words

_MAX_COLUMNS = 3


def add_lookups(tables: Sequence[TidyTable], queries: Queries) -> None:
    """Add a `Lookup` for each column such as `product_id`, where there is a table such as `products`."""
    # A lookup takes only the other table's own columns, so all are found before any is added.
    found = [
        (table, column, noun, other, key, _label_columns(other, noun))
        for table in tables
        for column in table.sample.column_names
        if (noun := re.sub(r" (?:id|key)$", "", name_words(column))) != name_words(column)
        for other in tables
        if other is not table and (key := _key_of(other, noun, queries)) and _same_kind(table, column, other, key)
    ]
    for table, column, noun, other, key, labels in found:
        for label in labels:
            is_name = name_words(label).removeprefix(f"{noun} ") in ("name", "title")
            wanted = (noun if is_name else name_words(label)).replace(" ", "_")
            if any(name_words(each).endswith(name_words(wanted)) for each in table.columns):
                continue
            name, reference = table.unused_name(wanted), column_reference(column)
            selected = f"{_renamed(column, key)}, {_renamed(name, label)}"
            source = f"Lookup(Table({text_literal(other.table.id)}) |> Select({selected}), on = {reference})"
            table.steps.append(Step(source, (name,)))
            table.columns.append(name)
    for table in tables:
        if any(each[0] is table for each in found):
            table.take_sample(queries)


def _renamed(name: str, column: str) -> str:
    return column_reference(column) if name == column else f"{column_reference(name)[1:]} = {column_reference(column)}"


def _key_of(table: TidyTable, noun: str, queries: Queries) -> str | None:
    """Return the unique key of a table, if the table is named after this noun."""
    name = name_words(table.table.id.rpartition(".")[2]).removeprefix("dim ")
    if table.value_column or name not in (noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies"):
        return None
    keys = (each for each in _own_columns(table) if name_words(each) in ("id", f"{noun} id", f"{noun} key"))
    key = next(keys, None)
    return (
        key if key and queries.count(table.definition(), f" |> Unique({column_reference(key)})") == table.rows else None
    )


def _same_kind(table: TidyTable, column: str, other: TidyTable, key: str) -> bool:
    return any(test(table.sample[column].type) and test(other.sample[key].type) for test in (is_whole, is_text))


def _own_columns(table: TidyTable) -> list[str]:
    return [name for name in table.sample.column_names if name in table.table.schema.names]


def _label_columns(table: TidyTable, noun: str) -> list[str]:
    """Return the columns that say what a row is, or which group it is in. A person's name is never among them."""
    labels = []
    # A group of an invoice's lines by its city could be all one customer's.
    is_personal = noun not in vocabulary.PERSON and any(
        name in vocabulary.PERSON and vocabulary.is_key(name) for name in table.columns
    )
    for name in _own_columns(table):
        words = name_words(name).removeprefix(f"{noun} ")
        if not is_text(table.sample[name].type) or not (texts := examples(table, name)) or vocabulary.is_key(name):
            continue
        if words in ("name", "title"):
            is_label = noun not in vocabulary.PERSON and not people.holds_people(noun, texts)
        else:
            is_label = (
                not is_personal
                and people.holds_groups(name, texts)
                and 2 * len(table.sample[name].unique()) <= len(table.sample)
            )
        labels += [name] if is_label else []
    return labels[:_MAX_COLUMNS]
