"""Rejects error messages and partial records from a server, because storing them would erase an entity's values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.catalog.paging.signals import is_error_field
from dmgen.errors import DmError
from dmgen.fetchers.fetch.transform import RecordTransform
from dmgen.fetchers.process.records import KEY
from dmgen.formats.request import quote_value
from dmgen.plan.types import matching_names

# Fields with these names often hold data, so they mean an error only if the source did not have them before.
_MESSAGE_FIELD = re.compile(r"(?i)err(or.*)?|message|msg|details?|reason|fault|exception|status")


def reject_error_records(
    table: pa.Table, source_id: str, expected: Sequence[str], keys: Sequence[str], known: Sequence[str], by_key: bool
) -> None:
    """Raise an error for a record that holds an error message, and none of the `expected` columns but its `keys`.

    `known` are the columns that the source had before. An `error` column that is expected is data.
    Among responses `by_key`, a bare error is allowed, because it may mean an unknown key.
    """
    names = table.column_names
    suspects = [each for each in names if is_error_field(each)]
    if known and set(expected) - set(keys):
        suspects += [each for each in names if _MESSAGE_FIELD.fullmatch(each) and not matching_names(each, known)]
    for name in (each for each in suspects if not matching_names(each, expected)):
        key_columns = {found for each in keys for found in matching_names(each, names)}
        data = {found for each in expected or names for found in matching_names(each, names)} - key_columns - {name}
        rows = table.filter(pc.is_valid(table[name])).select([name, *key_columns, *data]).to_pylist()
        failed = [row for row in rows if row[name] and all(row[each] is None for each in data)]
        if by_key and len(failed) < len(table):
            failed = [row for row in failed if any(row[each] is not None for each in key_columns)]
        if failed:
            message = f"{source_id} got the error {quote_value(str(failed[0][name]))} in place of a record."
            raise DmError(message, hint=f"if `{name}` is data, name `:{name}` in `transform`")


def reject_bare_keys(fields: Sequence[Sequence[str]], transform: RecordTransform, key: str) -> None:
    """Raise an error for a response that has an entity's key, but none of the other columns that `transform` reads."""
    keys = transform.inputs_of(key)
    others = [name for name in dict.fromkeys(transform.columns_read()) if name not in keys]
    for present in fields:
        has_key, has_data = (any(matching_names(name, present) for name in names) for names in (keys, others))
        if others and has_key and not has_data:
            message = f"A record from `entity_url` lacks {_quoted_list(others)}, which `transform` names."
            raise transform.source.location.at("entity_url").error(message)


def reject_erasure(
    old: pa.Table, new: pa.Table, fields: Mapping[str | None, Sequence[str]], transform: RecordTransform
) -> None:
    """Raise an error if a stored value would be lost because a response omits its field. A null there is fine."""
    records = {row[KEY]: row for row in new.to_pylist()}
    for stored in old.filter(pc.is_in(old[KEY], new[KEY])).to_pylist():
        key = stored[KEY]
        emptied = (name for name, value in stored.items() if value is not None and records[key].get(name) is None)
        needed = list(dict.fromkeys(each for name in emptied for each in transform.inputs_of(name)))
        if lacking := [name for name in needed if not matching_names(name, fields[key])]:
            names = _quoted_list(lacking)
            message = f"The record of {quote_value(key)} from `entity_url` lacks {names}, which it had before."
            hint = "if the source has really dropped them, run `dmgen fetch --full`"
            raise transform.source.location.at("entity_url").error(message, hint)


def _quoted_list(names: Sequence[str]) -> str:
    return ", ".join(map(quote_value, names))
