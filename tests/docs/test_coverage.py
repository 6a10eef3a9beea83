"""The manual names every command, option and setting, and its links lead somewhere."""

import argparse
import dataclasses
import pkgutil
import re
from importlib import import_module

from support.paths import REPOSITORY

from dmgen import settings
from dmgen.cli.main import build_parser
from dmgen.settings.schema import setting_parsers

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
}


def test_every_command_and_option():
    text = PAGES[REPOSITORY / "docs" / "commands.md"]
    [commands] = [
        action.choices for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)
    ]
    options = {name for command in commands.values() for action in command._actions for name in action.option_strings}
    wanted = [*(f"dmgen {name}" for name in commands), *(options - {"-h", "--help"})]
    assert [each for each in wanted if not re.search(rf"{each}\b", text)] == []


def test_every_setting():
    modules = [import_module(f"{settings.__name__}.{each.name}") for each in pkgutil.iter_modules(settings.__path__)]
    sections = {each for module in modules for each in vars(module).values() if dataclasses.is_dataclass(each)}
    keys = {key for section in sections for key in setting_parsers(section)}
    code = " ".join(re.findall(r"(?s)```toml.*?```|`[^`\n]+`", "\n".join(PAGES.values())))
    assert len(keys) > 60
    assert sorted(keys - set(re.findall(r"\w+", code))) == []


def test_every_link():
    broken = []
    for path, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`\n]+`", "", text)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (path.parent / file).resolve() if file else path
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []


def test_every_path_in_the_contributors_guide():
    paths = re.findall(r"`([\w/]+/[\w.]+\.(?:py|js|json|html|md))`", PAGES[REPOSITORY / "docs" / "architecture.md"])
    assert len(paths) > 50
    assert [
        path for path in paths if not any((root / path).exists() for root in (REPOSITORY, REPOSITORY / "dmgen"))
    ] == []
