import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats

from fastmine.explore import contingency, correlation, describe, distance, frequencies

SIZES = ["small", "medium", "large"]
DAYS = [datetime.datetime(2024, 1, day) for day in (3, 1, 2, 2)]
CELLS = {
    "size": ["large", "small", None, "medium", "medium"],
    "town": ["b", "a", "b", None, None],
    "age": [4, None, 1, 2, 2],
    "dose": [0.5, float("nan"), None, 1.5, 1.5],
    "ill": [True, None, False, True, True],
    "day": [*DAYS[:2], None, *DAYS[2:]],
}


def mixed(library):
    frame = pd.DataFrame(CELLS).astype({"size": pd.CategoricalDtype(SIZES, ordered=True)})
    return {
        "pandas": frame,
        "nullable": frame.convert_dtypes(),
        "polars": pl.DataFrame(CELLS, schema_overrides={"size": pl.Enum(SIZES)}),
        "arrow": pa.Table.from_pandas(frame),
    }[library]


@pytest.mark.parametrize("library", ["pandas", "nullable", "polars", "arrow"])
def test_each_column_gets_what_fits_its_scale(library):
    found = describe(mixed(library))
    scales = ["ordinal", "nominal", "quantitative", "quantitative", "nominal", "ordinal"]
    assert found["scale"].tolist() == scales
    assert found["missing"].tolist() == [1, 2, 1, 2, 1, 1]
    assert (found.n_rows, found.duplicate_rows) == (5, 1)
    size, town = found.of("size"), found.of("town")
    assert [size[name] for name in ("min", "median", "max")] == SIZES
    assert "mean" not in size
    assert (town["mode"], town["distinct"]) == ("b", 2)
    assert "median" not in town
    assert found.of("age")["mean"] == 2.25
    assert found.of("day")["max"] == DAYS[0]
    assert len(found.to_pandas()) == len(found.to_polars()) == len(found.to_arrow()) == 6
    assert "duplicate rows: 1" in repr(found)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1e9), (1e-200, 0), (1e200, 0)])
@pytest.mark.parametrize("n", [2, 7, 1000])
def test_statistics_agree_with_scipy(n, unit, offset):
    shifted = np.random.default_rng(n).standard_t(2, n).round(2) + offset
    plain = shifted - offset
    q1, median, q3 = np.quantile(plain, [0.25, 0.5, 0.75])
    iqr = scipy.stats.iqr(plain)
    found = describe({"x": shifted * unit}).of("x")
    places = {"mean": plain.mean(), "q1": q1, "median": median, "q3": q3, "min": plain.min()}
    for name, value in {**places, "mode": scipy.stats.mode(plain).mode}.items():
        assert found[name] / unit == pytest.approx(value + offset, rel=1e-15, abs=1e-13)
    assert found["sd"] / unit == pytest.approx(scipy.stats.tstd(plain), rel=1e-13)
    assert found["mad"] / unit == pytest.approx(np.abs(plain - plain.mean()).mean(), rel=1e-13)
    assert found["iqr"] / unit == pytest.approx(iqr, abs=1e-6)
    assert found["amplitude"] / unit == pytest.approx(np.ptp(plain))
    assert found["outliers"] == ((plain < q1 - 1.5 * iqr) | (plain > q3 + 1.5 * iqr)).sum()


def test_suspect_columns_are_flagged():
    values = np.random.default_rng(0).random(20)
    found = describe(
        {
            "id": np.arange(20) + 2**60,
            "code": [f"c{row}" for row in range(20)],
            "x": values,
            "copy": values.tolist(),
            "near": [*values[:-1], None],
            "one": [0.1] * 20,
            "none": [None] * 20,
            "wild": [*values[:-1], np.inf],
        }
    )
    flags = ["id-like", "id-like", "", "duplicate of x", "", "constant", "empty", "infinite"]
    assert found["flags"].tolist() == flags
    assert (found.of("one")["mean"], found.of("one")["sd"]) == (0.1, 0)
    assert describe([1, 2, np.inf]).of("x0")["median"] == 2


def test_duplicate_rows_agree_with_pandas():
    frame = pd.DataFrame(np.random.default_rng(0).choice([0, 1, np.nan], (300, 5)))
    assert describe(frame).duplicate_rows == frame.duplicated().sum() > 0


def test_unusual_tables():
    assert describe(mixed("pandas")[:0])["flags"].tolist() == ["empty"] * 6
    assert np.isnan(describe([[3.0]]).of("x0")["sd"])
    assert describe({"x": [decimal.Decimal("1.5"), None]}).of("x")["mean"] == 1.5
    assert describe(pd.DataFrame({"x": [[1], [1], None, "a"]})).of("x")["distinct"] == 2
    assert describe(pd.Series([1, "1", 1], name="x")).of("x")["scale"] == "nominal"
    assert describe(np.array(DAYS, "M8[ns]")).of("x0")["min"] == DAYS[1]
    assert "<script>" not in describe({"<script>": ["<script>"]})._repr_html_()
    for rows in ([[1, 2], [3]], [{"a": 1}]):
        with pytest.raises(ValueError, match="lists of one length"):
            describe(rows)


def test_scales_can_be_overridden():
    scales = {"age": "nominal", "dose": "ordinal", "town": ["b", "a"], "ill": "quantitative"}
    found = describe(CELLS, scales=scales)
    assert "mean" not in found.of("age")
    assert (found.of("dose")["q1"], found.of("town")["max"]) == (0.5, "a")
    assert found.of("ill")["mean"] == 0.75


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ({"agee": "nominal"}, "'agee', but the columns"),
        ({"age": "numeric"}, "must be 'nominal'"),
        ({"town": "ordinal"}, "values in order"),
        ({"town": "quantitative"}, "not a number"),
        ({"town": ["a"]}, "add it to the order"),
        ({"town": ["a", "b", "a"]}, "twice"),
    ],
)
def test_bad_scales(scales, message):
    with pytest.raises(ValueError, match=message):
        describe(CELLS, scales=scales)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frequencies(library):
    size, town = (frequencies(mixed(library)[name]) for name in ("size", "town"))
    assert size["value"].tolist() == SIZES
    assert size["cumulative_share"].tolist() == [0.25, 0.75, 1]
    assert town.to_dict() == {"value": ["b", "a"], "count": [2, 1], "share": [2 / 3, 1 / 3]}
    assert (town.name, town.missing) == ("town", 2)
    with pytest.raises(TypeError, match="one column"):
        frequencies(mixed(library))


def test_binned_frequencies():
    found = frequencies([0, 1, 1, 2, None], bins=2)
    assert (found["value"].tolist(), found["count"].tolist()) == (["[0, 1)", "[1, 2]"], [1, 3])
    with pytest.raises(ValueError, match="outside the bins"):
        frequencies([0, 5], bins=[0, 1])


def test_contingency_agrees_with_scipy():
    a, b = np.random.default_rng(0).integers(0, [3, 4], (200, 2)).T
    found, expected = contingency([*a, None], [*b, 0]), scipy.stats.contingency.crosstab(a, b).count
    assert (found.counts.tolist(), found.missing) == (expected.tolist(), 1)
    assert found.chi_square().pvalue == scipy.stats.chi2_contingency(expected).pvalue
    assert contingency([0, 0, 0], [1, "1", "rows"]).counts.tolist() == [[1, 1, 1]]
    with pytest.raises(ValueError, match="one value a row"):
        contingency(a, b[1:])
    with pytest.raises(ValueError, match="group the values"):
        contingency(np.arange(10_000), np.arange(10_000))


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlation_agrees_with_scipy_on_pairwise_complete_rows(method, offset):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(80, 5)) + rng.normal(size=(80, 1))).round(1) + offset
    X[:, 2:][rng.random((80, 3)) < 0.2] = np.nan
    found = correlation(X, method=method)
    for i, j in np.ndindex(5, 5):
        pair = X[~np.isnan(X[:, [i, j]]).any(axis=1)][:, [i, j]] - offset
        expected = getattr(scipy.stats, method + "r")(*pair.T).statistic
        assert found.matrix[i, j] == pytest.approx(expected, abs=1e-13)
        assert found.counts[i, j] == len(pair)
    assert correlation(X[:, 0], X[:, 3], method=method) == pytest.approx(found["x3"][0])


def test_correlation_takes_the_columns_that_fit():
    assert correlation(mixed("polars")).names == ["age", "dose"]
    assert correlation(mixed("pandas"), method="spearman").names == ["size", "age", "dose", "day"]
    assert correlation({"column": [1, 2], "y": [2, 1]})["column"] == pytest.approx([1, -1])
    assert np.isnan(correlation([0.1, 0.1, 0.1], [1, 2, 3]))
    assert np.isnan(correlation([0.1, 0.1, 0.1, 7], [1, 2, 3, None]))
    assert correlation([1, 2, 3, 1e15], [1, 3, 2, None]) == pytest.approx(0.5)
    assert np.isnan(correlation([1, None], [None, 2]))
    with pytest.raises(ValueError, match="needs quantitative"):
        correlation(["a", "b"], [1, 2])
    with pytest.raises(ValueError, match="infinity"):
        correlation([1, np.inf], [1, 2])


@pytest.mark.parametrize("pair", [correlation, contingency, distance])
def test_series_that_their_indexes_pair_otherwise_are_refused(pair):
    column = pd.Series([1.0, 4.0, 2.0, 8.0])
    for first, second in ((column, column.sort_values()), (column.drop(0), column.drop(1))):
        with pytest.raises(ValueError, match="different indexes"):
            pair(first, second)
    kept = column.drop(0)
    assert repr(pair(kept, kept.reset_index(drop=True))) == repr(pair(kept, kept))


@pytest.mark.parametrize(
    "table", [pl.DataFrame, pa.table, lambda d: pd.DataFrame(d, dtype="Int64")]
)
def test_correlation_of_integers_with_gaps(table):
    found = correlation(table({"a": [1, 2, None, 3, 9], "b": [1, 3, 7, 2, None]}))
    assert (found.matrix[0, 1], found.counts[0, 1]) == (pytest.approx(0.5), 3)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlation_of_many_rows_and_of_odd_columns(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12_000, 4)).cumsum(axis=1)).mask(
        rng.random((12_000, 4)) < 0.1
    )
    frame = frame.assign(flat=0.1, none=np.nan, rare=np.arange(12_000) == 1.0).astype(float)
    found = correlation(frame, method=method).matrix
    assert found == pytest.approx(frame.corr(method).to_numpy(), abs=1e-12, nan_ok=True)
    tiny = {"a": [1e-90, 2e-90, 3e-90, 1, None], "b": [1e-90, 3e-90, 2e-90, None, 1]}
    assert correlation(tiny, method=method).matrix[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize("base", [2**53, -(2**63), 2**64 - 10])
def test_long_integers_keep_their_digits(base):
    described = describe(pd.DataFrame({"n": [base + i for i in (1, 3, 3, 5, 9)], "x": 0.5}))
    row = described.of("n")
    names = ("mode", "min", "q1", "median", "q3", "max")
    assert [row[name] - base for name in names] == [3, 1, 3, 3, 5, 9]
    assert (row["amplitude"], row["iqr"], row["outliers"]) == (8, 2, 1)
    assert row["sd"] == pytest.approx(9.2**0.5)
    assert described["max"].tolist() == [base + 9, 0.5]
    for text in (repr(described), described.to_csv(), str(described.to_arrow()["max"])):
        assert str(base + 9) in text
    assert describe([base + 1, base + 5]).of("x0")["q1"] == base + 2
