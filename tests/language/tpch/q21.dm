# Suppliers who kept orders waiting
import "_tables.dm"

late = lineitem |> Where(:l_receiptdate > :l_commitdate)
by_another = :l_suppkey != :l_suppkey_right

print late
  |> Join(SuppliersOf("SAUDI ARABIA"), left = :l_suppkey, right = :s_suppkey)
  |> Join(orders |> Where(:o_orderstatus == "F"), left = :l_orderkey, right = :o_orderkey)
  |> Join(lineitem, on = :l_orderkey, where = by_another, kind = "semi")
  |> Join(late, on = :l_orderkey, where = by_another, kind = "anti")
  |> Group(:s_name, numwait = Count())
  |> Top(100, by = :numwait)
