"""Kernels that turn lists and files into item codes."""
