"""Exact neighbour search.

Kernels compare *reduced* distances: sums over the columns, in column order, of squared (Euclidean)
or absolute (Manhattan) differences. Every kernel adds in that same order with no fused steps, so
all get the same bits, and a box's distance never exceeds that of a point inside it.
"""
