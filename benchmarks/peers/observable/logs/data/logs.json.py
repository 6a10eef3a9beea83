import json
import os
import sys

import duckdb

db = duckdb.connect()
db.execute("SET enable_progress_bar = false")
db.execute(
    """
    CREATE TABLE facts AS
    SELECT address, day, status, url, missing, referrer, count(*) AS n
    FROM (SELECT address, time[2:12] AS day, status, split_part(request, ' ', 2) AS url,
                 if(status = '404', url, NULL) AS missing, referrer
          FROM read_csv(?, delim = ' ', quote = '"', header = false, all_varchar = true, names = [
              'address', 'ident', 'user', 'time', 'zone', 'request', 'status', 'bytes', 'referrer', 'agent']))
    GROUP BY GROUPING SETS (address, day, status, url, missing, referrer)
""",
    [os.environ["DATA_FILE"]],
)


def top(column):
    rows = db.sql(f"SELECT {column}, n FROM facts WHERE {column} IS NOT NULL ORDER BY n DESC, 1 LIMIT 20").fetchall()
    return [{column: key, "requests": n} for key, n in rows]


json.dump(
    {
        "addresses": db.sql("SELECT count(address) FROM facts").fetchall()[0][0],
        "days": db.sql(
            "SELECT strptime(day, '%d/%b/%Y')::DATE, n FROM facts WHERE day IS NOT NULL ORDER BY 1"
        ).fetchall(),
        **{column: top(column) for column in ("status", "url", "missing", "referrer")},
    },
    sys.stdout,
    default=str,
)
