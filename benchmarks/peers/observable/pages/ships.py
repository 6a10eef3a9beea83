"""Write a small JSON file for each ship, and print the paths of the ship pages."""

import json
import os
from pathlib import Path

import duckdb

db = duckdb.connect()
db.execute("SET enable_progress_bar = false")
db.read_parquet(os.environ["DATA_FILE"]).create_view("games")
rows = db.sql("""
    WITH months AS (SELECT ship, date_trunc('month', played)::DATE AS month, count(*) AS n FROM games GROUP BY ALL),
         epitaphs AS (SELECT ship, epitaph, count(*) AS n FROM games GROUP BY ALL)
    SELECT ship, to_json({games: games, months: months, epitaphs: epitaphs, best: best})
    FROM (SELECT ship, count(*) AS games, max_by({player: player, played: played, score: score}, score, 20) AS best
          FROM games GROUP BY ship)
    JOIN (SELECT ship, list({month: month, games: n} ORDER BY month) AS months FROM months GROUP BY ship) USING (ship)
    JOIN (SELECT ship, min_by({epitaph: epitaph, games: n}, (-n, epitaph), 10) AS epitaphs
          FROM epitaphs GROUP BY ship) USING (ship)
    ORDER BY ship
""").fetchall()
folder = Path(__file__).parent / "data/ships"
folder.mkdir(parents=True, exist_ok=True)
(folder / "index.json").write_text(json.dumps([ship for ship, _ in rows]))
for ship, data in rows:
    (folder / f"{ship}.json").write_text(data)
    print(f"/ship/{ship}")
