"""Writes the messages and hints for syntax errors."""

from __future__ import annotations

import re
from collections.abc import Sequence, Set

from dmgen.errors import DmError, Span, suggest
from dmgen.language.syntax.lexer import CLOSING_BRACKETS, RESERVED_WORDS, STATEMENT_KEYWORDS, Token

CONTINUE_LINE_HINT = "to continue a line, end it with the operator"

_STATEMENT_FORMS = {
    "program": 'program "Title"',
    "import": 'import "../_lib/common.dm"',
    "publish": 'publish "rows"` or `publish "all groups"',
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

_IF_HINT = "inside an expression, write `If(condition, a, b)`; in a page, `if condition { ... }`"
_PIPE_HINT = "write `|>` to pass a table on"
_COMMENT_HINT = "a comment starts with `#`"
_FUNCTION_HINT = "write `function Name(a, b) = a + b`"
DESCENDING_HINT = "write `Desc(:name)` for largest first, and `:name` for smallest first"
# How many characters on each side of an error are searched for foreign syntax.
_SEARCH_RADIUS = 200

# Syntax from other languages, with hints. The first pattern whose match covers the error is used, and its group `it`,
# or else the whole match, is underlined.
_FOREIGN_SYNTAX = {
    r"^\s*(?P<it>(?i:select))\s.*": 'write `t |> Where(:a > 1) |> Select(:a)`, or `Sql("select ... from {t}")`',
    r"^\s*(?P<it>from) \w+ import .*": 'write `import "../_lib/common.dm"`',
    r"^\s*(?P<it>//|/\*|--(?=\s))": _COMMENT_HINT,
    r"^\s*(?P<it>=)[A-Za-z(]": "a formula needs no `=`; write `Sum(table:name)`, or `name = ...` to define it",
    r"\b(?P<it>let|var|const|val) \w+": "a definition needs no keyword: write `name = value`",
    r"\b(?P<it>def|func|fn|lambda) \w+": _FUNCTION_HINT,
    r"\b(?P<it>return) .": "write `function Name(a) = a + 1`; a function with braces is a visualization",
    r"\bfunction .*(?P<it>=>|->|:\s*$)": _FUNCTION_HINT,
    r"^\s*(?:if|for|else|page)\b.*(?P<it>:)\s*$": "put a block in braces, as in `if condition { ... }`",
    r"\b(?P<it>elif|elsif|elseif)\b\W*": "write `else if`",
    r"(?i:\b(?P<it>case when))\b": "write `Case(condition, value, ..., otherwise)`",
    r"(?<=[\w)\"] )(?P<it>if|(?i:then))\b": _IF_HINT,
    r"\b(?P<it>f)\"": 'every text takes values in braces, as in "Total: {x}"',
    r"(?P<it>:[,.]+\d*[fd%]?)\}": 'write `{Format(x, ",.2f")}`',
    r"\bin\s*(?P<it>\()[^()]*,": "put a list in square brackets, as in `:a in [1, 2]`",
    r"(?i:\bcount)\((?P<it>\*)": "write `Count()`",
    r"(?i:\b(?P<it>distinct)) :?": "write `CountDistinct(:a)`, or `Unique(table:a)`",
    r"\((?P<it>\*)\)": "a table has all its columns unless `Select` or `Drop` says otherwise",
    r"\b(?P<it>AND|OR|NOT|IN|And|Or|Not|In)\b ?:?": "`and`, `or`, `not` and `in` are written in lower case",
    r"(?i:\bis)\b": "write `== null` or `!= null`",
    r"(?i:\bi?like)\b": "write `Contains(:a, text)` or `Matches(:a, pattern)`",
    r"(?i:\bbetween)\b": "write `:a >= low and :a <= high`",
    r"(?i:\bas)\b": "name a column with `name = value`",
    r"(?i:\b(?:desc|asc))\b": DESCENDING_HINT,
    r"<>|!==|~=": "write `!=`",
    r"===": "write `==`",
    r"=<|=>": "write `<=` or `>=`",
    r"%>%|->": _PIPE_HINT,
    r"\*\*|\^": "write `Pow(x, y)`",
    r"//": f"write `Floor(a / b)`; {_COMMENT_HINT}",
    r"[-+*/]=|\+\+": "definitions do not change, so give the new value a name of its own",
    r":=": "write `name = value`",
    r"&&?": "write `and` between conditions, or `+` between texts",
    r"\|\|": "write `or` between conditions, or `+` between texts",
    r"\|(?!>)": f"{_PIPE_HINT}, or `or` between conditions",
    r"!(?!=)": "write `not`",
    r"(?<!\?)\?(?!\?)": "write `If(condition, a, b)`, or `??` to replace null",
    r"'[^']*'|[“„‘][^”“’]*[”“’]": 'write text in straight double quotes, as in "text"',
    r"`[^`]*`": 'write `:"Any name"` for a column',
    r"\[(?P<it>\d*:\d*|\.\.\w*|\w+\.\.)\]": "write both ends of a range, as in `t[0..10]`",
    r"(?<!\d):\d\w*": 'a name that starts with a digit needs quotes, as in `:"2017"`',
    r"@\d{4}-\d\d-\d\d \d\d?:\d\d[\d:]*": "join the day and the time with `T`, as in `@2017-07-04T10:30:00`",
    r"\d+ (?:second|minute|hour|day|week|month|year)s?\b": "write `30s`, `30min`, `12h`, `90d`, `2w`, `1mo` or `1y`",
    r"\d+(?:\.\d+)?%(?=\s*(?:$|[,)]))": "write a fraction, such as `0.1`",
    r"\b\d{1,3}(?:,\d{3})+\b": "write `1000` or `1_000`",
    r"\bTable\((?P<it>[\w.]+)\)": 'a table\'s ID is a text, as in `Table("Service.name")`',
    r"(?P<it>\.[^\W\d]\w*)\(": "write a call as `table |> Take(5)`",
    r"(?<!\.)\.[^\W\d]\w*": "write `table:name` for a column",
    r"(?<![\w.])\.\d+|\d+\.(?![\w.])": "write a digit on both sides of the point, as in `0.5`",
    r"\([^()]*(?P<it>;)": "put a comma between arguments",
}


def indentation(span: Span) -> int:
    """Return the indentation of the line on which a span starts."""
    line = span.source.text[span.start - span.column + 1 : span.start + 1]
    return len(line) - len(line.lstrip())


def unclosed_bracket_error(opener: Token) -> DmError:
    in_text = opener.type == "VALUE_START"
    hint = _LITERAL_BRACE_HINT if in_text else f"add the `{CLOSING_BRACKETS[opener.value]}`"
    return DmError(f"This `{opener.value}` is never closed.", opener.span, hint)


def unexpected_token_error(
    token: Token, statement: Sequence[Token], opener: Token | None, expected: Set[str]
) -> DmError:
    """Return the error for a token that is not among those `expected`.

    `statement` has the tokens before it, and `opener` is the innermost bracket that they leave open.
    """
    if not statement:
        return _statement_start_error(token)
    first, last = statement[0], statement[-1]
    at_end = token.type in ("END", "EOF")
    # A definition on a new line is parsed as a named argument, or fails only at its `=`.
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
        hint: str | None = f"the `{opener.value}` at {opener.span} needs a `{CLOSING_BRACKETS[opener.value]}` first"
        return DmError(f"This `{token.value}` closes the wrong bracket.", token.span, hint)
    if token.type in (")", "]"):
        return DmError(f"This `{token.value}` has no matching opening bracket.", token.span)
    if first.type == "NAME" and len(statement) == 1 and token.type in ("NAME", "TEXT_START", "LITERAL"):
        if hint := suggest(first.value, [*STATEMENT_KEYWORDS, "if", "for"]):
            return DmError(f"No statement starts with `{first.value}`.", first.span, hint)
        if re.compile(r"[\w ]*=(?!=)").match(token.span.source.text, token.span.start):
            return DmError("A name cannot contain spaces.", first.span.through(token.span), "join the words with `_`")
    return _misplaced_token_error(token, statement, opener, expected)


def _statement_start_error(token: Token) -> DmError:
    if token.type in (")", "]", "}"):
        return DmError(f"This `{token.value}` has no matching opening bracket.", token.span)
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
    subject = "This text" if token.type == "TEXT_START" else f"`{token.value}`"
    if token.type in _COMPARISONS and "and" in expected:
        return DmError("Comparisons cannot be chained.", token.span, "join two with `and`, as in `a < x and x < b`")
    if token.type == "=" and "==" in expected:
        return DmError("`=` defines a name, and does not compare.", token.span, "write `==`")
    if opener and opener.type == "VALUE_START":
        return DmError(f"{subject} is not allowed here, in the braces of a text.", token.span, _LITERAL_BRACE_HINT)
    if token.type == "COLUMN" and last.type == "NAME":
        hint: str | None = "put a comma between arguments; `table:name` has no space before the colon"
        return DmError("A comma or an operator is missing before this column.", token.span, hint)
    if token.type in _VALUE_STARTS and "+" in expected and (opener or not form):
        missing = "A comma or an operator" if opener else "An operator or a new line"
        follows_column = last.type == "NAME" and re.match(r"\w", token.value) and statement[-2:][0].value == ":"
        hint = 'a column whose name has spaces is written `:"Any name"`' if follows_column else None
        return DmError(f"{missing} is missing before {subject[0].lower()}{subject[1:]}.", token.span, hint)
    return DmError(f"{subject} is not allowed here.", token.span, form)


def explain_foreign_syntax(error: DmError) -> DmError:
    """Return a more helpful error if a syntax error comes from SQL, Python or spreadsheet syntax."""
    assert error.span
    source, position, _ = error.span
    start = max(source.text.rfind("\n", 0, position) + 1, position - _SEARCH_RADIUS)
    line = source.text[start : position + _SEARCH_RADIUS].partition("\n")[0]
    # Blank out plain text literals, so that their content matches no pattern.
    line = re.sub(r'"[^"{]*"', lambda text: f'"{" " * (len(text[0]) - 2)}"', line)
    for pattern, hint in _FOREIGN_SYNTAX.items():
        for match in re.finditer(pattern, line):
            if match.start() <= position - start < match.end():
                first, last = match.span("it" if match.groupdict() else 0)
                span = error.span._replace(start=start + first, end=start + last)
                return DmError(f"`{span.text.strip('`')}` has no meaning here.", span, hint)
    return error
