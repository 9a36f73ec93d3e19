"""Slow, plain references for the kernels. Nothing here imports fastmine."""
