"""Turns a plan into a query that the page evaluates, for inputs with too many states to precompute.

An input is *live* if the page evaluates it. A plan or an expression is *static* if no live input affects it, and the
engine then computes it at build time.

Module         What it does
normalize      moves static steps below the conditions on live inputs
first_rows     trims the table under a `Take` or a top-N to the rows that some state shows
pushdown       computes expressions and applies conditions at the static tables under a plan
reach          finds the rows that some state can select
thresholds     rounds the values that are compared with a slider to its steps
picked_values  pushes expressions through `First`, `Last`, `Min` and `Max` too, for operations that the page declines
split          goes down a normalized plan, and leaves the page only the steps that it must evaluate. It uses:
  needs          which columns an expression needs, and in which form
  static_parts   turns the static parts of expressions into columns
  stages         rewrites an aggregate as a merge of small groups
  reads          replaces a static table with a read of a stored table
sources        rewrites those reads over one base table, so that views can share them
disclosure     finds what the stored tables would reveal beyond what the view displays
column_labels  names the stored columns as the author would
program        writes the queries as JSON for templates/scripts/query/
"""
