# A median cannot be combined from groups, so the rows are joined to the states.
sales = Table("T.sales")
input shop = Dropdown(sales:shop)
Value(Median(Where(sales, :shop in shop):units))
