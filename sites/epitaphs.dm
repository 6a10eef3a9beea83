program "Transcendence deaths"

games = Table("Trans.stats")

function Commonest(column, n = 10) = Distinct(column) |> Take(n)

check Count(games |> Where(:score < 0)) == 0 else "A score is negative"

input genome = Dropdown(games:genome)
input difficulty = Dropdown(games:difficulty)
chosen = games |> Where(:genome in genome and :difficulty in difficulty)

page "How pilots die" {
  "What are the commonest epitaphs in the space game Transcendence? The log of deaths here is **synthetic**."

  quarters = chosen |> Group(quarter = Quarter(:played), games = Count(), score = Median(:score),
    hours = Sum(:minutes) / 60, level = Mean(:level))

  Row {
    Value(Count(chosen), title = "Games", trend = quarters:games, id = "games")
    Value(Median(chosen:score), title = "Median score", trend = quarters:score, id = "score")
    Value(Sum(chosen:minutes) / 60, title = "Hours flown", trend = quarters:hours, id = "hours")
    Value(Mean(chosen:level), title = "Mean level reached", trend = quarters:level, id = "level")
  }
  Row {
    Bar(Commonest(chosen:epitaph), x = :count, y = :epitaph, x_title = "Games", y_title = "",
      title = "The commonest epitaphs", id = "epitaphs")
    Area(chosen, x = Quarter(:played), y = Count(), color = :genome, curve = "smooth", y_title = "Games",
      title = "Games by genome", id = "genomes")
  }
  Row {
    Bar(chosen, x = :level, y = Count(), y_title = "Games", title = "The level that they reached", id = "levels")
    Grid(chosen |> Group(:ship, games = Count(), best = Max(:score)) |> Sort(Desc(:games)),
      Field(:games, cell = "bar"), Field(:best, title = "Best score"), link = "ships/{:ship}",
      title = "Ships", id = "ships")
  }
}

page "{ship}" at "ships/{ship}" for ship in Unique(games:ship) {
  flown = chosen |> Where(:ship == ship)

  "Synthetic pilots flew the {ship} in **{Count(flown)}** games."
  Row {
    Bar(Commonest(flown:epitaph, 8), x = :count, y = :epitaph, x_title = "Games", y_title = "",
      title = "The commonest epitaphs", id = "epitaphs")
    Box(flown, x = :difficulty, y = :minutes, title = "How long a game lasts", id = "minutes")
  }
  Grid(flown |> Top(5, by = :score), columns = [:played, :genome, :epitaph, Field(:score, cell = "bar")],
    title = "Best games", id = "best")
}
