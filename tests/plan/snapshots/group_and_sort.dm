# With no input, a plan goes to the compiler as it is.
sales = Table("T.sales")
Grid(sales |> Where(:units > 1) |> Group(:shop, n = Count(), total = Sum(:price)) |> Sort(Desc(:total)) |> Take(2))
