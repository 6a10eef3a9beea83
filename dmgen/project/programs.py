"""The program files of a project."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from dmgen.errors import DmError, SourceText, suggest
from dmgen.language.host import Module
from dmgen.language.parser import Parser
from dmgen.site.installed import cache_folder


class ProgramFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._sites = root / "sites"
        self._modules: dict[str, Module] = {}
        # The mistakes that reading each file met, by its path.
        self.syntax_errors: dict[str, list[DmError]] = {}

    @cached_property
    def paths(self) -> list[Path]:
        """Every .dm file, those that are only imported too. Editors' backups and locks start with a dot."""
        entries = list(self._sites.rglob("*"))
        for link in filter(Path.is_symlink, entries):
            is_outside = not link.resolve().is_relative_to(self._sites.resolve())
            if link.is_dir() or (is_outside and self._parts(link)[0] == "_static"):
                cause = "a folder" if link.is_dir() else "a file outside sites/"
                message = f"sites/{'/'.join(self._parts(link))} is a link to {cause}, which a build does not follow."
                raise DmError(message, hint="copy or move it here instead")
        found = (path for path in entries if path.suffix == ".dm" and path.is_file())
        return sorted(path for path in found if not any(part.startswith(".") for part in self._parts(path)))

    def name(self, path: Path) -> str:
        return "/".join(self._parts(path)).removesuffix(".dm")

    def is_program(self, path: Path) -> bool:
        return not any(part.startswith("_") for part in self._parts(path))

    def find(self, written: str) -> Path:
        """The program with this name under sites/, or at this path."""
        for path in (self._sites / f"{written.removesuffix('.dm')}.dm", self._root / written, Path(written)):
            if path.is_file():
                return path.absolute()
        names = [self.name(path) for path in self.paths if self.is_program(path)]
        raise DmError(f"There is no program `{written}`.", hint=suggest(written, names, "programs"))

    def read(self, path: Path) -> Module:
        shown = Path(os.path.relpath(path, self._root)).as_posix()
        if shown not in self._modules:
            try:
                text = path.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError as error:
                line = error.object.count(b"\n", 0, error.start) + 1
                raise DmError(f"{shown}:{line} is not UTF-8 text.", hint="save the file as UTF-8") from None
            except OSError as error:
                raise DmError(f"{shown} cannot be read: {error.strerror}.") from None
            self._modules[shown] = self.parse(SourceText(shown, text))
        return self._modules[shown]

    def parse(self, source: SourceText) -> Module:
        statements, self.syntax_errors[source.path] = self._parser.parse(source)
        return Module(source, statements)

    def imported(self, importer: SourceText, written: str) -> Module:
        """A path is relative to the importing file, or to sites/ for a text that is no file."""
        home = (self._root / importer.path).parent if importer.path.endswith(".dm") else self._sites
        path = Path(os.path.normpath(home / written))
        if not path.resolve().is_relative_to(self._sites.resolve()):
            raise DmError("An import must stay inside sites/.")
        if path not in self.paths:
            known = (Path(os.path.relpath(each, home)).as_posix() for each in self.paths)
            raise DmError(f'There is no program file "{written}".', hint=suggest(written, known))
        return self.read(path)

    @cached_property
    def _parser(self) -> Parser:
        folder = cache_folder()
        return Parser(str(folder / "grammar.tables") if folder else None)

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self._sites).parts if path.is_relative_to(self._sites) else (path.name,)
