# Global sales opportunity
import "_tables.dm"

abroad = customer
  |> Derive(cntrycode = Substring(:c_phone, 0, 2))
  |> Where(:cntrycode in ["13", "31", "23", "29", "30", "18", "17"])

print abroad
  |> Where(:c_acctbal > Mean(abroad:c_acctbal, where = :c_acctbal > 0) and :c_custkey not in orders:o_custkey)
  |> Group(:cntrycode, numcust = Count(), totacctbal = Sum(:c_acctbal))
