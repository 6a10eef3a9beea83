# A limit applies within each state.
sales = Table("T.sales")
input shop = Dropdown(sales:shop)
Grid(sales |> Where(:shop in shop) |> Sort(Desc(:id)) |> Take(1) |> Select(:id))
