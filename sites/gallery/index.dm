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
    Bar(cars, x = :Origin, y = Count(), color = :Origin,
      order = ["Japan", "USA", "Europe"], legend = false,
      palette = Colors(Japan = "#cf3f4b", USA = "#3a6fe0",
        Europe = "#35bda1"),
      link = "origins/{:Origin}",
      title = "Your order, your colours, and links")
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

page "Time" {
  Freshness(weather:date)
  input when = DateRange(weather:date, step = "day", default = "quarter to date", label = "Dates",
    presets = [30d, "quarter to date", "year to date", "last month"])
  input grain = Choice(["Day", "Week", "Month"], default = "Week", style = "buttons", label = "By")
  days = weather |> Where(:date in when)

  Example {
    # input when = DateRange(weather:date, step = "day",
    #   presets = [30d, "quarter to date", ...])
    # days = weather |> Where(:date in when)
    Row {
      Value(Sum(days:precipitation), title = "Rain",
        format = "#,##0 mm", down_is_good = true,
        compare = [Previous(when), when - 1y])
      Value(Count(days, where = :precipitation == 0)
        / Count(days), title = "Dry days",
        format = "percent",
        compare = [Previous(when), when - 1y])
    }
  }
  Example {
    # input grain = Choice(["Day", "Week", "Month"],
    #   style = "buttons")
    Line(days, x = Period(:date, grain),
      y = Mean(:temp_max), compare = when - 1y,
      title = "Mean high by {Lower(grain)}, in °C")
  }
  Example {
    Bar(days, x = Period(:date, grain),
      y = Sum(:precipitation), publish = "rows",
      drill = [:date, :weather, :precipitation],
      title = "Rain by {Lower(grain)}, in mm",
      subtitle = "Click a bar to see its days")
  }
  Example {
    Bar(days, x = Format(:date, "%a"),
      y = Mean(:wind), title = "Wind by weekday")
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
    hubs = airports |> Where(:iata in
      ["ATL", "BOS", "DEN", "DFW", "LAX", "MIA", "ORD"])
    seattle = (airports |> Where(:iata == "SEA"))[0]
    Layer(
      Map(hubs, lon = seattle:longitude,
        lat = seattle:latitude, to_lon = :longitude,
        to_lat = :latitude, tooltip = :city),
      Map(hubs, lon = :longitude, lat = :latitude,
        label = :iata),
      title = "Great circles from Seattle")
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

page "Statements" {
  Example {
    # Made-up amounts. Costs are negative.
    ledger = Rows(
      ["section", "account", "2024", "2025"],
      ["Revenue", "Products", 840_200, 961_750],
      ["Revenue", "Services", 212_400, 248_100],
      ["Direct costs", "Materials", -395_800, -441_300],
      ["Direct costs", "Shipping", -61_250, -70_900],
      ["Expenses", "Salaries", -372_000, -401_500],
      ["Expenses", "Rent", -96_000, -99_000])
    Grid(ledger, groups = :section, subtotals = "below",
      Fields(format = "#,##0;(#,##0)", heading = "Year"),
      Field(:account, total = "Net income"),
      Subtotal("Gross profit",
        where = :section != "Expenses"),
      title = "Profit and loss (synthetic)")
  }
  Example {
    Grid(cars |> Group(:Origin, :Cylinders,
        models = Count(), mpg = Mean(:Miles_per_Gallon)),
      Sparkline(Mean(:Miles_per_Gallon),
        by = Year(:Year), title = "By year"),
      groups = :Origin, open = false,
      title = "Means of the cars, and not of the means")
  }
  Example {
    Grid(weather |> Pivot(year = Part(:date, "year"),
        columns = Format(:date, "%b"),
        values = Sum(:precipitation)),
      Fields(format = "0", cell = "scale"),
      row_totals = true, freeze = true, publish = "rows",
      drill = [:date, :weather, :precipitation],
      title = "Rain in mm")
  }
  Example {
    Grid(cars |> Unique(:Origin, :Cylinders)
      |> Group(:Origin, engines = Concat(:Cylinders),
        has_eight = Any(:Cylinders == 8)),
      title = "Lists in a cell")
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
    Card("Controls beside their view") {
      input name = Search(cars:Name)
      input least = Slider(min = 10, max = 45, step = 5,
        default = 30, label = "Least mpg")
      Grid(cars |> Where(:Name in name
          and :Miles_per_Gallon >= least),
        columns = [:Name, :Miles_per_Gallon],
        rows = 5, search = false, publish = "rows")
    }
  }
  Example {
    input site = Dropdown(barley:site)
    Card {
      SidePanel { Inputs(site) }
      Bar(barley |> Where(:site in site),
        x = :year, y = Mean(:yield), height = 200)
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
