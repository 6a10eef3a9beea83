# Returned item reporting
import "_tables.dm"

print customer
  |> Join(orders |> Where(:o_orderdate in @1993-Q4), left = :c_custkey, right = :o_custkey)
  |> Join(lineitem |> Where(:l_returnflag == "R"), left = :o_orderkey, right = :l_orderkey)
  |> Join(nation, left = :c_nationkey, right = :n_nationkey)
  |> Group(:c_custkey, :c_name, revenue = Sum(net_price), :c_acctbal, :n_name, :c_address, :c_phone, :c_comment)
  |> Top(20, by = :revenue)
