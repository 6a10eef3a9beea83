# A daily range has too many states, so the page merges partial aggregates.
sales = Table("T.sales")
input when = DateRange(sales:day, step = "day")
Grid(sales |> Where(:day in when) |> Group(:shop, mean = Mean(:units)) |> Sort(:mean), publish = "all groups")
