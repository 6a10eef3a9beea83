"""The distributed readers give the same table as the local ones. The executors are simulated, so no Spark is needed."""

import pickle

import pyarrow as pa
import pytest
from support.source_files import arrow

from dmgen.cache.fingerprints import file_content
from dmgen.cache.store import CacheStore
from dmgen.formats.distributed import splitting
from dmgen.formats.distributed.readers import distribute_access_log, distribute_csv_or_json
from dmgen.formats.distributed.remote_file import as_remote_input
from dmgen.formats.distributed.results import safe_unpickle
from dmgen.formats.request import InputFile, Progress, ReadRequest
from dmgen.settings.service import ReadSettings

HIT = '10.0.0.1 - - [04/Jul/2017:12:30:00 +0000] "GET /{0} HTTP/1.1" 200 {0} "-" "curl"\n'


def cluster_map(work, items):
    return [safe_unpickle(pickle.dumps(work(item))) for item in items]


@pytest.mark.parametrize(
    ("extension", "kind", "header", "line", "distribute"),
    [
        ("csv", "csv", "n,note\n", '{0}.5,"a\nb"\n', distribute_csv_or_json),
        ("jsonl", "jsonl", "", '{{"n": {0}, "tags": ["2017-07-04"]}}\n', distribute_csv_or_json),
        ("log", "access-log", "", HIT, distribute_access_log),
    ],
)
def test_the_splits_add_up_to_the_local_table(sources, monkeypatch, extension, kind, header, line, distribute):
    monkeypatch.setattr(splitting, "SPLIT_SIZE", 2000)
    local = sources.read(header + "".join(map(line.format, range(500))), extension=extension)
    path, store = sources.path(f"t.{extension}"), CacheStore(sources.root / "cluster", 10**9)
    source = as_remote_input(InputFile(path, path.name, file_content(path, store)))
    request = ReadRequest("S.t", ReadSettings(format=kind), "[tables.t]", "UTC", store, Progress(None, ""))

    table = distribute([source], request, cluster_map)

    batches = [batch for split in range(len(table.row_counts)) for batch in table.read(split)]
    assert len(table.row_counts) > 1 and sum(table.row_counts) == 500
    assert pa.Table.from_batches(batches).to_pydict() == arrow(local).to_pydict()
