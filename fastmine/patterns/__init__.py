"""Itemsets, rules and sequences. The public names are those of the `fastmine` package."""
