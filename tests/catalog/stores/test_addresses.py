"""Which server a URL and the environment lead to. These tests send no request."""

from pathlib import Path

import pytest

from dmgen.catalog.sources.stores.address import Store, parse_url

CONNECTION = "AccountName=shop;AccountKey=c3ludGhldGlj;BlobEndpoint=http://127.0.0.1:1/shop;"


@pytest.mark.parametrize(
    ("url", "store"),
    [
        ("S3A://lake/a/*.csv", Store("s3", "http://127.0.0.1:2")),
        ("gcs://lake/a/*.csv", Store("gs", "127.0.0.1:3")),
        ("az://lake/a/*.csv", Store("az", "http://127.0.0.1:1/shop", "shop")),
        ("abfss://lake@shop.dfs.core.windows.net/a/*.csv", Store("az", "http://127.0.0.1:1/shop", "shop")),
        ("wasbs://lake@other.blob.example.invalid/a/*.csv", Store("az", "https://other.blob.example.invalid", "other")),
    ],
)
def test_aliases_and_endpoints(monkeypatch, url, store):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:2")
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", "127.0.0.1:3")
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", CONNECTION)
    assert parse_url(url) == (store, Path("lake/a/*.csv"))


@pytest.mark.parametrize(
    "url", ["s3://", "s3:///a", "s3://*/a", "s3://../a", "gs://key:secret@lake/a", "hdfs://lake/a"]
)
def test_urls_without_a_bucket(url):
    assert parse_url(url) is None
