# A user's SQL is opaque, so it is written out once for each state.
sales = Table("T.sales")
input least = Choice([1, 3])
Grid(Sql("select count(*) as n from {sales} where units >= {least}"))
