# Pricing summary report
import "_tables.dm"

print lineitem
  |> Where(:l_shipdate <= @1998-12-01 - 90d)
  |> Group(
    :l_returnflag,
    :l_linestatus,
    sum_qty = Sum(:l_quantity),
    sum_base_price = Sum(:l_extendedprice),
    sum_disc_price = Sum(net_price),
    sum_charge = Sum(net_price * (1 + :l_tax)),
    avg_qty = Mean(:l_quantity),
    avg_price = Mean(:l_extendedprice),
    avg_disc = Mean(:l_discount),
    count_order = Count(),
  )
