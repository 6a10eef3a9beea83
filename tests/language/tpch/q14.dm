# Promotion effect
import "_tables.dm"

print lineitem
  |> Where(:l_shipdate in @1995-09)
  |> Join(part, left = :l_partkey, right = :p_partkey)
  |> Group(promo_revenue = 100 * Sum(net_price, where = StartsWith(:p_type, "PROMO")) / Sum(net_price))
