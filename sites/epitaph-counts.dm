program "Epitaphs by Frequency"

print Distinct(Table("Trans.stats"):epitaph)
