"""Small inputs for the tests of sequential patterns. `ab>c` is the event {a, b}, then {c}."""

import itertools
import random

import fastmine as fm


def parse(text):
    return [[set(event) for event in sequence.split(">")] for sequence in text.split()]


def spelled(pattern):
    return ">".join("".join(sorted(event)) for event in pattern)


def texts(found):
    return {spelled(pattern): count for pattern, count in found.to_dict().items()}


def as_sequences(timed):
    """From lists of (time, items), through shuffled rows."""
    rows = [
        (number, time, item)
        for number, events in enumerate(timed)
        for time, items in events
        for item in items or [None]
    ]
    random.Random(0).shuffle(rows)
    return fm.Sequences.from_long(dict(zip("sti", zip(*rows, strict=True), strict=True)), *"sti")


def random_case(seed, kind="all"):
    """Timed sequences, half of them damaged copies of one, and a mix of options."""
    rng = random.Random(seed)
    items, widest = range(rng.randint(1, 5)), rng.choice([1, 1, 2, 3])
    longest, slowest = rng.randint(2, 8 if widest == 1 else 4), rng.choice([1, 1, 3])

    def fresh():
        sizes = [rng.randint(1, widest) for _ in range(rng.randint(1, longest))]
        return [set(rng.choices(items, k=size)) for size in sizes]

    def damaged(events):
        kept = [event for event in events if rng.random() < 0.85] or events
        return [{item for item in event if rng.random() < 0.9} for event in kept]

    def timed(events):
        times = itertools.accumulate(rng.randint(1, slowest) for _ in events)
        return list(zip(times, events, strict=True))

    model = max(fresh(), fresh(), key=len)
    data = [timed(rng.choice([fresh(), damaged(model)])) for _ in range(rng.randint(1, 8))]
    choices = {
        "max_gap": rng.randint(1, 4),
        "max_span": rng.randint(2, 6),
        "min_gap": 2,
        "min_length": rng.randint(1, 3),
        "max_length": rng.randint(3, 4),
        "require": rng.choices(items, k=rng.randint(1, 2)),
        "exclude": [rng.choice(items)],
        "top_k": rng.randint(1, 12),
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.25}
    if options.get("max_gap") == 1:
        options.pop("min_gap", None)
    return data, {"min_count": rng.randint(1, 3), "kind": kind, **options}


def time_options(options):
    return {name: options[name] for name in ("min_gap", "max_gap", "max_span") if name in options}
