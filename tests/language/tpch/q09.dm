# Product type profit measure
import "_tables.dm"

print lineitem
  |> Join(part |> Where(Contains(:p_name, "green")), left = :l_partkey, right = :p_partkey)
  |> Join(partsupp, left = [:l_partkey, :l_suppkey], right = [:ps_partkey, :ps_suppkey])
  |> Join(supplier, left = :l_suppkey, right = :s_suppkey)
  |> Join(orders, left = :l_orderkey, right = :o_orderkey)
  |> Join(nation, left = :s_nationkey, right = :n_nationkey)
  |> Group(nation = :n_name, o_year = Part(:o_orderdate, "year"), sum_profit = Sum(net_price - :ps_supplycost * :l_quantity))
  |> Sort(:nation, Desc(:o_year))
