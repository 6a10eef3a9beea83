"""Hints for the names of functions and arguments that people know from SQL, Python and spreadsheets."""

from __future__ import annotations

from dmgen.language.syntax.errors import DESCENDING_HINT

# What to write instead of each name. The keys are in lower case and have no underscores.
FOREIGN_NAMES = {
    name: replacement
    for names, replacement in {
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
        "concatenate": 'the values in a text, as in "{:a} {:b}"',
        "stringagg listagg groupconcat textjoin": "`Concat`",
        "boolor": "`Any`",
        "booland": "`All`",
        "melt pivotlonger": "`Unpivot`",
        "radians": "`x * Pi() / 180`",
        "degrees": "`x * 180 / Pi()`",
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
        "datetrunc": "`Year`, `Month`, `Week`, `Day` or `Period`",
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
} | dict.fromkeys(["desc", "descending", "ascending", "reverse"], DESCENDING_HINT)
