"""Opens Arrow's file system for a store, with the credentials in the environment."""

from __future__ import annotations

from datetime import timedelta
from functools import partial
from urllib.parse import urlsplit

from pyarrow import fs

from dmgen.catalog.sources.stores.address import Store, azure_connection, first_variable
from dmgen.errors import DmError
from dmgen.threads import OnceCache

_S3_ATTEMPTS = 3
_AZURE_KEY = ("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCESS_KEY")
_AZURE_TOKEN = ("AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY")
_OTHER_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET")

# Arrow creates an S3 client only while no other has a request under way, so tables share theirs.
_s3_clients = OnceCache()

CREDENTIALS_HINTS = {
    "s3": "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "gs": "check GOOGLE_APPLICATION_CREDENTIALS",
    "az": "check AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN",
}


def open_filesystem(store: Store, bucket: str, timeout: float) -> fs.FileSystem:
    """Return a client that gives up on a silent server after about `timeout` seconds, where Arrow allows that."""
    if store.kind == "s3":
        return _open_s3(store, bucket, timeout)
    return _open_gcs(store, timeout) if store.kind == "gs" else _open_azure(store)


def credentials() -> list[str]:
    """Return the secrets in the environment, which a server may quote in its errors."""
    values = map(first_variable, (*_OTHER_SECRETS, *_AZURE_KEY, *_AZURE_TOKEN))
    return list(filter(None, (*values, *map(azure_connection().get, ("accountkey", "sharedaccesssignature")))))


def _open_s3(store: Store, bucket: str, timeout: float) -> fs.FileSystem:
    region = first_variable("AWS_REGION", "AWS_DEFAULT_REGION") or ("us-east-1" if store.endpoint else "")
    region = region or _s3_clients.get(bucket, partial(fs.resolve_s3_region, bucket))
    create = partial(
        fs.S3FileSystem,
        region=region,
        endpoint_override=store.endpoint.rstrip("/") or None,
        connect_timeout=max(1, timeout / _S3_ATTEMPTS),
        request_timeout=max(1, timeout / _S3_ATTEMPTS),
        retry_strategy=fs.AwsStandardS3RetryStrategy(_S3_ATTEMPTS),
    )
    return _s3_clients.get((store, region, timeout, *credentials()), create)


def _open_gcs(store: Store, timeout: float) -> fs.FileSystem:
    # Without this limit, the client would retry for 15 minutes.
    retry_limit = timedelta(seconds=timeout / 2)
    if not store.endpoint:
        return fs.GcsFileSystem(retry_time_limit=retry_limit)
    # As in Google's own clients, an emulator gets no credentials.
    url = urlsplit(store.endpoint if "://" in store.endpoint else f"http://{store.endpoint}")
    return fs.GcsFileSystem(
        anonymous=True, scheme=url.scheme, endpoint_override=url.netloc, retry_time_limit=retry_limit
    )


def _open_azure(store: Store) -> fs.FileSystem:
    if not (account := store.azure_account):
        hint = "set AZURE_STORAGE_ACCOUNT_NAME or AZURE_STORAGE_CONNECTION_STRING"
        raise DmError("An Azure path needs the name of its storage account.", hint=hint)
    connection, url = azure_connection(account), urlsplit(store.endpoint)
    key = first_variable(*_AZURE_KEY) or connection.get("accountkey")
    token = first_variable(*_AZURE_TOKEN) or connection.get("sharedaccesssignature")
    # Arrow puts the account before an authority that starts with a dot, and into the path otherwise.
    authority = url.netloc.removeprefix(account) if url.netloc.startswith(f"{account}.") else url.netloc
    return fs.AzureFileSystem(
        account,
        account_key=key,
        sas_token=f"?{token.removeprefix('?')}" if token and not key else None,
        blob_storage_authority=authority,
        dfs_storage_authority=authority.replace(".blob.", ".dfs."),
        blob_storage_scheme=url.scheme,
        dfs_storage_scheme=url.scheme,
    )
