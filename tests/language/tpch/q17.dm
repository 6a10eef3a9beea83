# Small-quantity order revenue
import "_tables.dm"

print lineitem
  |> Join(part |> Where(:p_brand == "Brand#23" and :p_container == "MED BOX"), left = :l_partkey, right = :p_partkey)
  |> Derive(usual = Mean(:l_quantity, per = :l_partkey))
  |> Where(:l_quantity < 0.2 * :usual)
  |> Group(avg_yearly = Sum(:l_extendedprice) / 7)
