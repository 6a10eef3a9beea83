program "Gallery"

cars = Table("Vega.cars")
weather = Table("Vega.seattle-weather")
stocks = Table("Vega.stocks")
power = Table("Vega.iowa-electricity")
barley = Table("Vega.barley")
jobs = Table("Vega.us-employment")
airports = Table("Vega.airports")

page "Bars and lines" {
  """Every visualization, beside the lines that make it. The tables are real, and come from
  [vega-datasets](https://github.com/vega/vega-datasets), which credits their sources."""

  Example {
    Bar(Distinct(weather:weather), title = "Days in Seattle")
  }
  Example {
    Bar(cars |> Top(8, by = :Miles_per_Gallon),
      x = :Miles_per_Gallon, y = :Name,
      title = "The thriftiest cars")
  }
  Example {
    Bar(power, x = Year(:year), y = :net_generation,
      color = :source, title = "Iowa's electricity",
      subtitle = "Thousands of megawatt-hours")
  }
  Example {
    Bar(barley, x = :site, y = Mean(:yield),
      color = :year, stack = "grouped",
      labels = true, format = "0",
      title = "Barley yields")
  }
  Example {
    Bar(cars, x = Count(), y = :Origin,
      color = :Cylinders, stack = "percent",
      title = "Cylinders by origin")
  }
  Example {
    Line(stocks, x = :date, y = :price,
      color = :symbol, log = true, format = "usd",
      title = "Share prices")
  }
  Example {
    Line(jobs, x = :month,
      y = [:construction, :manufacturing],
      y_title = "Thousands of jobs",
      title = "US employment")
  }
  Example {
    Area(power, x = Year(:year), y = :net_generation,
      color = :source, stack = "percent",
      title = "The rise of renewables")
  }
  Example {
    Layer(
      Rule(x = @2007-12..@2009-07, label = "Recession"),
      Bar(jobs, x = Month(:month), y = :nonfarm_change),
      Rule(y = Mean(jobs:nonfarm_change), label = "Mean"),
      title = "Jobs gained and lost, in thousands")
  }
  Example {
    year = weather |> Where(:date in @2015)
      |> Group(month = Month(:date),
        rain = Sum(:precipitation),
        high = Mean(:temp_max))
    Layer(
      Bar(year, y = :rain, y_title = "Rain (mm)"),
      Line(year, y = :high, y_title = "High (°C)",
        axis = "right", curve = "smooth"),
      title = "Seattle in 2015")
  }
  Example {
    Area(stocks |> Where(:symbol != "GOOG"),
      x = :date, y = :price, facet = :symbol,
      title = "Small multiples")
  }
}

page "Distributions" {
  Example {
    Scatter(cars, x = :Horsepower,
      y = :Miles_per_Gallon, color = :Origin,
      tooltip = :Name, title = "Power costs fuel")
  }
  Example {
    Scatter(weather |> Where(:date in @2015),
      x = :date, y = :temp_max, size = :precipitation,
      title = "Warm days are dry days")
  }
  Example {
    Histogram(weather:temp_max, title = "Daily highs")
  }
  Example {
    Histogram(cars, x = :Weight_in_lbs,
      color = :Origin, step = 250, title = "Weights")
  }
  Example {
    Box(barley, x = :site, y = :yield,
      title = "Yields by site")
  }
  Example {
    Heatmap(barley, x = :site, y = :variety,
      color = Mean(:yield), labels = true,
      format = "0", title = "Yields by variety")
  }
  Example {
    Heatmap(weather, x = :temp_max, y = :wind,
      title = "Days by warmth and wind")
  }
  Example {
    Calendar(weather |> Where(:date >= @2014),
      x = :date, y = :temp_max, title = "Daily highs")
  }
}

page "Parts and places" {
  Example {
    Pie(Distinct(weather:weather), title = "Seattle's days")
  }
  Example {
    steps = Union(
      cars |> Group(stage = "All cars", cars = Count()),
      cars |> Where(:Miles_per_Gallon >= 20)
        |> Group(stage = "20 mpg", cars = Count()),
      cars |> Where(:Miles_per_Gallon >= 30)
        |> Group(stage = "30 mpg", cars = Count()))
    Funnel(steps, title = "How far a gallon goes")
  }
  Example {
    Sankey(cars, source = :Origin,
      target = "{:Cylinders} cylinders",
      value = Count(), title = "Engines by origin")
  }
  Example {
    Map(airports, lon = :longitude, lat = :latitude,
      tooltip = :name, projection = "albersUsa",
      title = "US airports")
  }
  Example {
    Map(airports, region = :state, color = Count(),
      shapes = "state-tiles.geojson", labels = true,
      title = "Airports by state")
  }
  Example {
    VegaLite(cars, r"""{
      "mark": "tick",
      "encoding": {
        "x": {"field": "Acceleration",
              "type": "quantitative"},
        "y": {"field": "Origin"}
      }
    }""", height = 170, title = "Any Vega-Lite spec")
  }
}

page "Numbers and tables" {
  Example {
    Value(Count(airports), title = "Airports")
  }
  Example {
    rain = weather |> Group(month = Month(:date),
      mm = Sum(:precipitation))
    Row {
      Value(Last(rain:mm), title = "Rain in December",
        format = "#,##0 mm", down_is_good = true,
        compare = Sum(rain:mm, where = :month in @2014-12),
        trend = rain:mm)
      Column {
        Value(Count(weather, where = :weather == "sun")
          / Count(weather), title = "Sunny days",
          format = "percent")
        Markdown("Since *{Min(weather:date)}*.")
      }
    }
  }
  Example {
    Grid(airports, columns = [:iata, :name, :state],
      rows = 6, title = "Sort, search and page")
  }
  Example {
    sources = power |> Group(:source,
      output = Last(:net_generation),
      growth = Last(:net_generation)
        / First(:net_generation) - 1)
    Grid(sources,
      Field(:output, cell = "bar", total = true),
      Field(:growth, cell = "change", format = "percent"),
      title = "Iowa's electricity, 2017 against 2001")
  }
  Example {
    Grid(cars |> Group(:Origin, models = Count(),
        mpg = Mean(:Miles_per_Gallon)),
      Field(:mpg, cell = "scale"),
      link = "origins/{:Origin}",
      title = "A page for each row")
  }
}

page "Inputs and layout" {
  input origin = Dropdown(cars:Origin)
  input cylinders = MultiSelect(cars:Cylinders)
  input months = DateRange(weather:date, step = "quarter")
  input measure = Choice(["Horsepower", "Acceleration"])
  input explain = Toggle()

  Example {
    # input origin = Dropdown(cars:Origin)
    # input cylinders = MultiSelect(cars:Cylinders)
    shown = cars |> Where(
      :Origin in origin and :Cylinders in cylinders)
    "Click a bar. There are **{Count(shown)}** cars."
    Row {
      Bar(shown, x = :Origin, y = Count(),
        select = origin, height = 220)
      Bar(shown, x = :Cylinders, y = Count(),
        select = cylinders, height = 220)
    }
  }
  Example {
    # input months = DateRange(weather:date,
    #   step = "quarter")
    days = weather |> Where(:date in months)
    Line(days, x = Month(:date), y = Mean(:temp_max),
      select = months, height = 200,
      title = "Drag across the line")
    Value(Max(days:temp_max), title = "Hottest day")
  }
  Example {
    # input measure = Choice(["Horsepower", "Acceleration"])
    # input explain = Toggle()
    Line(cars, x = Year(:Year), y = Mean(:"{measure}"),
      title = "{measure} by model year",
      y_title = "", height = 200)
    if explain {
      Note("Engines shrank after the oil crisis of 1973.")
    }
  }
  Example {
    Tabs {
      Tab("Chart") { Bar(Distinct(cars:Origin)) }
      Tab("Rows") { Distinct(cars:Origin) }
    }
  }
  Example {
    Card("Cars") {
      Row {
        Value(Count(cars), title = "Models")
        Value(Median(cars:Horsepower), title = "Median power")
      }
    }
    Details("How they were counted") {
      "A model counts once for each year."
    }
    Note("Some lack a figure.", tone = "warning")
  }
  Example {
    print Distinct(cars:Origin)
    Console()
  }
}

page "Cars from {origin}" at "origins/{origin}" for origin in Unique(cars:Origin) {
  Example {
    # page "Cars from {origin}" at "origins/{origin}"
    #   for origin in Unique(cars:Origin) {
    made = cars |> Where(:Origin == origin)
    Line(made, x = Year(:Year),
      y = Mean(:Miles_per_Gallon), title = "Fuel economy")
  }
}
