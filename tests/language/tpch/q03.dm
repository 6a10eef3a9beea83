# Shipping priority
import "_tables.dm"

print customer
  |> Where(:c_mktsegment == "BUILDING")
  |> Join(orders, left = :c_custkey, right = :o_custkey)
  |> Join(lineitem, left = :o_orderkey, right = :l_orderkey)
  |> Where(:o_orderdate < @1995-03-15 and :l_shipdate > @1995-03-15)
  |> Group(:l_orderkey, revenue = Sum(net_price), :o_orderdate, :o_shippriority)
  |> Sort(Desc(:revenue), :o_orderdate)
  |> Take(10)
