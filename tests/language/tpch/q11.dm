# Important stock identification
import "_tables.dm"

stock = partsupp
  |> Where(:ps_suppkey in SuppliersOf("GERMANY"):s_suppkey)
  |> Group(:ps_partkey, value = Sum(:ps_supplycost * :ps_availqty))

print stock |> Where(:value > Sum(stock:value) * 0.0001) |> Sort(Desc(:value))
