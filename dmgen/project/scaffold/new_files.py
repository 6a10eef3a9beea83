"""Creates files and folders, and removes them all again if the work that needs them fails."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Self


class NewFiles:
    def __init__(self) -> None:
        # What to tell the user about.
        self.written: list[Path] = []
        self._created: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for path in reversed(self._created) if error_type else ():
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def expect(self, path: Path) -> None:
        """Create the folders above a path, and take it back too if something else creates it."""
        if not path.exists():
            self.make_folder(path.parent)
            self._created.append(path)

    def make_folder(self, path: Path) -> None:
        self.expect(path)
        path.mkdir(exist_ok=True)

    def write(self, path: Path, text: str) -> None:
        self.expect(path)
        path.write_text(text, encoding="utf-8")
        self.written.append(path)

    def copy(self, original: Path, path: Path) -> None:
        """Copy a file or a folder. The copy is writable, whatever the original is."""
        if original.is_dir():
            self.make_folder(path)
            for each in original.iterdir():
                self.copy(each, path / each.name)
        else:
            self.expect(path)
            shutil.copyfile(original, path)
