"""The page for a web server's access log."""

from __future__ import annotations

from dmgen.project.scaffold.dashboard.group_sizes import MIN_GROUP_SIZE

_LOG_PAGE = """\
missing = rows |> Where(:status == 404)

Row {{
  Value(Count(rows), title = "Requests")
  Value(CountDistinct(rows:address), title = "Addresses")
  Value(Count(rows, where = :status >= 400) / Count(rows), title = "Failed", format = "percent")
  Value(Total(rows:bytes) / 1_000_000, title = "Sent", format = "#,##0.0 MB")
}}
Row(widths = [2, 1]) {{
  Line(rows, x = {grain}(:time), y = Count(), y_title = "Requests", title = "Requests by {period}")
  Bar(Distinct(rows:status), y_title = "Requests", title = "Status codes")
}}
Row {{
  Grid(Distinct(rows:path) |> Where(:count >= {min_count}) |> Take(10), title = "Most requested",
    subtitle = "{min_count} times or more")
  Grid(Distinct(missing:path) |> Where(:count >= {min_count}) |> Take(10), title = "Not found",
    subtitle = "{min_count} times or more")
}}"""


def log_page(grain: str) -> list[str]:
    return _LOG_PAGE.format(grain=grain, period=grain.lower(), min_count=MIN_GROUP_SIZE).split("\n")
