"""The source of a table whose `path` is in an object store. It reads copies of the objects, as local files."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.source import SourceRows
from dmgen.catalog.sources.discovery import WILDCARD, format_of, is_skipped, matched_length, sort_files
from dmgen.catalog.sources.files import FileSource
from dmgen.catalog.sources.patterns import LocalPattern, PathPattern
from dmgen.catalog.sources.stores.address import parse_url
from dmgen.catalog.sources.stores.storage import ObjectStorage
from dmgen.errors import DmError
from dmgen.formats.request import InputFile

# Hadoop marks a folder with an empty object of this name.
_FOLDER_MARKER = "_$folder$"


@dataclass
class StorePattern(PathPattern):
    objects: ObjectStorage

    @property
    def storage(self) -> ObjectStorage:
        return self.objects

    @property
    def base(self) -> Path:
        return _base_of(self.path)

    def is_single_file(self) -> bool:
        return not self.glob and self.objects.is_object(self.path)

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
                files.add(base / name)
        return sort_files(files)

    def real_folder(self, folder: Path) -> Path:
        return folder

    def identify(self, path: Path) -> tuple[object, int]:
        return path, 0

    def display_path(self, path: Path) -> str:
        # A bucket or a folder from a variable may be a secret.
        if "${" in self.public_template:
            return path.name
        return f"{self.public_template.partition('://')[0]}://{path.as_posix()}"

    def _list_objects(self) -> list[str]:
        """List below the base. A glob such as `*.csv` leaves the subfolders alone, since they may be huge."""
        if len(self.glob) == 1 and self.glob != ("**",):
            listing = self.objects.list_folder(self.base, recursive=False)
            matches = {name: stamp for name, stamp in listing.items() if matched_length([name], self.glob)}
            if all(matches.values()):
                return list(matches)
        return list(self.objects.list_folder(self.base, recursive=True))


@dataclass
class StoreSource(FileSource):
    """A table in S3, Google Cloud Storage or Azure, whose objects are listed again for each build."""

    _located: list[PathPattern] = field(default_factory=list, init=False)

    is_polled = True

    def origin(self) -> str:
        # The last part of s3://key:secret@bucket is no name to publish.
        return ", ".join(name.rpartition("@")[2] for name in super().origin().split(", "))

    def find_inputs(self) -> list[InputFile]:
        inputs = super().find_inputs()
        # A lake table's data files come later. Until they have, --offline must find the version before.
        if not any(each.snapshot for each in inputs) or all(each.is_as_recorded() for each in self._storages()):
            self._record()
        return inputs

    def rows(self) -> SourceRows:
        rows = super().rows()
        self._record()
        return rows

    def _path_patterns(self) -> list[PathPattern]:
        self._located = self._located or [self._locate(template, local) for template, local in self._patterns()]
        return self._located

    def _forget_listings(self) -> None:
        for storage in self._storages():
            storage.forget()

    def _locate(self, template: str, local_path: Path) -> PathPattern:
        if "://" not in (url := expand_variables(template, self.settings_location)):
            return LocalPattern(template, local_path, self.context.root)
        if not (parsed := parse_url(url)):
            hint = 'write "s3://bucket/folder/*.parquet"; credentials come from the environment, and not from the URL'
            raise DmError(f"`path` under {self.settings_location} does not start with a bucket's name.", hint=hint)
        store, path = parsed
        return StorePattern(template, path, ObjectStorage(store, path, _base_of(path), self))

    def _storages(self) -> list[ObjectStorage]:
        return [pattern.objects for pattern in self._located if isinstance(pattern, StorePattern)]

    def _record(self) -> None:
        for storage in self._storages():
            storage.record()


def _base_of(pattern: Path) -> Path:
    return Path(*takewhile(lambda part: not WILDCARD.search(part), pattern.parts))
