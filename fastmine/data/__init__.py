"""Baskets, sequences and tables in the form that the kernels take."""
