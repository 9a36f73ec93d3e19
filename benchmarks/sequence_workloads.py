"""Sequences of one-item events, as lists, and the other Python miners."""

import functools

import fastmine as fm
from benchmarks.harness import public_file

PUBLIC = {"SIGN": 110, "LEVIATHAN": 117, "BIKE": 42, "KOSARAK": 140, "BMS2": 39}
GENERATED = {
    "generated dense": ({"n_sequences": 1000, "n_items": 100, "mean_length": 40}, 100),
    "generated sparse": ({"n_sequences": 30_000, "n_items": 2000, "mean_length": 8}, 10),
}


def names():
    return list(PUBLIC if public_file("sequences") else GENERATED)


def workload(name):
    """The sequences, with items numbered from 1 as effspm needs, and the least count."""
    if name in PUBLIC:
        data, count = fm.read_sequences(public_file(f"sequences/{name}.txt.gz")), PUBLIC[name]
    else:
        shape, count = GENERATED[name]
        data = fm.random_sequences(**shape)
    number = {label: i for i, label in enumerate(data.labels.tolist(), 1)}
    return [[number[item] for (item,) in events] for events in data], count


def with_prefixspan(lists, count):
    from prefixspan import PrefixSpan

    return len(PrefixSpan(lists).frequent(count))


def with_effspm(lists, count, miner="PrefixProjection"):
    import effspm

    return len(getattr(effspm, miner)(lists, count)["patterns"])


# effspm has a variant of each of these for very large data.
PEERS = {
    "effspm BTMiner": functools.partial(with_effspm, miner="BTMiner"),
    "prefixspan": with_prefixspan,
    "effspm PrefixProjection": with_effspm,
    "effspm HTMiner": functools.partial(with_effspm, miner="HTMiner"),
}
