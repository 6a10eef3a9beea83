"""What a load says about its progress."""

from dmgen.formats import request


def test_a_download_reports_only_from_its_first_megabyte(monkeypatch):
    monkeypatch.setattr(request, "_PROGRESS_INTERVAL", 0)
    progress = request.Progress((lines := []).append, "downloading")
    for size in (900, 2_000_000):
        progress.advance(size)
    assert lines == ["downloading: 2 MB"]
