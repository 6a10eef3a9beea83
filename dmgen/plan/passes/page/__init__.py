"""Turns a plan into a query that the page evaluates, for inputs with too many states to precompute.

An input is *live* if the page evaluates it. A plan or an expression is *static* if no live input affects it, and the
engine then computes it at build time.

Module        What it does
normalize     moves static steps below the conditions on live inputs
pushdown      computes expressions and applies conditions at the static tables under a plan
split         replaces each static table with a read of a stored table, which has only what the query needs
sources       rewrites those reads over one base table, so that views can share them
disclosure    finds what the stored tables would reveal beyond what the view displays
program       writes the queries as JSON for templates/scripts/query/
"""
