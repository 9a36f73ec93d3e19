"""The parts of `NeighborIndex`, and the neighbourhoods that learners take from it."""
