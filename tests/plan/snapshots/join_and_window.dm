# Order travels as columns through a join and a window.
sales = Table("T.sales")
Grid(sales |> Join(Table("T.shops"), on = :shop) |> Derive(running = Sum(:units, order = :day, per = :city)) |> Select(:id, :running))
