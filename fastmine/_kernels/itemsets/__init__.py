"""Kernels for itemsets and rules.

Items are numbered by rank, most frequent first, and an itemset grows only by items of lower rank
than all it has. So it belongs to its highest-ranked item, its *root*, and roots are independent
tasks. Indices are cast to unsigned in hot loops, which spares numba's check for negative ones.
"""
