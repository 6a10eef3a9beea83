program "Seattle weather"

days = Table("Vega.seattle-weather")

page "A year in Seattle" {
  """Four years of daily weather in Seattle. The records are NOAA's, by way of
  [vega-datasets](https://github.com/vega/vega-datasets), which added the kind of weather to each day."""

  input year = Choice(Unique(Year(days:date)), default = @2015)
  input weather = Dropdown(days:weather)

  alike = days |> Where(:weather in weather)
  shown = alike |> Where(:date in year)
  before = alike |> Where(:date in year - 1y)
  months = shown |> Group(month = Month(:date), dry = Count(where = :precipitation == 0),
    rain = Sum(:precipitation), high = Mean(:temp_max), low = Mean(:temp_min), wind = Mean(:wind))

  Row {
    Value(Count(shown, where = :precipitation == 0), title = "Dry days",
      compare = Count(before, where = :precipitation == 0), trend = months:dry, id = "dry")
    Value(Mean(shown:temp_max), title = "Mean high", format = "0.0 °C",
      compare = Mean(before:temp_max), trend = months:high, id = "high")
    Value(Sum(shown:precipitation), title = "Rain", format = "#,##0 mm", down_is_good = true,
      compare = Sum(before:precipitation), trend = months:rain, id = "rain")
    Value(Mean(shown:wind), title = "Mean wind", format = "0.0 m/s", down_is_good = true,
      compare = Mean(before:wind), trend = months:wind, id = "wind")
  }
  Row(widths = [2, 1]) {
    Layer(
      Bar(months, y = :rain, y_title = "Rain (mm)", color = "#a5cdfb"),
      Line(months, y = [:high, :low], y_title = "°C", axis = "right", curve = "smooth",
        palette = ["#cf3f4b", "#3a6fe0"]),
      title = "Rain and temperature", id = "months")
    Pie(Distinct(shown:weather), select = weather, title = "Kinds of day", subtitle = "Click one to filter", id = "kinds")
  }
  Calendar(shown, x = :date, y = :temp_max, title = "Daily highs", y_title = "°C",
    palette = ["#6ea4f2", "#f7ecc0", "#e2552f"], id = "highs")
  Row {
    Histogram(shown, x = :temp_max, color = :weather, x_title = "High (°C)", y_title = "Days",
      title = "How warm each kind of day gets", id = "warmth")
    Grid(shown |> Top(7, by = :precipitation),
      columns = [:date, Field(:temp_max, title = "High (°C)"), Field(:precipitation, title = "Rain (mm)", cell = "bar")],
      title = "The wettest days", id = "wettest")
  }
}
