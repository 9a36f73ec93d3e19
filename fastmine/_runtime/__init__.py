"""What every kernel needs: compiling, caching, threads, stopping and progress."""
