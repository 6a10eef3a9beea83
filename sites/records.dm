program "Ministry records"

records = Table("Ministry.records")

check Count(records |> Where(:closed < :created)) == 0 else "A record was closed before it was created"

page "Records created" {
  "How many records were created in July 2017? The issue tracker behind these figures is **synthetic**."

  input month = Choice(Unique(Month(records:created)), default = @2017-07)
  input product = Dropdown(records:product)

  chosen = records |> Where(:product in product) |> Derive(days = (:closed - :created) / 1d)
  shown = chosen |> Where(:created in month)
  before = chosen |> Where(:created in month - 1mo)

  Row {
    Value(Count(shown), title = "Created in {month}", compare = Count(before), down_is_good = true, id = "created")
    Value(Count(shown, where = :type == "Bug"), title = "Bugs",
      compare = Count(before, where = :type == "Bug"), down_is_good = true, id = "bugs")
    Value(Median(shown:days), title = "Median time to close", format = "0.0 days",
      compare = Median(before:days), down_is_good = true, id = "speed")
    Value(Count(shown, where = :status == "Resolved") / Count(shown), title = "Resolved", format = "percent",
      compare = Count(before, where = :status == "Resolved") / Count(before), id = "resolved")
  }
  Bar(chosen, x = Month(:created), y = Count(), color = :type, select = month, y_title = "Records",
    title = "Records by month", subtitle = "Click a month to look at it", id = "months")
  Row {
    Bar(shown, x = Day(:created), y = Count(), y_title = "Records", title = "Each day of {month}", id = "days")
    Bar(Distinct(shown:product), x = :count, y = :product, select = product, x_title = "Records", y_title = "",
      title = "By product", id = "products")
    Pie(Distinct(shown:status), title = "Where they stand now", id = "statuses")
  }
}

page "Still open" {
  open = records |> Where(:closed == null)

  "**{Count(open)}** of the {Count(records)} synthetic records are not closed."
  Row {
    Heatmap(open, x = :priority, y = :product, labels = true, title = "By product and priority", id = "backlog")
    Bar(open, x = Quarter(:created), y = Count(), color = :type, y_title = "Records", title = "By age", id = "ages")
  }
  Grid(open |> Sort(:created), columns = [:id, :product, :type, :priority, :status, :created], rows = 10,
    title = "Oldest first", id = "open")
}
