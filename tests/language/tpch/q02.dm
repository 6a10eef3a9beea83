# Minimum cost supplier
import "_tables.dm"

print part
  |> Where(:p_size == 15 and EndsWith(:p_type, "BRASS"))
  |> Join(partsupp, left = :p_partkey, right = :ps_partkey)
  |> Join(supplier, left = :ps_suppkey, right = :s_suppkey)
  |> Join(NationsOf("EUROPE"), left = :s_nationkey, right = :n_nationkey)
  |> Bottom(1, by = :ps_supplycost, per = :p_partkey, ties = true)
  |> Select(:s_acctbal, :s_name, :n_name, :p_partkey, :p_mfgr, :s_address, :s_phone, :s_comment)
  |> Sort(Desc(:s_acctbal), :n_name, :s_name, :p_partkey)
  |> Take(100)
