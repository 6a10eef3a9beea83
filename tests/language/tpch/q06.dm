# Forecasting revenue change
import "_tables.dm"

print lineitem
  |> Where(:l_shipdate in @1994 and :l_discount >= 0.05 and :l_discount <= 0.07 and :l_quantity < 24)
  |> Group(revenue = Sum(:l_extendedprice * :l_discount))
