"""The limits of a program. Each is far above what a person writes, and low enough for a quick refusal."""

PROGRAM_CHARACTERS = 1_000_000
# Names, numbers and signs. What stands inside a text does not count.
PROGRAM_TOKENS = 100_000
BRACKET_DEPTH = 100
IMPORT_DEPTH = 100
# After so many in one file, it is read no further.
ERRORS = 100
# Expressions, pipeline steps and definitions that wait for one another.
EVALUATION_DEPTH = 2_000
CALL_DEPTH = 200
EVALUATION_STEPS = 200_000
PLAN_DEPTH = 600
BLOCK_DEPTH = 300
# The parts of one expression, once the definitions that it uses are written out.
EXPRESSION_SIZE = 50_000
# The times that a query reads a table, once the definitions that it uses are written out.
TABLE_READS = 10_000
JOINS = 100
JOINED_COLUMNS = 2_000
# The options for which a step is evaluated one by one, because it needs a constant such as a column's name.
UNROLLED_OPTIONS = 200
# Over all the rounds of the loops that print or notify.
LOOPED_STATEMENTS = 1_000_000
PIVOT_COLUMNS = 1_000
LIST_DEPTH = 3
SERIES_STEPS = 10_000_000
# Of a text that `+`, braces or `Replace` makes.
TEXT_BYTES = 1_000_000
# The engine's form of one expression.
COMPILED_CHARACTERS = 5_000_000
SQL_DEPTH = 1_000
RECURSIVE_SQL_SECONDS = 10
