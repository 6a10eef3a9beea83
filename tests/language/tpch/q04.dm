# Order priority checking
import "_tables.dm"

late = lineitem |> Where(:l_commitdate < :l_receiptdate)

print orders
  |> Where(:o_orderdate in @1993-Q3 and :o_orderkey in late:l_orderkey)
  |> Group(:o_orderpriority, order_count = Count())
