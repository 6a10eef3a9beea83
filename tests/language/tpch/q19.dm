# Discounted revenue
import "_tables.dm"

function Offer(brand, containers, least, largest) = :p_brand == brand and :p_container in containers and
  :l_quantity >= least and :l_quantity <= least + 10 and :p_size >= 1 and :p_size <= largest

print lineitem
  |> Where(:l_shipmode in ["AIR", "AIR REG"] and :l_shipinstruct == "DELIVER IN PERSON")
  |> Join(part, left = :l_partkey, right = :p_partkey)
  |> Where(
    Offer("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5) or
    Offer("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10) or
    Offer("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
  )
  |> Group(revenue = Sum(net_price))
