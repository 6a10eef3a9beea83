# A sum under a drop-down is grouped once, then combined for each state.
sales = Table("T.sales")
input shop = Dropdown(sales:shop)
Value(Sum(Where(sales, :shop in shop):price))
