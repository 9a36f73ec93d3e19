"""`python -m fastmine` is the `fastmine` command."""

import sys

from fastmine.cli import main

if __name__ == "__main__":
    sys.exit(main())
