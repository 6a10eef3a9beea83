"""Generates the function reference: `python -m dmgen.library.reference > docs/functions.md`."""

from __future__ import annotations

import sys
import textwrap

from dmgen.language.evaluation.builtin import Builtin
from dmgen.library.registry import BUILTINS

_WIDTH = 120
_INTRODUCTION = """# Functions

This page is generated from the functions' docstrings by `python -m dmgen.library.reference > docs/functions.md`.
[The language](language.md) has the rules that they share. An argument shown as `name =` is given by name, and most such
arguments may be left out. In the examples, `games` is `Table("Trans.stats")`."""


def reference() -> str:
    groups: dict[str, list[Builtin]] = {}
    for function in BUILTINS.values():
        groups.setdefault(function.group, []).append(function)
    index = [
        f"| {group} | {', '.join(f'[{each.name}](#{each.name.lower()})' for each in functions)} |"
        for group, functions in groups.items()
    ]
    parts = [_INTRODUCTION, "\n".join(["| Group | Functions |", "|---|---|", *index])]
    for group, functions in groups.items():
        parts += [f"## {group}", *map(_entry, functions)]
    return "\n\n".join(parts) + "\n"


def _entry(function: Builtin) -> str:
    unwrapped = (" ".join(paragraph.split()) for paragraph in function.description)
    paragraphs = (textwrap.fill(each, _WIDTH, break_on_hyphens=False) for each in unwrapped)
    example = f"```dm\n{function.example}\n```"
    return "\n\n".join([f"### {function.name}", f"`{function.signature}`", *paragraphs, example])


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
