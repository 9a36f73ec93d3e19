import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmine as fm
from tests.naive import sequences as naive
from tests.patterns.sequence_cases import as_sequences, random_case, time_options

FRAMES = [dict, pd.DataFrame, pl.DataFrame, pa.table]
NOON = datetime.datetime(2024, 1, 31, 12)


def from_times(times, **options):
    table = {"s": [0] * len(times), "t": times, "i": list(range(len(times)))}
    return fm.Sequences.from_long(table, *"sti", **options)


def test_lists():
    data = fm.Sequences([[["b", "a", "b"], "c"], [], ("a", None, {"c", float("nan")})])
    assert list(data) == [[["a", "b"], ["c"]], [], [["a"], [], ["c"]]]
    assert (data.labels.tolist(), data.item_counts.tolist()) == (["a", "b", "c"], [2, 1, 2])
    assert repr(data) == "<Sequences: 3 sequences, 5 events, 3 items>"
    assert list(fm.Sequences(np.array([[1, 2], [2, 2]]))) == [[[1], [2]], [[2], [2]]]


def test_selection_keeps_ids_and_times():
    table = {"s": list("xxyz"), "t": [5, 9, 7, 8], "i": list("abcd")}
    data = pickle.loads(pickle.dumps(fm.Sequences.from_long(table, *"sti")))[[2, 0]]
    assert (data.ids.tolist(), data[-1], data.times(1).tolist()) == (
        ["z", "x"],
        [["a"], ["b"]],
        [5, 9],
    )
    assert fm.Sequences({"u": ["a"], "v": ["b"]})[[False, True]].ids.tolist() == ["v"]
    with pytest.raises(IndexError):
        data[2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("visits.txt", "read_sequences"),
        (["abc"], "sequence 0 is the str"),
        ([["a"], {"a", "b"}], "sequence 1 is the set"),
        ([[[["a"]]]], "one flat list"),
        ([[{"time": 1}]], "from_long"),
        (pd.DataFrame({"a": [1]}), "from_long"),
    ],
)
def test_bad_lists(data, message):
    with pytest.raises(TypeError, match=message):
        fm.Sequences(data)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(
    "times",
    [
        [2, 10],
        [-0.5, 0.25],
        ["2", "10"],
        [NOON, NOON.replace(microsecond=1)],
        [NOON.date(), datetime.date(2024, 2, 1)],
        [NOON.replace(hour=hour, tzinfo=datetime.UTC) for hour in (1, 2)],
        [datetime.timedelta(seconds=1), datetime.timedelta(days=1)],
        [datetime.time(9), datetime.time(10)],
    ],
)
def test_unsorted_rows_and_equal_times(frame, times):
    early, late = times
    columns = {
        "who": ["bob", "Al", "bob", "Al", "Al"],
        "when": [late, early, early, late, late],
        "what": list("yxxzy"),
    }
    data = fm.Sequences.from_long(frame(columns), sequence="Who", time="when", item="what")
    assert (data.ids.tolist(), list(data)) == (["Al", "bob"], [[["x"], ["y", "z"]], [["x"], ["y"]]])


@pytest.mark.parametrize("frame", FRAMES)
def test_missing_values(frame):
    table = frame(
        {"s": ["u", None, "u", "u", "v"], "t": [1, 2, 3, 4, None], "i": ["a", "b", None, "c", "d"]}
    )
    with pytest.raises(
        ValueError, match=r"row 1 has no value in column 's' \(2 in all.*drop_missing"
    ):
        fm.Sequences.from_long(table, *"sti")
    data = fm.Sequences.from_long(table, *"sti", drop_missing=True)
    assert (list(data), data.labels.tolist()) == ([[["a"], [], ["c"]]], ["a", "c"])


def test_other_shapes_of_table():
    table = pl.DataFrame({"a": [1, 1, 1], "b": [2, 1, 2], "i": [["y", "x"], ["z"], ["x"]]})
    data = fm.Sequences.from_long(table, ["a", "b"], item="i")
    assert (data.ids.tolist(), list(data)) == ([(1, 1), (1, 2)], [[["z"]], [["x", "y"], ["x"]]])
    with pytest.raises(ValueError, match="time=False"):
        fm.Sequences.from_long(table, "a", item="i")
    assert fm.Sequences.from_long(table, "a", False, "i")[0] == [["x", "y"], ["z"], ["x"]]
    assert len(fm.Sequences.from_long(table.clear(), "a", "b", "i")) == 0


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 15:04",
        "2024-01-31T15:04:00.000Z",
        "2024-01-31T17:34:00+02:30",
        "2024-01-31 10:04:00 -0500",
        "2024/1/31 15:04",
        "31/01/2024 15:04:00",
        "31.01.24, 15:04",
        "1/31/2024 3:04 PM",
        "31-Jan-24 15:04",
        "Wed, 31 Jan 2024 15:04:00 GMT",
        "January 31st, 2024 at 3:04 p.m.",
    ],
)
def test_spellings_of_a_date(text):
    assert from_times([text]).times(0).tolist() == [datetime.datetime(2024, 1, 31, 15, 4)]


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["01/02/2024", "13/01/2024"], {}, ["2024-01-13", "2024-02-01"]),
        (["01/02/2024"], {"day_first": False}, ["2024-01-02"]),
        (["01/02/2024"], {"day_first": True}, ["2024-02-01"]),
        (["02/02/2024 12:30 AM"], {}, ["2024-02-02T00:30"]),
        ([20240301], {"time_format": "%Y%m%d"}, ["2024-03-01"]),
        (["2024-01-31 00:00:00.000000001Z"], {}, ["2024-01-31T00:00:00.000000001"]),
        (["1,5", "1,25"], {}, [1.25, 1.5]),
        (["1,250", "999"], {"decimal": "."}, [999, 1250]),
        (["1.250", "2.000"], {}, [1.25, 2]),
        (["1.250.000", "1.250"], {}, [1250, 1250000]),
    ],
)
def test_what_settles_a_spelling(texts, options, expected):
    times = from_times(texts, **options).times(0)
    assert (times == np.array(expected, "M8" if times.dtype.kind == "M" else None)).all()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            ["01/01/2024", "01/02/2024"],
            "row 1 .* 2024-01-02 or 2024-02-01, .*swapped: say day_first",
        ),
        (["13/01/2024", "01/13/2024"], "another order"),
        (["1,250", "999"], "row 0 .* decimal="),
        (["2024-02-30"], "not on the calendar"),
        (["2024-01-31 10:00", "2024-01-31 11:00Z"], "row 0 .* no time zone"),
        (["2024-01-31", "2024-02-01", "soon"], "row 2 has the time 'soon'"),
        (["1", "2", "NA"], "row 2 .* not a number"),
        (np.array([1.0, np.inf]), "row 1 .* not finite"),
    ],
)
def test_unclear_times_are_refused(texts, message):
    with pytest.raises(ValueError, match=message):
        from_times(texts)


@pytest.mark.kernels
def test_holding():
    for seed in range(120):
        data, options = random_case(seed)
        sequences, limits = as_sequences(data), time_options(options)
        for pattern in [*list(naive.all_frequent(data, 1))[-8:], [{0}, {9}]]:
            expected = [naive.holds(events, pattern, **limits) for events in data]
            assert sequences.holding(pattern, **limits).tolist() == expected


def test_generator():
    data = fm.random_sequences(3000, 200, 8, event_size=2)
    assert list(data) == list(fm.random_sequences(3000, 200, 8, event_size=2))
    assert list(data) != list(fm.random_sequences(3000, 200, 8, random_state=1, event_size=2))
    assert np.mean([len(events) for events in data]) == pytest.approx(8, rel=0.05)
    assert np.mean([len(event) for events in data for event in events]) == pytest.approx(
        2, rel=0.05
    )
    sizes = [
        len(fm.frequent_sequences(fm.random_sequences(habit=h), 0.01, max_gap=1)) for h in (0, 0.8)
    ]
    assert sizes[1] > 2 * sizes[0]
    assert len(fm.random_sequences(0)) == 0
    with pytest.raises(ValueError, match="habit"):
        fm.random_sequences(habit=2)
