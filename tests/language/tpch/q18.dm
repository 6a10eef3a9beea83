# Large volume customer
import "_tables.dm"

large = lineitem |> Group(:l_orderkey, quantity = Sum(:l_quantity)) |> Where(:quantity > 300)

print orders
  |> Join(large, left = :o_orderkey, right = :l_orderkey)
  |> Join(customer, left = :o_custkey, right = :c_custkey)
  |> Select(:c_name, :c_custkey, :o_orderkey, :o_orderdate, :o_totalprice, :quantity)
  |> Sort(Desc(:o_totalprice), :o_orderdate)
  |> Take(100)
