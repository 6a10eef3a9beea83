# Only `dmgen build --as maintainer --out private` and the signed-in staff of `dmgen serve` get this program.
program "Confidential records" for ["staff"]

confidential = Table("Ministry.records") |> Where(:confidential)
reports = Table("Ministry.reporters") |> Where(:id in confidential:id)

"These **synthetic** records are shown to {$User.id}, as one of the staff."
Row {
  Value(Count(confidential), title = "Confidential records", id = "records")
  Value(CountDistinct(reports:reporter), title = "People who reported them", id = "reporters")
  Value(Send("Ministry", "open_count", project = "Transcendence"), title = "All open in Transcendence", id = "open")
}
Grid(confidential |> Drop(:confidential) |> Sort(Desc(:created)), title = "Newest first", id = "newest")
