"""Kernels that judge and apply association rules."""
