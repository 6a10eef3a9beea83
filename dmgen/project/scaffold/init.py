"""`dmgen init`: adds the files that a project lacks, and overwrites nothing."""

from __future__ import annotations

import json
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

from dmgen.errors import DmError
from dmgen.state.database import STATE_FILE_PATTERNS, add_to_gitignore

_STARTER_FILES = Path(__file__).with_name("starter_files")
_IGNORED = ("/dist/", "/.dmgen/", *(f"/data/{pattern}" for pattern in STATE_FILE_PATTERNS))


def init_project(root: Path, data_file: Path | None) -> list[Path]:
    """Return the files that were written."""
    try:
        return _write_files(root, data_file)
    except OSError as error:
        raise DmError(f"{error.filename or root} cannot be written: {error.strerror}.") from None


def _write_files(root: Path, data_file: Path | None) -> list[Path]:
    written = []
    title = json.dumps(root.resolve().name or "Dashboards", ensure_ascii=False)
    files = {
        "dmgen.toml": f'title = {title}\ntimezone = "UTC"\n',
        "requirements.txt": _requirements(),
        ".github/workflows/pages.yml": (_STARTER_FILES / "pages.yml").read_text(encoding="utf-8"),
    }
    if data_file:
        from dmgen.project.scaffold.from_file import init_from_file  # noqa: PLC0415 (only `--from` reads data)

        written += init_from_file(root, data_file)
    elif not any((root / "sites").rglob("*.dm")):
        files["sites/index.dm"] = (_STARTER_FILES / "index.dm").read_text(encoding="utf-8")
    for name, text in files.items():
        if not (path := root / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            written.append(path)
    (root / "sources").mkdir(exist_ok=True)
    if add_to_gitignore(root / ".gitignore", _IGNORED):
        written.append(root / ".gitignore")
    return written


def _requirements() -> str:
    """Return requirements.txt. dmgen is in no registry, so a bare name could install a stranger's package."""
    origin = json.loads(metadata.distribution("dmgen").read_text("direct_url.json") or "{}")
    url, git = urlsplit(origin.get("url", "")), origin.get("vcs_info")
    if git and url.scheme in ("https", "ssh") and not url.password:
        return f"dmgen @ git+{url.geturl()}@{git['commit_id']}\n"
    return (
        "# Say where CI gets dmgen: the URL of its git repository, or the path of a wheel in this one.\n"
        "# dmgen @ git+https://example.org/dmgen.git\n"
    )
