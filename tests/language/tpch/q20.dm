# Potential part promotion
import "_tables.dm"

shipped = lineitem |> Where(:l_shipdate in @1994) |> Group(:l_partkey, :l_suppkey, quantity = Sum(:l_quantity))
excess = partsupp
  |> Where(:ps_partkey in Where(part, StartsWith(:p_name, "forest")):p_partkey)
  |> Join(shipped, left = [:ps_partkey, :ps_suppkey], right = [:l_partkey, :l_suppkey])
  |> Where(:ps_availqty > 0.5 * :quantity)

print SuppliersOf("CANADA") |> Where(:s_suppkey in excess:ps_suppkey) |> Select(:s_name, :s_address) |> Sort(:s_name)
