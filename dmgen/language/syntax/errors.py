"""Words for a token that the grammar did not expect."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

from dmgen.errors import DmError, Span, suggest
from dmgen.language.syntax.lexer import CLOSING_BRACKETS, RESERVED_WORDS, STATEMENT_KEYWORDS, Token

CONTINUE_LINE_HINT = "to continue a line, end it with the operator"

_STATEMENT_FORMS = {
    "program": 'program "Title"',
    "import": 'import "../_lib/common.dm"',
    "function": "function Name(a, b = 10) = a + b",
    "print": "print value",
    "input": "input name = Dropdown(table:column)",
    "check": 'check condition else "message"',
    "page": 'page "Title" at "path" for x in values { ... }',
    "trigger": 'trigger "Name" when condition { ... }`, or `on new table by :key` or `every "0 8 * * mon"',
    "for": "for x in values { ... }",
    "if": "if condition { ... } else { ... }",
}
_LITERAL_BRACE_HINT = 'write `{{` for a brace in a text, or use a raw text such as r"{...}"'
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in")
_VALUE_STARTS = ("NAME", "LITERAL", "SPECIAL", "TEXT_START", "COLUMN", "(", "[")


def indentation(span: Span) -> int:
    line = span.source.text[span.start - span.column + 1 : span.start + 1]
    return len(line) - len(line.lstrip())


def unclosed_bracket_error(opener: Token) -> DmError:
    in_text = opener.type == "VALUE_START"
    hint = _LITERAL_BRACE_HINT if in_text else f"add the `{CLOSING_BRACKETS[opener.value]}`"
    return DmError(f"This `{opener.value}` is never closed.", opener.span, hint)


def unexpected_token_error(
    token: Token, statement: Sequence[Token], opener: Token | None, expected: Set[str]
) -> DmError:
    """`statement` has the tokens before this one, and `opener` is the innermost bracket that they leave open."""
    if not statement:
        return _statement_start_error(token)
    first, last = statement[0], statement[-1]
    at_end = token.type in ("END", "EOF")
    # A definition on a new line is read as a named argument, or fails only at its `=`.
    leading, before = (last, statement[-2]) if token.type == "=" and statement[1:] else (token, last)
    starts_line = leading.span.line > before.span.line and leading.span.column - 1 <= indentation(first.span)
    if opener and (token.type in ("EOF", "{", "}") or (starts_line and token.type not in (")", "]"))):
        return unclosed_bracket_error(opener)
    if last.type == "|>":
        return DmError("A call must follow `|>`.", last.span if at_end else token.span, "write `|> Take(10)`")
    if len(statement) > 1 and statement[-2].type == "|>":
        return DmError(f"`{last.value}` needs brackets after `|>`.", last.span, f"write `{last.value}()`")
    if "LITERAL" in expected:
        return _missing_value_error(token, last, opener, at_end or starts_line)
    if opener and token.type in (")", "]", "VALUE_END"):
        note = f"the `{opener.value}` at {opener.span} needs a `{CLOSING_BRACKETS[opener.value]}` first"
        return DmError(f"This `{token.value}` closes the wrong bracket.", token.span, note)
    if token.type in (")", "]"):
        return DmError(f"This `{token.value}` closes nothing.", token.span)
    if first.type == "NAME" and len(statement) == 1 and token.type in ("NAME", "TEXT_START", "LITERAL"):
        if hint := suggest(first.value, [*STATEMENT_KEYWORDS, "if", "for"]):
            return DmError(f"No statement starts with `{first.value}`.", first.span, hint)
        if re.compile(r"[\w ]*=(?!=)").match(token.span.source.text, token.span.start):
            return DmError("A name cannot hold spaces.", first.span.through(token.span), "join the words with `_`")
    return _misplaced_token_error(token, statement, opener, expected)


def _statement_start_error(token: Token) -> DmError:
    if token.type in (")", "]", "}"):
        return DmError(f"This `{token.value}` closes nothing.", token.span)
    if token.type == "else":
        return DmError("This `else` follows no `if` or `check`.", token.span)
    hint = "put `{` at the end of the line before" if token.type == "{" else CONTINUE_LINE_HINT
    return DmError(f"A statement cannot start with `{token.value}`.", token.span, hint)


def _missing_value_error(token: Token, last: Token, opener: Token | None, line_ended: bool) -> DmError:
    if line_ended or token.type == "}":
        return DmError(f"A value is missing after `{last.value}`.", last.span)
    hint = {"if": "inside an expression, write `If(condition, a, b)`", "=": "write `==` to compare"}.get(token.type)
    if token.type == "{":
        hint = "a list is written `[1, 2]`"
    elif opener and opener.type == "VALUE_START":
        hint = _LITERAL_BRACE_HINT
    elif token.type in RESERVED_WORDS and not hint:
        hint = f"`{token.value}` is a keyword"
    return DmError(f"A value is missing before `{token.value}`.", token.span, hint)


def _misplaced_token_error(
    token: Token, statement: Sequence[Token], opener: Token | None, expected: Set[str]
) -> DmError:
    first, last = statement[0], statement[-1]
    form = f"write `{_STATEMENT_FORMS[first.type]}`" if first.type in _STATEMENT_FORMS else None
    if token.type in ("END", "EOF"):
        return DmError("This statement ends too early.", last.span, form)
    shown = "This text" if token.type == "TEXT_START" else f"`{token.value}`"
    if token.type in _COMPARISONS and "and" in expected:
        return DmError("Comparisons cannot be chained.", token.span, "join two with `and`, as in `a < x and x < b`")
    if token.type == "=" and "==" in expected:
        return DmError("`=` defines a name, and does not compare.", token.span, "write `==`")
    if opener and opener.type == "VALUE_START":
        return DmError(f"{shown} cannot stand here, in the braces of a text.", token.span, _LITERAL_BRACE_HINT)
    if token.type == "COLUMN" and last.type == "NAME":
        hint: str | None = "put a comma between arguments; `table:name` has no space before the colon"
        return DmError("A comma or an operator is missing before this column.", token.span, hint)
    if token.type in _VALUE_STARTS and "+" in expected and (opener or not form):
        missing = "A comma or an operator" if opener else "An operator or a new line"
        quoted = last.type == "NAME" and re.match(r"\w", token.value) and statement[-2:][0].value == ":"
        hint = 'a column whose name has spaces is written `:"Any name"`' if quoted else None
        return DmError(f"{missing} is missing before {shown[0].lower()}{shown[1:]}.", token.span, hint)
    return DmError(f"{shown} cannot stand here.", token.span, form)
