# National market share
import "_tables.dm"

buyers = customer |> Where(:c_nationkey in NationsOf("AMERICA"):n_nationkey)

print lineitem
  |> Join(part |> Where(:p_type == "ECONOMY ANODIZED STEEL"), left = :l_partkey, right = :p_partkey)
  |> Join(orders |> Where(:o_orderdate in @1995..@1997), left = :l_orderkey, right = :o_orderkey)
  |> Join(buyers, left = :o_custkey, right = :c_custkey)
  |> Join(supplier, left = :l_suppkey, right = :s_suppkey)
  |> Join(nation, left = :s_nationkey, right = :n_nationkey)
  |> Group(o_year = Part(:o_orderdate, "year"), mkt_share = Sum(net_price, where = :n_name == "BRAZIL") / Sum(net_price))
