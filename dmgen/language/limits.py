"""The limits of a program. Each is far above what a person writes, and low enough for a quick refusal."""

PROGRAM_CHARACTERS = 1_000_000
BRACKET_DEPTH = 100
SYNTAX_ERRORS = 50
# Expressions, pipeline steps and definitions that wait for one another.
EVALUATION_DEPTH = 2_000
CALL_DEPTH = 200
EVALUATION_STEPS = 300_000
PLAN_DEPTH = 600
# The parts of one expression, once the definitions that it uses are written out.
EXPRESSION_SIZE = 50_000
# The times that a query reads a table, once the definitions that it uses are written out.
TABLE_READS = 10_000
# The options for which a step is evaluated one by one, because it needs a constant such as a column's name.
UNROLLED_OPTIONS = 200
PIVOT_COLUMNS = 1_000
