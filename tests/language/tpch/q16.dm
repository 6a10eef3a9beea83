# Parts and supplier relationship
import "_tables.dm"

complained_of = supplier |> Where(Matches(:s_comment, "Customer.*Complaints"))

print part
  |> Where(:p_brand != "Brand#45" and not StartsWith(:p_type, "MEDIUM POLISHED"))
  |> Where(:p_size in [49, 14, 23, 45, 19, 3, 36, 9])
  |> Join(partsupp, left = :p_partkey, right = :ps_partkey)
  |> Where(:ps_suppkey not in complained_of:s_suppkey)
  |> Group(:p_brand, :p_type, :p_size, supplier_cnt = CountDistinct(:ps_suppkey))
  |> Sort(Desc(:supplier_cnt))
