"""The largest input that is accepted."""

from fastmine._options import check_count

# Baskets and items are numbered with int32. Positions and counts are int64, and have no limit.
MAX_BASKETS = 2**31 - 1
MAX_ITEMS = 2**31 - 1
MAX_LINE_LENGTH = 2**26
# The search for sequences numbers positions with int32, and gives each label two numbers.
MAX_SEQUENCE_SIZE = 2**31 - 2
MAX_SEQUENCE_LABELS = 2**30


def check_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{size:,} {what} are more than the limit of {limit:,}: split the data")


def check_size(name: str, value: int, least: int, limit: int) -> int:
    """Check an option, such as `n_baskets`, that says how much data to make."""
    size = check_count(name, value, least)
    check_limit(size, limit, name.removeprefix("n_"))
    return size
