"""Growing, fitting, pruning and applying decision trees."""
