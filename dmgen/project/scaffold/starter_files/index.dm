program "Cars"

# Vega.cars ships with dmgen. Save a file as sources/Shop/orders.csv, and it is Table("Shop.orders").
cars = Table("Vega.cars")

page "Overview" {
  input origin = Dropdown(cars:Origin)
  shown = cars |> Where(:Origin in origin)

  "Edit `sites/index.dm` while `dmgen serve --watch` runs, and this page follows."

  Row {
    Value(Count(shown), title = "Models")
    Value(Mean(shown:Miles_per_Gallon), title = "Miles per gallon")
    Value(Median(shown:Horsepower), title = "Median horsepower")
  }
  Row {
    Line(shown, x = Year(:Year), y = Mean(:Miles_per_Gallon), title = "Fuel economy by year")
    Scatter(shown, x = :Horsepower, y = :Miles_per_Gallon, color = :Origin, title = "Power against economy")
  }
  Grid(shown |> Top(10, by = :Miles_per_Gallon) |> Select(:Name, :Origin, :Miles_per_Gallon), title = "The thriftiest")
}
