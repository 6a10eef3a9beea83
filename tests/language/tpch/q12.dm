# Shipping modes and order priority
import "_tables.dm"

is_urgent = :o_orderpriority in ["1-URGENT", "2-HIGH"]

print lineitem
  |> Where(:l_shipmode in ["MAIL", "SHIP"] and :l_receiptdate in @1994)
  |> Where(:l_shipdate < :l_commitdate and :l_commitdate < :l_receiptdate)
  |> Join(orders, left = :l_orderkey, right = :o_orderkey)
  |> Group(:l_shipmode, high_line_count = Count(where = is_urgent), low_line_count = Count(where = not is_urgent))
