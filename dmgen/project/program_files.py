"""Lists, reads and parses the .dm files under a project's sites/ folder."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dmgen.errors import DmError, SourceText, suggest
from dmgen.language.syntax.ast import Module
from dmgen.language.syntax.parser import Parser
from dmgen.project.program_access import named_owner, private_to
from dmgen.site.user_cache import create_parser
from dmgen.state.accounts import TOKEN_USER
from dmgen.state.programs import owners

# The last error-free parse of each file. A server reads every program again for each page.
_PARSE_CACHE: dict[str, Module] = {}


def is_program_name(name: str) -> bool:
    """Return whether a file has pages. One whose name or folder starts with `_` can only be imported."""
    return not any(part.startswith("_") for part in name.split("/"))


class ProgramFiles:
    """The program files as `user` sees them. Other users' private programs appear not to exist."""

    def __init__(self, root: Path, user: str | None = None) -> None:
        self._root = root
        self._user = user
        self._contents: dict[Path, bytes] = {}
        self._sites = root / "sites"
        self._modules: dict[str, Module] = {}
        # The syntax errors of each parsed source, by its path.
        self.syntax_errors: dict[str, list[DmError]] = {}

    @cached_property
    def paths(self) -> list[Path]:
        """The .dm files that the user may see, including those that are only imported."""
        for link in filter(Path.is_symlink, self._entries):
            if link.is_dir() or (self._links_outside(link) and self._parts(link)[0] == "_static"):
                cause = "a folder" if link.is_dir() else "a file outside sites/"
                message = f"sites/{'/'.join(self._parts(link))} is a link to {cause}, which a build does not follow."
                raise DmError(message, hint="copy or move it here instead")
        return [path for path in self.all_paths() if self._is_visible(path)]

    def all_paths(self) -> list[Path]:
        """Return all .dm files, including other users' private ones. Dot files, such as editor backups, are skipped."""
        found = (path for path in self._entries if path.suffix == ".dm" and path.is_file())
        return [path for path in found if not any(part.startswith(".") for part in self._parts(path))]

    def skip_outside_links(self) -> None:
        """Make `paths` skip the links that lead out of sites/, which a build would follow or reject."""
        self.paths = [path for path in self.all_paths() if not self._links_outside(path) and self._is_visible(path)]

    def find_exact(self, name: str) -> Path | None:
        """Return the visible file with exactly this name. Only `paths` is searched, so no name escapes sites/."""
        self.skip_outside_links()
        return next((path for path in self.paths if self.name(path) == name), None)

    def use_draft(self, path: Path, text: str) -> None:
        """Use this unsaved text in place of the file's content."""
        self._contents[path] = text.encode()
        self._modules.pop(self._display_path(path), None)
        self.syntax_errors.pop(self._display_path(path), None)

    def content(self, path: Path) -> bytes:
        """Return a file's bytes. It is read once, so the text that runs is the text that was checked for access."""
        if path not in self._contents:
            try:
                self._contents[path] = path.read_bytes()
            except OSError as error:
                raise DmError(f"{self._display_path(path)} cannot be read: {error.strerror}.") from None
        return self._contents[path]

    def parsed_texts(self) -> list[str]:
        """Return the text of each file that has been parsed so far."""
        return [module.source.text for module in list(self._modules.values())]

    def name(self, path: Path) -> str:
        return "/".join(self._parts(path)).removesuffix(".dm")

    def path_of(self, name: str) -> Path:
        return self._sites / f"{name}.dm"

    def owner(self, path: Path) -> str:
        """Return the user who created the file in the workbench. Any other file belongs to the token holder."""
        with suppress(DmError):
            if named := named_owner(self.content(path)):
                return named
        return self._owners.get(self.name(path), TOKEN_USER)

    def is_program(self, path: Path) -> bool:
        return is_program_name(self.name(path))

    def find(self, given: str) -> Path:
        """Return the program with this name under sites/, or at this path."""
        for path in (self.path_of(given.removesuffix(".dm")), self._root / given, Path(given)):
            if path.is_file():
                return path.absolute()
        names = [self.name(path) for path in self.paths if self.is_program(path)]
        raise DmError(f"There is no program `{given}`.", hint=suggest(given, names, "programs"))

    def read(self, path: Path) -> Module:
        display_path = self._display_path(path)
        if display_path not in self._modules:
            try:
                text = self.content(path).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
            except UnicodeDecodeError as error:
                line = error.object.count(b"\n", 0, error.start) + 1
                raise DmError(f"{display_path}:{line} is not UTF-8 text.", hint="save the file as UTF-8") from None
            module = _PARSE_CACHE.get(display_path)
            if module is None or module.source.text != text:
                module = self.parse(SourceText(display_path, text))
            if not self.syntax_errors.setdefault(display_path, []):
                _PARSE_CACHE[display_path] = module
            self._modules[display_path] = module
        return self._modules[display_path]

    def parse(self, source: SourceText) -> Module:
        statements, self.syntax_errors[source.path] = self._parser.parse(source)
        return Module(source, statements)

    def imported(self, importer: SourceText, given: str) -> Module:
        """Resolve an import. Its path is relative to the importing file, or to sites/ if the importer is not a file."""
        folder = (self._root / importer.path).parent if importer.path.endswith(".dm") else self._sites
        path = Path(os.path.normpath(folder / given))
        if not path.resolve().is_relative_to(self._sites.resolve()):
            raise DmError("An import must stay inside sites/.")
        if path not in self.paths:
            known = (Path(os.path.relpath(each, folder)).as_posix() for each in self.paths)
            raise DmError(f'There is no program file "{given}".', hint=suggest(given, known))
        return self.read(path)

    @cached_property
    def _parser(self) -> Parser:
        return create_parser()

    @cached_property
    def _owners(self) -> dict[str, str]:
        return owners(self._root)

    @cached_property
    def _entries(self) -> list[Path]:
        return sorted(self._sites.rglob("*"))

    def _links_outside(self, entry: Path) -> bool:
        """Return whether an entry links out of sites/. Linked folders are not listed, so its parents need no check."""
        return entry.is_symlink() and not entry.resolve().is_relative_to(self._sites.resolve())

    def _is_visible(self, path: Path) -> bool:
        try:
            return private_to(self.content(path)) in (None, self._user)
        except DmError:
            # List an unreadable file, so that reading it reports the error.
            return path.exists()

    def _display_path(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._root)).as_posix()

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self._sites).parts if path.is_relative_to(self._sites) else (path.name,)
