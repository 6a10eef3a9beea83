"""Parses the URL of an object, and finds its store's endpoint in the environment."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

# Each scheme with the kind of store that it stands for.
SCHEMES = {
    **dict.fromkeys(["s3", "s3a", "s3n"], "s3"),
    **dict.fromkeys(["gs", "gcs"], "gs"),
    **dict.fromkeys(["az", "azure", "abfs", "abfss", "wasb", "wasbs"], "az"),
}
_URL = re.compile(r"(\w+)://([^/]*)/*(.*)", re.DOTALL)
_AZURE_AUTHORITY = re.compile(r"([\w$-]+)@(\w+)\.(?:dfs|blob)\.([\w.]+)")
_BUCKET = re.compile(r"[\w$-][\w.-]*")


class Store(NamedTuple):
    """The server that holds some buckets. It has no secret."""

    kind: str
    # A URL, or empty for the provider's own.
    endpoint: str
    azure_account: str = ""


def scheme_of(url: str) -> str:
    return url.partition("://")[0].lower() if "://" in url else ""


def parse_url(url: str) -> tuple[Store, Path] | None:
    """Return the store and the path in it, which starts with the bucket. Return None if the URL is not a store's."""
    if not (found := _URL.fullmatch(url)) or not (kind := SCHEMES.get(found[1].lower())):
        return None
    bucket, key = found[2], found[3]
    if kind == "az":
        connection = azure_connection()
        account = first_variable("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")
        account, suffix = account or connection.get("accountname", ""), connection.get("endpointsuffix")
        if qualified := _AZURE_AUTHORITY.fullmatch(bucket):
            bucket, account, suffix = qualified.groups()
        endpoint = first_variable("AZURE_STORAGE_ENDPOINT")
        endpoint = endpoint or azure_connection(account).get("blobendpoint", "")
        store = Store(kind, endpoint or f"https://{account}.blob.{suffix or 'core.windows.net'}", account)
    elif kind == "gs":
        store = Store(kind, first_variable("STORAGE_EMULATOR_HOST"))
    else:
        store = Store(kind, first_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"))
    return (store, Path(bucket, key)) if _BUCKET.fullmatch(bucket) else None


def first_variable(*names: str) -> str:
    """Return the value of the first of these environment variables that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def azure_connection(account: str = "") -> dict[str, str]:
    """Return the fields of Azure's connection string by their names in lower case, unless it is another account's."""
    fields = (field.partition("=") for field in first_variable("AZURE_STORAGE_CONNECTION_STRING").split(";"))
    connection = {name.strip().lower(): value for name, _, value in fields}
    return connection if not account or connection.get("accountname", account) == account else {}
