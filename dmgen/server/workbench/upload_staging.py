"""Holds an uploaded file in a staging folder until its owner has checked the preview and saves it."""

from __future__ import annotations

import gzip
import re
import secrets
import sqlite3
import time
import zipfile
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

import anyio
from starlette.exceptions import HTTPException

from dmgen.formats.names import EXTENSIONS, split_extension
from dmgen.state.uploads import uploads_folder

UPLOAD_EXTENSIONS = [extension for extension, format_ in EXTENSIONS.items() if format_ != "duckdb"]
_EXPIRY_SECONDS = 3600
_MAX_FILES_PER_USER = 5
# A compressed file may expand to this many times the upload size limit.
_MAX_EXPANSION = 5
_KEY = re.compile(r"[0-9a-f]{32}\.[a-z0-9]+(\.gz)?")


def staged_path(root: Path, user: str, key: str) -> Path:
    """Return the staged file that a key names. Only this user's files can be found."""
    if not _KEY.fullmatch(key) or not (path := _staging_folder(root, user) / key).is_file():
        raise HTTPException(404, "That upload is no longer here. Choose the file again.")
    return path


async def stage_upload(
    root: Path, user: str, original: str, chunks: AsyncIterator[bytes], size: int, limit: int
) -> Path:
    """Write an upload under a random name with its original extension. `size` is the request's Content-Length."""
    stem, kind = split_extension(original)
    if kind == "duckdb":
        raise HTTPException(415, "A DuckDB file can hold SQL that the server would run. Export its table as Parquet.")
    if kind is None:
        known = ", .".join(UPLOAD_EXTENSIONS)
        raise HTTPException(415, f"An upload is a data file: .{known}. The text ones may be gzipped.")
    too_large = f"An upload has at most {_format_size(limit)}: `upload_size` under [server] sets that."
    if size > limit:
        raise HTTPException(413, too_large)
    folder = _staging_folder(root, user)
    _remove_old_files(folder)
    path = folder / f"{secrets.token_hex(16)}{original[len(stem) :].lower()}"
    try:
        async with await anyio.open_file(path, "xb") as file:
            async for chunk in chunks:
                if await file.tell() + len(chunk) > limit:
                    raise HTTPException(413, too_large)
                await file.write(chunk)
        await anyio.to_thread.run_sync(_check_uncompressed_size, path, limit * _MAX_EXPANSION)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path


def plain_sqlite_tables(path: Path) -> set[str]:
    """Return a SQLite file's ordinary tables. Views and virtual tables would run the uploader's SQL on the server."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        listed = database.execute("select name from pragma_table_list where schema = 'main' and type = 'table'")
        return {name for (name,) in listed}


def _staging_folder(root: Path, user: str) -> Path:
    folder = uploads_folder(root) / "staged" / user.encode().hex()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _remove_old_files(folder: Path) -> None:
    """Delete every user's expired files, and enough of this folder's oldest to fit one more."""
    with suppress(FileNotFoundError):
        ages = {path: time.time() - path.stat().st_mtime for path in folder.parent.glob("*/*")}
        newest_first = sorted((path for path in ages if path.parent == folder), key=ages.__getitem__)
        expired = [path for path, age in ages.items() if age > _EXPIRY_SECONDS]
        for path in {*expired, *newest_first[_MAX_FILES_PER_USER - 1 :]}:
            path.unlink()


def _check_uncompressed_size(path: Path, limit: int) -> None:
    """Raise if the file expands past the limit. Its declared size may be false, so the bytes are counted."""
    remaining = limit
    # A damaged file passes here, and its format's reader reports the error.
    with suppress(OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile):
        for stream in _decompressed_streams(path):
            while remaining >= 0 and (chunk := stream.read(1 << 20)):
                remaining -= len(chunk)
    if remaining < 0:
        raise HTTPException(413, f"This file unpacks to over {_format_size(limit)}, which is the limit.")


def _decompressed_streams(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                with archive.open(entry) as stream:
                    yield stream
    with gzip.open(path) as unzipped:
        yield unzipped


def _format_size(size: int) -> str:
    return f"{size / 10**6:,.10g} MB" if size >= 10**5 else f"{size:,} bytes"
