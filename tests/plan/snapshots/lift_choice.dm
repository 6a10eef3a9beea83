# An input that is a plain value becomes a column of the table of states.
sales = Table("T.sales")
input least = Choice([1, 3])
Value(Count(Where(sales, :units >= least)))
