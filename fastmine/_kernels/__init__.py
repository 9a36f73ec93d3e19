"""Compiled code only: arrays in, arrays out. Nothing here checks bounds; callers do."""
