"""The passes that rewrite a plan. Each is a pure function, which its caller applies where it is needed.

Module               Entry point             What it does
lifting/             lift                    turns parameters into columns, so that one query covers all states
page/                split_plan              splits a plan into tables to store, and a query for the page to run
pull_up              pull_up                 moves the conditions on parameters to the top, for lifting
bind_inputs          bind_inputs             replaces inputs with one choice each
two_stage_aggregate  in_two_stages           computes an aggregate from the aggregates of smaller groups
remove_input         without_input           removes the conditions on one input
windows              with_fewer_windows      drops unused windows, and turns totals by group into joins
row_limit            with_row_limit          stops a query early once it has too many rows
used_columns         used_columns            finds the stored columns that a plan needs from a database

Two more passes serve only Spark, and are in engines/spark/rewrites.py.
"""
