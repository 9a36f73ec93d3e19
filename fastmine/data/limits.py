"""The largest input that is accepted."""

# Baskets and items are numbered with int32. Positions and counts are int64, and have no limit.
MAX_BASKETS = 2**31 - 1
MAX_ITEMS = 2**31 - 1
MAX_LINE_LENGTH = 2**26


def check_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{size:,} {what} are more than the limit of {limit:,}: split the data")
