program "Web traffic"

log = Table("Hexarc.log")

page "Missing pages" {
  "Which URLs most often returned 404? The access log behind these figures is **synthetic**."

  input days = DateRange(log:time, step = "week", label = "Weeks")

  shown = log |> Where(:time in days)
  missing = shown |> Where(:status == 404)
  daily = shown |> Group(day = Day(:time), requests = Count(), missing = Count(where = :status == 404),
    visitors = CountDistinct(:address))

  Row {
    Value(Count(shown), title = "Requests", trend = daily:requests, id = "requests")
    Value(CountDistinct(shown:address), title = "Visitors", trend = daily:visitors, id = "visitors")
    Value(Count(missing), title = "Not found", trend = daily:missing, id = "missing")
    Value(Count(missing) / Count(shown), title = "Share not found", format = "percent",
      trend = daily:missing / daily:requests, id = "share")
  }
  Row {
    Bar(Distinct(missing:url) |> Take(10), x = :count, y = :url, x_title = "Requests", y_title = "",
      title = "URLs that returned 404", id = "urls")
    Bar(shown, x = Day(:time), y = Count(), color = :status, select = days, y_title = "Requests",
      palette = ["#3a6fe0", "#a5cdfb", "#f5a031", "#cf3f4b"],
      title = "Requests by status", subtitle = "Drag across some days to look at their weeks", id = "statuses")
  }
  Row {
    Grid(Distinct(missing |> Where(:referrer != null), :referrer, :url) |> Take(8), Field(:count, title = "Requests"),
      title = "Where the broken links are", id = "referrers")
    Heatmap(shown, x = Part(:time, "hour"), y = Week(:time), x_title = "Hour of the day (UTC)", y_title = "Week",
      title = "When people visit", id = "hours")
  }
}
