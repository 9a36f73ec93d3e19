"""One module a topic; its `main()` prints that topic's tables against the peers."""
