"""What people bring from SQL, Python and spreadsheets, and how it is written here."""

from __future__ import annotations

import re

from dmgen.errors import DmError

_IF = "inside an expression, write `If(condition, a, b)`; in a page, `if condition { ... }`"
_PIPE = "write `|>` to pass a table on"
_COMMENT = "a comment starts with `#`"
_FUNCTION = "write `function Name(a, b) = a + b`"
_RANGE = "write both ends of a range, as in `t[0..10]`"
_DESCENDING = "write `Desc(:name)` for largest first, and `:name` for smallest first"
_WINDOW = 200

# The first pattern that touches a mistake explains it. Its group `it`, or else the whole match, is what is underlined.
_FOREIGN_SYNTAX = {
    r"^\s*(?P<it>(?i:select))\s.*": 'write `t |> Where(:a > 1) |> Select(:a)`, or `Sql("select ... from {t}")`',
    r"^\s*(?P<it>from) \w+ import .*": 'write `import "../_lib/common.dm"`',
    r"^\s*(?P<it>//|/\*|--(?=\s))": _COMMENT,
    r"^\s*(?P<it>=)[A-Za-z(]": "a formula needs no `=`; write `Sum(table:name)`, or `name = ...` to define it",
    r"\b(?P<it>let|var|const|val) \w+": "a definition needs no keyword: write `name = value`",
    r"\b(?P<it>def|func|fn|lambda) \w+": _FUNCTION,
    r"\b(?P<it>return) .": "write `function Name(a) = a + 1`; a function with braces is a visualization",
    r"\bfunction .*(?P<it>=>|->|:\s*$)": _FUNCTION,
    r"^\s*(?:if|for|else|page)\b.*(?P<it>:)\s*$": "a block stands in braces, as in `if condition { ... }`",
    r"\b(?P<it>elif|elsif|elseif)\b\W*": "write `else if`",
    r"(?i:\b(?P<it>case when))\b": "write `Case(condition, value, ..., otherwise)`",
    r"(?<=[\w)\"] )(?P<it>if|(?i:then))\b": _IF,
    r"\b(?P<it>f)\"": 'every text takes values in braces, as in "Total: {x}"',
    r"(?P<it>:[,.]+\d*[fd%]?)\}": 'write `{Format(x, ",.2f")}`',
    r"\bin\s*(?P<it>\()[^()]*,": "a list stands in square brackets, as in `:a in [1, 2]`",
    r"(?i:\bcount)\((?P<it>\*)": "write `Count()`",
    r"(?i:\b(?P<it>distinct)) :?": "write `CountDistinct(:a)`, or `Unique(table:a)`",
    r"\((?P<it>\*)\)": "a table has all its columns unless `Select` or `Drop` says otherwise",
    r"\b(?P<it>AND|OR|NOT|IN|And|Or|Not|In)\b ?:?": "`and`, `or`, `not` and `in` are written in small letters",
    r"(?i:\bis)\b": "write `== null` or `!= null`",
    r"(?i:\bi?like)\b": "write `Contains(:a, text)` or `Matches(:a, pattern)`",
    r"(?i:\bbetween)\b": "write `:a >= low and :a <= high`",
    r"(?i:\bas)\b": "name a column with `name = value`",
    r"(?i:\b(?:desc|asc))\b": _DESCENDING,
    r"<>|!==|~=": "write `!=`",
    r"===": "write `==`",
    r"=<|=>": "write `<=` or `>=`",
    r"%>%|->": _PIPE,
    r"\*\*|\^": "write `Pow(x, y)`",
    r"//": f"write `Floor(a / b)`; {_COMMENT}",
    r"[-+*/]=|\+\+": "definitions do not change, so give the new value a name of its own",
    r":=": "write `name = value`",
    r"&&?": "write `and` between conditions, or `+` between texts",
    r"\|\|": "write `or` between conditions, or `+` between texts",
    r"\|(?!>)": f"{_PIPE}, or `or` between conditions",
    r"!(?!=)": "write `not`",
    r"(?<!\?)\?(?!\?)": "write `If(condition, a, b)`, or `??` to replace null",
    r"'[^']*'|[“„‘][^”“’]*[”“’]": 'write text in straight double quotes, as in "text"',
    r"`[^`]*`": 'write `:"Any name"` for a column',
    r"\[(?P<it>\d*:\d*|\.\.\w*|\w+\.\.)\]": _RANGE,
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

# By name, in small letters and without underscores.
FOREIGN_NAMES = {
    name: written
    for names, written in {
        "avg average": "`Mean`",
        "filter having": "`Where`",
        "groupby summarize summarise aggregate agg": "`Group`",
        "head limit": "`Take`",
        "orderby sortby sortvalues arrange": "`Sort`",
        "asc": "the column alone: `Sort` puts the smallest first",
        "mutate assign": "`Derive`",
        "merge innerjoin": "`Join`",
        "leftjoin": '`Join` with `kind = "left"`',
        "vlookup xlookup": "`Lookup`",
        "len": "`Length` for a text, or `Count` for a table",
        "nunique countunique": "`CountDistinct`",
        "valuecounts": "`Distinct`",
        "sumif sumifs countif countifs averageif": "an aggregate with `where`, as in `Sum(t:a, where = :b > 1)`",
        "coalesce ifnull nvl fillna iferror": "`value ?? otherwise`",
        "isnull isna isblank": "`value == null`",
        "concat concatenate": 'the values in a text, as in "{:a} {:b}"',
        "percentile": "`Quantile`",
        "stdev std": "`StdDev`, which is that of a sample",
        "stdevp stddevp stddevpop": "`StdDev(x) * Sqrt((Count(x) - 1) / Count(x))`",
        "var variance": "`Pow(StdDev(x), 2)`, which is that of a sample",
        "mode": "`Distinct(table:a)[0]:a`",
        "cumsum runningsum": "`Running`",
        "ln": "`Log`",
        "log10": "`Log(x, 10)`",
        "log2": "`Log(x, 2)`",
        "trunc rounddown": "`If(x < 0, Ceil(x), Floor(x))`",
        "roundup": "`If(x < 0, Floor(x), Ceil(x))`",
        "ceiling": "`Ceil`",
        "minute second weekday dayofweek dayofyear weeknum": '`Part(date, "...")` with the name of the unit',
        "iif ifs ifelse": "`If` or `Case`",
        "cast str float": "`ToNumber`, `ToText` or `ToDate`",
        "int": "`ToNumber` for a text, or `Floor` to round down",
        "datediff": "`Diff(start, end, unit)`, which counts whole units and not boundaries",
        "datetrunc": "`Year`, `Month`, `Week` or `Day`",
        "left right mid substr": "`Substring`, which counts from 0",
        "readcsv": '`Table("Service.name")` for sources/Service/name.csv',
        "none null nil nan na": "`null`",
        "true": "`true`",
        "false": "`false`",
        "now": "`$Now`",
        "today currentdate": "`Day($Now)`",
    }.items()
    for name in names.split()
}

FOREIGN_ARGUMENTS = {
    "how": "write `kind` in its place",
    "partition": "write `per = :name`",
    "order_by": "write `order = :name`",
    "filter": "write `where = condition`",
} | dict.fromkeys(["desc", "descending", "ascending", "reverse"], _DESCENDING)


def explain_foreign_syntax(error: DmError) -> DmError:
    """A mistake of syntax, in terms of the habit behind it if there is one."""
    assert error.span
    source, place, _ = error.span
    start = max(source.text.rfind("\n", 0, place) + 1, place - _WINDOW)
    line = source.text[start : place + _WINDOW].partition("\n")[0]
    # What stands in a closed text without braces is nobody's habit.
    line = re.sub(r'"[^"{]*"', lambda text: f'"{" " * (len(text[0]) - 2)}"', line)
    for pattern, hint in _FOREIGN_SYNTAX.items():
        for match in re.finditer(pattern, line):
            if match.start() <= place - start < match.end():
                first, last = match.span("it" if match.groupdict() else 0)
                span = error.span._replace(start=start + first, end=start + last)
                return DmError(f"`{span.text.strip('`')}` has no meaning here.", span, hint)
    return error
