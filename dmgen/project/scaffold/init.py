"""`dmgen init`: adds the files that a project lacks, and overwrites nothing."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from dmgen.errors import DmError
from dmgen.project.scaffold.new_files import NewFiles
from dmgen.project.scaffold.sources.service import AddedSource
from dmgen.state.database import STATE_FILE_PATTERNS, add_to_gitignore

_STARTER_FILES = Path(__file__).with_name("starter_files")
_IGNORED = ("/dist/", "/.dmgen/", *(f"/data/{pattern}" for pattern in STATE_FILE_PATTERNS))
_REQUIREMENTS = "requirements.txt"
_WORKFLOW = ".github/workflows/pages.yml"
_BUILD_STEP = "      - run: dmgen build\n"


class InitResult(NamedTuple):
    written: list[Path]
    # Sentences for the user: what the site shows, and what is left to set up.
    notes: list[str]


def init_project(root: Path, source: str | None, progress: Callable[[str], None]) -> InitResult:
    """Start a project, from the file, folder or URL `source` if there is one. A failure leaves nothing behind."""
    try:
        with NewFiles() as files:
            return _write_files(root, source, files, progress)
    except OSError as error:
        raise DmError(f"{error.filename or root} cannot be read or written: {error.strerror}.") from None


def _write_files(root: Path, source: str | None, files: NewFiles, progress: Callable[[str], None]) -> InitResult:
    added = AddedSource("", [])
    if source is not None:
        from dmgen.project.scaffold.from_source import init_from_source  # noqa: PLC0415 (only `--from` reads data)

        added = init_from_source(root, source, files, progress)
    elif not any((root / "sites").rglob("*.dm")):
        files.write(root / "sites/index.dm", (_STARTER_FILES / "index.dm").read_text(encoding="utf-8"))
    notes = [*added.notes, *_setup_notes(root, added)]
    title = json.dumps(root.resolve().name or "Dashboards", ensure_ascii=False)
    texts = {
        "dmgen.toml": f'title = {title}\ntimezone = "UTC"\n',
        _REQUIREMENTS: _requirements(added.extras),
        _WORKFLOW: _workflow(added.variables),
    }
    for name, text in texts.items():
        if not (root / name).exists():
            files.write(root / name, text)
    files.make_folder(root / "sources")
    if add_to_gitignore(root / ".gitignore", _IGNORED):
        files.written.append(root / ".gitignore")
    return InitResult(files.written, notes)


def _setup_notes(root: Path, added: AddedSource) -> Iterator[str]:
    for name in added.secrets:
        yield f"The URL may hold a secret, so no file has it. Set the environment variable {name} to the whole URL."
    if variables := ", ".join(added.variables):
        step = f", and pass it to `dmgen build` in {_WORKFLOW}" if (root / _WORKFLOW).exists() else ""
        yield f"For GitHub Pages, add {variables} to the repository's secrets{step}."
    if added.extras and (root / _REQUIREMENTS).exists():
        yield f"{_REQUIREMENTS} must name {_package(added.extras)}."


def _package(extras: Collection[str]) -> str:
    return f"dmgen[{','.join(sorted(extras))}]" if extras else "dmgen"


def _requirements(extras: Collection[str]) -> str:
    """Return requirements.txt. dmgen is in no registry, so a bare name could install a stranger's package."""
    origin = json.loads(metadata.distribution("dmgen").read_text("direct_url.json") or "{}")
    url, git = urlsplit(origin.get("url", "")), origin.get("vcs_info")
    if git and url.scheme in ("https", "ssh") and not url.password:
        return f"{_package(extras)} @ git+{url.geturl()}@{git['commit_id']}\n"
    return (
        "# Say where CI gets dmgen: the URL of its git repository, or the path of a wheel in this one.\n"
        f"# {_package(extras)} @ git+https://example.org/dmgen.git\n"
    )


def _workflow(variables: Collection[str]) -> str:
    """Return the Pages workflow, which passes these secrets of the repository to the build."""
    lines = ["        env:\n", *(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in variables)]
    workflow = (_STARTER_FILES / "pages.yml").read_text(encoding="utf-8")
    return workflow.replace(_BUILD_STEP, "".join([_BUILD_STEP, *lines])) if variables else workflow
