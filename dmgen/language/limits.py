"""Limits on the size of a program. Each is far above what a person writes, but low enough to fail quickly."""

PROGRAM_CHARACTERS = 1_000_000
# The characters inside a text literal do not count.
PROGRAM_TOKENS = 100_000
BRACKET_DEPTH = 100
IMPORT_DEPTH = 100
# Parsing or evaluating a file stops after this many errors.
ERRORS = 100
# Expressions, pipeline steps and definitions that are being evaluated at once.
EVALUATION_DEPTH = 2_000
CALL_DEPTH = 200
EVALUATION_STEPS = 200_000
PLAN_DEPTH = 600
BLOCK_DEPTH = 300
# The nodes of one expression, with all definitions inlined.
EXPRESSION_SIZE = 50_000
# How often one query reads a table, with all definitions inlined.
TABLE_READS = 10_000
JOINS = 100
JOINED_COLUMNS = 2_000
# The options for which a step is evaluated one by one, because it needs a constant such as a column's name.
UNROLLED_OPTIONS = 200
# Counted over all iterations of the loops that print or notify.
LOOPED_STATEMENTS = 1_000_000
LOOP_ITERATIONS = 1_000
PIVOT_COLUMNS = 1_000
# A table that is written in a program, and those of its rows that hold more than literals.
INLINE_CELLS = 10_000
COMPUTED_INLINE_ROWS = 100
LIST_DEPTH = 3
SERIES_STEPS = 10_000_000
# The size of a string that `+`, interpolation or `Replace` produces.
TEXT_BYTES = 1_000_000
# The length of the SQL for one expression.
COMPILED_CHARACTERS = 5_000_000
SQL_DEPTH = 1_000
RECURSIVE_SQL_SECONDS = 10
