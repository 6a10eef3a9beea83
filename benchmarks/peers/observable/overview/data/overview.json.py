"""One scan makes a small cube, from which all 30 filter choices are answered ahead of time."""

import json
import os
import sys

import duckdb

db = duckdb.connect()
db.execute("SET enable_progress_bar = false")
db.execute(f"""
    CREATE TABLE facts AS
    SELECT genome, difficulty, epitaph, month, level, system, ship,
           count(*) AS games, sum(score) AS score, sum(minutes) AS minutes
    FROM (SELECT *, date_trunc('month', played)::DATE AS month FROM '{os.environ["DATA_FILE"]}')
    GROUP BY genome, difficulty, GROUPING SETS ((epitaph), (month), (level), (system), (ship))
""")
PANELS = {  # name: (cube column, key, values, order, rows kept)
    "totals": ("level", "'all'", "n, sum(score) / n, sum(minutes)", "key", 1),
    "epitaphs": ("epitaph", "epitaph", "n", "n DESC, key", 10),
    "months": ("month", "month", "n", "key", None),
    "levels": ("level", "level", "round(sum(score) / n)", "key", None),
    "systems": ("system", "system", "n", "n DESC, key", None),
    "ships": ("ship", "ship", "n, round(sum(score) / n)", "n DESC, key", 20),
}
views = {}
for name, (column, key, values, order, top) in PANELS.items():
    rows = db.sql(f"""
        SELECT coalesce(genome, 'All'), coalesce(difficulty, 'All'), {key} AS key, sum(games) AS n, {values}
        FROM facts WHERE {column} IS NOT NULL GROUP BY key, CUBE (genome, difficulty)
        {f"QUALIFY row_number() OVER (PARTITION BY genome, difficulty ORDER BY {order}) <= {top}" if top else ""}
        ORDER BY {order}
    """).fetchall()
    for genome, difficulty, key, _, *values in rows:
        views.setdefault(genome, {}).setdefault(difficulty, {}).setdefault(name, []).append([key, *values])
json.dump(views, sys.stdout, default=str, separators=(",", ":"))
