"""Declares the tables of a database, a URL or a path in an object store. No secret is written to a file."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.databases.drivers import list_tables, required_extra
from dmgen.catalog.sources.stores.address import SCHEMES, scheme_of
from dmgen.errors import DmError
from dmgen.formats.names import split_extension
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.service import (
    AddedSource,
    TableSection,
    new_service_folder,
    path_setting,
    unused_name,
    write_settings,
)

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_FILE_URL = re.compile(r"(sqlite(?:\+pysqlite)?|duckdb):///([^?]+)")
_HARMLESS_OPTIONS = "host|port|user|dbname|sslmode|charset|unix_socket|schema|warehouse|role|connect_timeout"
# A URL that surely holds no secret, apart from those in variables. Any other goes into a variable as a whole.
_PLAIN_DATABASE_URL = re.compile(
    r"[\w+]+://(?:(?:[\w.-]{0,24}|\$\{\w+\})(?::\$\{\w+\})?@)?(?:[\w.-]*|\$\{\w+\})(?::\d{1,5})?(?:/[\w./${}-]*)?"
    rf"(?:[?&](?:(?:{_HARMLESS_OPTIONS})=[\w./%-]*|\w+=\$\{{\w+\}}))*"
)
_PLAIN_WEB_URL = re.compile(r"https?://[^@?#]*(?:[?&]\w+=\$\{\w+\})*")
# The path of a URL whose parts are beyond doubt. In any other, what looks like a path may be a piece of a password.
_PATH = re.compile(r"[\w+]+://(?:[^/?#@]*@)?[\w.-]*(?::\d{1,5})?/([^?#@;]*)(?:\?[^@]*)?")
# What a store's client reads from the environment. The workflow passes on those that are set here.
_STORE_VARIABLES = {
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT_URL"),
    "az": ("AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT_KEY"),
}
# Tables that tools keep for themselves.
_BOOKKEEPING = re.compile(r"^_|migrations?$|^alembic_version$|^flyway_|^databasechangelog|^spatial_ref_sys$")


def add_url(root: Path, given: str, files: NewFiles) -> AddedSource:
    """Add a service for a URL, which may name environment variables as settings do."""
    url = expand_variables(given, "--from")
    scheme = scheme_of(url)
    name = _name_in(url) or ("database" if scheme not in ("http", "https", *SCHEMES) else "data")
    service = new_service_folder(root, name)
    added = AddedSource(name, [], is_in_store=scheme in SCHEMES)
    tables: dict[str, TableSection]
    if scheme in SCHEMES:
        is_plain = not re.search(r"://[^/]*:[^/]*@|\?.*=", given)
        tables = {name: {"path": given if is_plain else _as_variable(given, url, service, added)}}
    elif scheme in ("http", "https"):
        tables = {name: {"url": given if _PLAIN_WEB_URL.fullmatch(given) else _as_variable(given, url, service, added)}}
    else:
        if found := _FILE_URL.fullmatch(given):
            setting = url = f"{found[1]}:///{path_setting(_existing_file(found[2]), service)}"
        else:
            setting = given if _PLAIN_DATABASE_URL.fullmatch(given) else _as_variable(given, url, service, added)
        files.make_folder(service)
        tables = {each: {"database": setting, "table": table} for each, table in _table_names(url, service).items()}
        added.extras = set(filter(None, [required_extra(url)]))
    write_settings(service, tables, files)
    added.table_ids = [f"{service.name}.{each}" for each in tables]
    added.variables = list(dict.fromkeys(_VARIABLE.findall(str(next(iter(tables.values()))))))
    added.variables += [name for name in _STORE_VARIABLES.get(SCHEMES.get(scheme, ""), ()) if name in os.environ]
    return added


def _name_in(url: str) -> str | None:
    """Return the name of the database, the file or the folder that a URL leads to."""
    found = _PATH.fullmatch(url)
    parts = [part for part in unquote(found[1]).split("/") if part and "*" not in part] if found else []
    return split_extension(parts[-1])[0].replace(".", "_").lstrip("_") if parts else None


def _existing_file(text: str) -> Path:
    """Return the file in a URL. As in settings, a path after three slashes may be relative or absolute."""
    if path := next((each for each in (Path(text), Path("/", text)) if each.is_file()), None):
        return path
    raise DmError(f"There is no file {text}.")


def _as_variable(given: str, url: str, service: Path, added: AddedSource) -> str:
    """Return a reference to the environment variable that is to hold the URL. One that does already is used."""
    if _VARIABLE.fullmatch(given):
        return given
    name = next((name for name in sorted(os.environ) if os.environ[name] == url and re.fullmatch(r"\w+", name)), None)
    if not name:
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", service.name).upper()
        wanted = f"{stem if stem.isascii() and stem.isidentifier() else 'SOURCE'}_URL"
        name = unused_name(wanted, {each.casefold() for each in os.environ})
        added.secrets[name] = url
    return f"${{{name}}}"


def _table_names(url: str, service: Path) -> dict[str, str]:
    """Return the database's tables and views, by their names in the project."""
    tables = [each for each in list_tables(url, service) if not _BOOKKEEPING.search(each.rpartition(".")[2])]
    if not tables:
        raise DmError("The database has no tables or views that this user may read.")
    names: dict[str, str] = {}
    for table in tables:
        names[unused_name(re.sub(r'["`]', "", table), {each.casefold() for each in names})] = table
    return names
