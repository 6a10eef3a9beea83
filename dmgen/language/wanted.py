"""The kinds of value that a function can ask for, and how to get one from another."""

from dmgen.plan.types import BOOL, DATE, DURATION, INT, NULL, TEXT, list_of

# For each: the kinds of type that it takes, its words for them, and the type that a bare null gets.
_ARGUMENT_TYPES = {
    "number": (("int", "float", "decimal"), "a number", INT),
    "int": (("int",), "a whole number", INT),
    "text": (("text",), "text", TEXT),
    "bool": (("bool",), "true or false", BOOL),
    "moment": (("date", "time"), "a date or time", DATE),
    "duration": (("duration",), "a duration", DURATION),
    "list": (("list",), "a list", list_of(NULL)),
}
_CONVERSION_HINTS = {
    ("text", "number"): "convert it with `ToNumber(...)`",
    ("text", "int"): "convert it with `ToNumber(...)`",
    ("text", "moment"): "convert it with `ToDate(...)`, or write a date as `@2017-07-04`",
    ("int", "moment"): "write a year as `@2017`, or convert a number with `ToDate(...)`",
    ("int", "duration"): "give it a unit, as in `7d`",
    ("float", "int"): "round it with `Round(...)`",
    ("decimal", "int"): "round it with `Round(...)`",
    ("bool", "number"): "convert it with `ToNumber(...)`, which makes true 1 and false 0",
    ("int", "text"): "convert it with `ToText(...)`",
    ("int", "bool"): "compare it, as in `:a > 0`",
    ("text", "bool"): 'compare it, as in `:a == "x"`',
}
