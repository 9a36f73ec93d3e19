"""The Python side of the itemset algorithms: plan a search, run kernels on threads, gather."""
