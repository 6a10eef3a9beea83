"""The trash page, which lists what the workbench has deleted or overwritten, and restores or erases programs."""

from __future__ import annotations

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dmgen.errors import SourceText
from dmgen.language.evaluation.program import default_title
from dmgen.project.program_access import header_of, without_owner_line
from dmgen.project.program_files import ProgramFiles
from dmgen.server.request_context import form_route, open_project, server_state
from dmgen.server.responses import template_response
from dmgen.state import programs as records
from dmgen.state.uploads import trashed_uploads

_HEADER_LINE = re.compile(r'^[ \t]*program[ \t]+r?".*', re.MULTILINE)


class _TrashRow(NamedTuple):
    """A program's text in the trash, with the title and first line that distinguish it from others of its name."""

    entry: records.TrashedProgram
    title: str
    first_line: str
    text: str


def trash_page(request: Request) -> Response:
    """List the trash. Earlier versions would crowd out the rest, so they are listed per program, with `?program=`."""
    project, user, program = open_project(request), request.state.user, request.query_params.get("program")
    entries, files = records.trashed_programs(project.root, user), ProgramFiles(project.root)
    earlier = [entry for entry in entries if entry.reason == "earlier"]
    if program:
        listed = [entry for entry in earlier if entry.program == program]
    else:
        listed = [entry for entry in entries if entry.reason != "earlier"]
    zone = ZoneInfo(project.settings.timezone)
    return template_response(
        request,
        "trash.html",
        program=program,
        texts=[_trash_row(files, entry) for entry in listed],
        uploads=[] if program else trashed_uploads(project.root, user),
        versions={} if program else Counter(entry.program for entry in earlier),
        format_time=lambda seconds: f"{datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S}",
    )


def restore(request: Request, form: dict[str, str]) -> Response:
    server = server_state(request)
    server.programs.restore(request.state.user, form.get("id", ""))
    server.project_changed()
    return RedirectResponse("/", 303)


def erase(request: Request, form: dict[str, str]) -> Response:
    server_state(request).programs.erase(request.state.user, form.get("id", ""))
    return RedirectResponse("/-/trash", 303)


def _trash_row(files: ProgramFiles, entry: records.TrashedProgram) -> _TrashRow:
    text = without_owner_line(entry.content).decode("utf-8-sig", errors="replace")
    # Only the header line is parsed, as a page may list hundreds of versions.
    line = _HEADER_LINE.search(text)
    header = header_of(files.parse(SourceText(entry.program, line[0].strip()))) if line else None
    title = (header and header.title.plain) or default_title(entry.program.rpartition("/")[2])
    lines = map(str.strip, _HEADER_LINE.sub("", text, 1).splitlines())
    return _TrashRow(entry, title, next((each for each in lines if each and not each.startswith("#")), ""), text)


ROUTES = [Route("/-/trash", trash_page), form_route("/-/restore", restore), form_route("/-/erase", erase)]
