"""Names a new service, writes its `service.toml`, and describes what was added."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dmgen.catalog.services.dispatch import BUILTIN_SERVICES
from dmgen.project.scaffold.new_files import NewFiles

TableSection = Mapping[str, str | list[str]]


@dataclass
class AddedSource:
    # What the dashboard is named after.
    name: str
    # The IDs of its tables. That of a workbook or a database file stands for the tables inside.
    table_ids: list[str]
    # The extras of dmgen that reading it needs.
    extras: set[str] = field(default_factory=set)
    # The environment variables that its settings name, and the values of those that hold what the user typed.
    variables: list[str] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)
    # Sentences for the user.
    notes: list[str] = field(default_factory=list)
    is_in_store: bool = False


def new_service_folder(root: Path, name: str) -> Path:
    """Return the path for a service that the project does not have yet, such as `sources/WebShop` for `web_shop`."""
    words = re.findall(r"[^\W_]+", name)[:4]
    wanted = "".join(word[0].upper() + word[1:] for word in words) or "Data"
    taken = {each.casefold() for each in (*BUILTIN_SERVICES, *(path.name for path in root.glob("sources/*")))}
    return root / "sources" / unused_name(wanted, taken)


def unused_name(wanted: str, taken: Container[str]) -> str:
    """Number a name until it is not among these case-folded ones."""
    name, number = wanted, 1
    while name.casefold() in taken:
        number += 1
        name = f"{wanted}{'_' * wanted[-1:].isdigit()}{number}"
    return name


def write_settings(folder: Path, tables: Mapping[str, TableSection], files: NewFiles) -> None:
    sections = []
    for name, settings in tables.items():
        key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)
        sections.append("\n".join([f"[tables.{key}]", *(f"{each} = {_toml(settings[each])}" for each in settings)]))
    files.write(folder / "service.toml", "\n\n".join(sections) + "\n")


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2 if isinstance(value, list) else None)


def path_setting(path: Path, service_folder: Path) -> str:
    """Return a path as settings write it: relative within the project, so that it holds wherever that is cloned."""
    folder, path = service_folder.resolve(), path.parent.resolve() / path.name
    return Path(os.path.relpath(path, folder) if path.is_relative_to(folder.parent.parent) else path).as_posix()
