"""A project with one service, `S`, whose files a test writes and whose tables it reads."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.paths import REPOSITORY

from dmgen.cache.store import CacheStore
from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError
from dmgen.settings.project import load_settings

PUBLIC_DATA = REPOSITORY.parent / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="the public test files are not in ../shared")


class Sources:
    """Writes the files and settings of service `S`, and loads its tables. The default table is `t`."""

    def __init__(self, root):
        self.root = root
        self.folder = root / "sources" / "S"
        self.folder.mkdir(parents=True, exist_ok=True)

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def write(self, name, content):
        self.path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def declare(self, settings, table="t"):
        self.write("service.toml", f"[tables.{table}]\n{settings}\n")

    def catalog(self, cache=".dmgen", **options):
        settings = load_settings(self.root)
        return Catalog(self.root, settings, CacheStore(self.root / cache, settings.cache_size), **options)

    def load(self, table="t", **options):
        return self.catalog(**options).load(f"S.{table}")

    def read(self, content, settings="", extension="csv"):
        """Write one file with these settings, and return its table."""
        self.write(f"t.{extension}", content)
        self.declare(settings)
        return self.load()

    def error(self, content=None, settings="", extension="csv", table="t", **options):
        """Return the message of the error that loading a table raises, after writing `content` if it is given."""
        with pytest.raises(DmError) as caught:
            self.load(table, **options) if content is None else self.read(content, settings, extension)
        return str(caught.value)

    def cached_bytes(self):
        return b"".join(path.read_bytes() for path in (self.root / ".dmgen").rglob("*") if path.is_file())


@pytest.fixture
def sources(tmp_path):
    return Sources(tmp_path)


def arrow(table):
    parts = [pq.ParquetFile(path).read().cast(table.schema) for path in table.data]
    return pa.concat_tables(parts)


def columns(table):
    return arrow(table).to_pydict()


def rows(table):
    return [tuple(row.values()) for row in arrow(table).to_pylist()]
