# Top supplier
import "_tables.dm"

print lineitem
  |> Where(:l_shipdate in @1996-Q1)
  |> Group(s_suppkey = :l_suppkey, total_revenue = Sum(net_price))
  |> Top(1, by = :total_revenue, ties = true)
  |> Join(supplier, on = :s_suppkey)
  |> Select(:s_suppkey, :s_name, :s_address, :s_phone, :total_revenue)
