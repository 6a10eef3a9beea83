"""A path of a `path` setting that is in an object store. It matches what it would match on the local disk."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path

from dmgen.catalog.source import Source
from dmgen.catalog.sources.discovery import WILDCARD, format_of, is_skipped, matched_length, sort_files
from dmgen.catalog.sources.patterns import PathPattern
from dmgen.catalog.sources.stores.address import parse_url
from dmgen.catalog.sources.stores.objects import double_slash_error
from dmgen.catalog.sources.stores.storage import ObjectStorage
from dmgen.errors import DmError

# Hadoop marks a folder with an empty object of this name.
_FOLDER_MARKER = "_$folder$"


class StorePattern(PathPattern):
    storage: ObjectStorage

    def __init__(self, template: str, url: str, source: Source) -> None:
        if not (parsed := parse_url(url)):
            hint = 'write "s3://bucket/folder/*.parquet"; credentials come from the environment, and not from the URL'
            raise DmError(f"`path` under {source.settings_location} names no bucket of S3, GCS or Azure.", hint=hint)
        store, path = parsed
        base = Path(*takewhile(lambda part: not WILDCARD.search(part), path.parts))
        super().__init__(template, path, base, ObjectStorage(store, path, base, source))
        self._table_id = source.id

    def is_single_file(self) -> bool:
        return not self.glob and self.storage.is_object(self.path)

    def find_files(self, any_name: bool) -> list[Path]:
        if self.is_single_file():
            return [self.path]
        base, glob, files = self.base, self.glob, set()
        for name in self._list_objects():
            parts = name.split("/")
            length = matched_length(parts, glob)
            if length is None or is_skipped(parts, glob) or name.endswith(_FOLDER_MARKER):
                continue
            if length == len(parts) or any_name or format_of(Path(name)):
                if "" in parts:
                    raise double_slash_error(self._table_id)
                files.add(base / name)
        return sort_files(files)

    def real_folder(self, folder: Path) -> Path:
        return folder

    def identify(self, path: Path) -> tuple[object, int]:
        return path, 0

    def display_path(self, path: Path) -> str:
        # A bucket or a folder from a variable may be a secret.
        if "${" in self.template:
            return path.name
        return f"{self.template.partition('://')[0]}://{path.as_posix()}"

    def lacks_bucket(self) -> bool:
        return self.storage.lacks_bucket()

    def forget(self) -> None:
        self.storage.forget()

    def record(self, *, only_if_unchanged: bool) -> None:
        if not only_if_unchanged or self.storage.is_as_recorded():
            self.storage.record()

    def _list_objects(self) -> list[str]:
        """List below the base. A glob such as `*.csv` leaves the subfolders alone, since they may be huge."""
        if len(self.glob) == 1 and self.glob != ("**",):
            listing = self.storage.list_folder(self.base, recursive=False)
            matches = {name: stamp for name, stamp in listing.items() if matched_length([name], self.glob)}
            if all(matches.values()):
                return list(matches)
        return list(self.storage.list_folder(self.base, recursive=True))
