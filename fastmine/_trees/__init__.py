"""What regression trees, model trees, rules and classification trees share."""
