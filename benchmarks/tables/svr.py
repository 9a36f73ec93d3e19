"""SVR against scikit-learn's, with the same parameters, tolerance and cache."""

from functools import partial

from benchmarks.harness import best_time, print_table
from benchmarks.svr_workloads import ESTIMATORS, OPTIONS, friedman


def rows(kernel, standardised):
    X, y = friedman(standardised=standardised)
    models = [kind(kernel=kernel, **OPTIONS) for kind in ESTIMATORS.values()]
    fits = [best_time(partial(model.fit, X, y))[0] for model in models]
    predictions, (fitted, expected) = zip(
        *(best_time(partial(model.predict, X), enough=0.5) for model in models), strict=True
    )
    data = "standardised" if standardised else "as generated"
    difference = f"{abs(fitted - expected).max():.0e}"
    for work, (ours, peer) in [("fit", fits), ("predict", predictions)]:
        yield [kernel, data, work, f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}×", difference]


def main():
    X, y = friedman(500)
    ESTIMATORS["fastmine"]().fit(X, y).predict(X)
    print_table(
        "SVR on Friedman #1, 10,000 × 10, C = 10 (seconds)",
        ["Kernel", "Data", "Work", "fastmine", "scikit-learn", "Gain", "Greatest difference"],
        [*rows("rbf", False), *rows("rbf", True), *rows("linear", False)],
    )
