# Local supplier volume
import "_tables.dm"

print customer
  |> Join(orders |> Where(:o_orderdate in @1994), left = :c_custkey, right = :o_custkey)
  |> Join(lineitem, left = :o_orderkey, right = :l_orderkey)
  |> Join(supplier, left = [:l_suppkey, :c_nationkey], right = [:s_suppkey, :s_nationkey])
  |> Join(NationsOf("ASIA"), left = :s_nationkey, right = :n_nationkey)
  |> Group(:n_name, revenue = Sum(net_price))
  |> Sort(Desc(:revenue))
