"""Kernels for sequential patterns.

A pattern is a run of *steps*: `2 * item` opens a new event, and `2 * item + 1` joins the last one.
Items ascend within an event, in patterns and in sequences alike.
"""
