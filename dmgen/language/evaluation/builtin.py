"""Describes a built-in function. Its Python signature is its Datamancer signature, and its docstring its manual."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from dmgen.errors import DmError, Span, suggest
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.diagnostics.hints import FOREIGN_ARGUMENTS
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import CallResult
from dmgen.language.evaluation.values import Function

_Implementation = TypeVar("_Implementation", bound=Callable[..., CallResult])


@dataclass(frozen=True, eq=False)
class Builtin(Function):
    """A function that is implemented in Python.

    `implementation` takes the Call, then an Argument for each parameter, or None for one that was left out. A
    `*parameter` takes the extra arguments in order, and a `**parameter` takes extra named ones, unchecked.
    """

    name: str
    group: str
    implementation: Callable[..., CallResult]
    docstring: str
    # Whether the `*parameter` also takes named arguments, as in `Derive(t, name = ...)`.
    named: bool = False
    # Whether it is a layout, which takes a block.
    block: bool = False
    # The arguments as the manual shows them, where the Python signature would not say enough.
    usage: str | None = None

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.implementation).parameters.values())[1:]

    @property
    def description(self) -> list[str]:
        """The paragraphs of the docstring before the last one, which is the example."""
        return self.docstring.split("\n\n")[:-1]

    @property
    def example(self) -> str:
        return textwrap.dedent(self.docstring.rpartition("\n\n")[2])

    @property
    def signature(self) -> str:
        def describe(parameter: inspect.Parameter) -> str:
            name = _public_name(parameter)
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                return f"{name}..."
            is_plain = parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY
            return name if is_plain else f"{name} ="

        usage = self.usage or ", ".join(map(describe, self._parameters))
        return f"{self.name}({usage})" + (" { }" if self.block else "")

    def help_text(self) -> str:
        return "\n\n".join([self.signature, *self.description, self.example])

    def bind(self, arguments: Sequence[Argument], span: Span) -> tuple[list[Argument | None], dict[str, Argument]]:
        """Match a call's arguments to the parameters, and return the positional and keyword arguments to pass."""
        kinds = {parameter.kind for parameter in self._parameters}
        leading = [each for each in self._parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
        options = [each for each in self._parameters if each.kind == each.KEYWORD_ONLY]
        by_name = {_public_name(each): each.name for each in (options if self.named else leading + options)}
        unfilled = [each.name for each in leading]
        bound: dict[str, Argument] = {}
        extra: list[Argument] = []
        for argument in arguments:
            if argument.name is None and unfilled and unfilled[0] not in bound:
                bound[unfilled.pop(0)] = argument
            elif argument.name is None and inspect.Parameter.VAR_POSITIONAL not in kinds:
                hint = self._extra_argument_hint(arguments)
                raise self._error(f"`{self.name}` is given too many arguments.", argument.span, hint)
            elif argument.name is None or (self.named and argument.name not in by_name):
                extra.append(argument)
            elif argument.name not in by_name and inspect.Parameter.VAR_KEYWORD not in kinds:
                hint = suggest(argument.name, by_name) or self._unknown_argument_hint(argument.name, argument.span)
                raise self._error(f"`{self.name}` has no argument `{argument.name}`.", argument.name_span, hint)
            elif bound.setdefault(by_name.get(argument.name, argument.name), argument) is not argument:
                raise self._error(f"`{argument.name}` is given twice.", argument.name_span)
        takes_table = bool(leading) and leading[0].name == "table"
        if takes_table and arguments and arguments[0].span.text.startswith((":", "Desc(:")):
            raise self._error(f"`{self.name}` needs a table first.", span, f"write `table |> {span.text}`")
        for parameter in leading + options:
            if parameter.default is parameter.empty and parameter.name not in bound:
                raise self._error(f"`{self.name}` needs the argument `{_public_name(parameter)}`.", span)
        return [*(bound.pop(parameter.name, None) for parameter in leading), *extra], bound

    def _extra_argument_hint(self, arguments: Sequence[Argument]) -> str | None:
        if arguments[1:] and arguments[0].span.text == arguments[1].span.text:
            return "`|>` already passes the table, so leave it out of the brackets"
        return "join conditions with `and`" if self.name == "Where" else None

    def _unknown_argument_hint(self, name: str, value: Span) -> str | None:
        if self.name == "Where":
            return f"write `{column_reference(name)} == {value.text}`"
        return FOREIGN_ARGUMENTS.get(name)

    def _error(self, message: str, span: Span | None, hint: str | None = None) -> DmError:
        return DmError(message, span, hint or f"write `{self.signature}`")


class FunctionGroup:
    """Collects the functions that one module defines, under a heading of the function reference."""

    def __init__(self, heading: str) -> None:
        self._heading = heading
        self.by_name: dict[str, Builtin] = {}

    def add(
        self, name: str, *, named: bool = False, block: bool = False, usage: str | None = None, doc: str | None = None
    ) -> Callable[[_Implementation], _Implementation]:
        """Return a decorator that adds a function. `doc` replaces its docstring, and `Builtin` describes the rest."""

        def decorate(implementation: _Implementation) -> _Implementation:
            docstring = inspect.cleandoc(doc or implementation.__doc__ or "")
            self.by_name[name] = Builtin(name, self._heading, implementation, docstring, named, block, usage)
            return implementation

        return decorate


def _public_name(parameter: inspect.Parameter) -> str:
    """Return a parameter's name without the underscore that avoids a clash with Python, as in `format_`."""
    return parameter.name.removesuffix("_")
