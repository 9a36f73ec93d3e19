"""Mining on a Dask cluster. Only a call with `client=` or a Dask collection imports this."""

from fastmine._runtime.extras import optional_module

optional_module("distributed", "dask")

from fastmine.distributed.inputs import long_baskets, long_sequences, spread  # noqa: E402
from fastmine.distributed.tasks import map_with  # noqa: E402

__all__ = ["long_baskets", "long_sequences", "map_with", "spread"]
