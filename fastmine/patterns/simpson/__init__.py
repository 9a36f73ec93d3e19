"""Simpson's paradox: what pooling groups of baskets does to a rule."""
