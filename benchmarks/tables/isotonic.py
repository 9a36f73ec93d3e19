"""pava against SciPy, and IsotonicRegression against scikit-learn."""

from functools import partial

from numpy.testing import assert_allclose

from benchmarks.harness import best_time, print_table
from benchmarks.isotonic_workloads import ESTIMATORS, POOLERS, SEQUENCES, points, sequence


def cells(ours, peer):
    return [f"{ours:.3f}", f"{peer:.3f}", f"{peer / ours:.1f}×"]


def pava_row(name):
    y = sequence(name)
    (ours, fitted), (peer, expected) = (best_time(partial(run, y)) for run in POOLERS.values())
    assert_allclose(fitted, expected, atol=1e-9)
    return [f"`pava`, 10⁷ points, {name}", "SciPy", *cells(ours, peer)]


def fit_row(tied):
    x, y = points(tied)
    (ours, model), (peer, other) = (
        best_time(partial(kind().fit, x, y)) for kind in ESTIMATORS.values()
    )
    assert_allclose(model.predict(x), other.predict(x), atol=1e-6)
    work = "`IsotonicRegression.fit`, 10⁶ rows" + (", 1,001 distinct x" if tied else "")
    return [work, "scikit-learn", *cells(ours, peer)]


def main():
    POOLERS["fastmine"]([1, 0])
    rows = [*map(pava_row, SEQUENCES), fit_row(False), fit_row(True)]
    print_table(
        "Isotonic regression (seconds)", ["Work", "Peer", "fastmine", "Peer's", "Gain"], rows
    )
