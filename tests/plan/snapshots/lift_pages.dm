# One query serves every page of a loop.
sales = Table("T.sales")
page "Shop {shop}" for shop in Distinct(Where(sales, :shop != null):shop):shop {
  Value(Sum(Where(sales, :shop == shop):units))
}
