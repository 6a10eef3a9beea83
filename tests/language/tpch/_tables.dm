customer = Table("Tpch.customer")
lineitem = Table("Tpch.lineitem")
nation = Table("Tpch.nation")
orders = Table("Tpch.orders")
part = Table("Tpch.part")
partsupp = Table("Tpch.partsupp")
region = Table("Tpch.region")
supplier = Table("Tpch.supplier")

net_price = :l_extendedprice * (1 - :l_discount)

function NationsOf(name) = nation |> Where(:n_regionkey in Where(region, :r_name == name):r_regionkey)
function SuppliersOf(name) = supplier |> Where(:s_nationkey in Where(nation, :n_name == name):n_nationkey)
