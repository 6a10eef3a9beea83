program "Ship wiki"

ships = Table("Wiki.ship")
companies = Table("Wiki.company")
tags = Table("Wiki.tags")

function Keywords(key, group) = tags
  |> Where(:category == "ship" and :entity == key and :group == group and :score != null)
  |> Sort(Desc(:score))

page "Ships and their makers" {
  "A fetcher read these ships from a file, and found their traits in its free text. All of it is **synthetic**."

  if Count(ships) == 0 {
    Note("Nothing has been fetched yet. Run `dmgen fetch`, which needs no network, and build again.")
  } else {
    Row {
      Value(Count(ships), title = "Ships", id = "count")
      Value(Count(companies), title = "Makers", id = "makers")
      Value(Count(tags, where = :group == "known"), title = "Known tags", id = "known")
      Value(Count(tags, where = :group == "tentative"), title = "Tentative tags", id = "tentative")
    }
    Grid(ships |> Select(ship = :key, :role, :maker, :mass, :engine, :armor, :shields),
      Field(:mass, title = "Mass (t)", cell = "bar"), link = "ship/{:ship}", title = "Ships", id = "ships")
    Grid(companies |> Select(maker = :key, :port, :builds, :warranty, :parts),
      link = "maker/{:maker}", title = "Makers", id = "companies")
  }
}

page "{ship:key}" at "ship/{ship:key}" for ship in ships {
  "The {ship:key} is a synthetic {ship:role} of {ship:mass} tons from {ship:maker}."
  Row {
    Grid(Keywords(ship:key, "known") |> Select(trait = :tag, said = :content),
      title = "Known tags", subtitle = "Keywords that a template lists", id = "known")
    Grid(Keywords(ship:key, "tentative") |> Select(phrase = :tag, said = :content, :score),
      Field(:score, format = "0.0", cell = "bar"), title = "Tentative tags", subtitle = "Other key phrases", id = "tentative")
  }
}

page "{maker:key}" at "maker/{maker:key}" for maker in companies {
  "{maker:key} is a synthetic shipyard at {maker:port}."
  Grid(ships |> Where(:maker == maker:key) |> Select(ship = :key, :role, :mass, :engine),
    link = "ship/{:ship}", title = "Its ships", id = "ships")
}
