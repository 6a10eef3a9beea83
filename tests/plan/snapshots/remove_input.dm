# A chart that sets an input is not filtered by it.
sales = Table("T.sales")
input shop = Dropdown(sales:shop)
Bar(sales |> Where(:shop in shop) |> Group(:shop, n = Count()), x = :shop, y = :n, select = shop)
