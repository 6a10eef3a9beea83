# Volume shipping
import "_tables.dm"

partners = nation |> Where(:n_name in ["FRANCE", "GERMANY"])

print lineitem
  |> Where(:l_shipdate in @1995..@1997)
  |> Join(supplier, left = :l_suppkey, right = :s_suppkey)
  |> Join(orders, left = :l_orderkey, right = :o_orderkey)
  |> Join(customer, left = :o_custkey, right = :c_custkey)
  |> Join(partners, left = :s_nationkey, right = :n_nationkey)
  |> Join(partners, left = :c_nationkey, right = :n_nationkey, where = :n_name != :n_name_right)
  |> Group(supp_nation = :n_name, cust_nation = :n_name_right, l_year = Part(:l_shipdate, "year"), revenue = Sum(net_price))
