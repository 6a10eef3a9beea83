# Customer distribution
import "_tables.dm"

plain_orders = orders |> Where(not Matches(:o_comment, "special.*requests"))

print customer
  |> Join(plain_orders, left = :c_custkey, right = :o_custkey, kind = "left")
  |> Group(:c_custkey, c_count = Count(:o_orderkey))
  |> Group(:c_count, custdist = Count())
  |> Sort(Desc(:custdist), Desc(:c_count))
