"""The tables of docs/choosing.md: the error and cost of each regressor of the default set."""

import time

from sklearn.datasets import make_friedman1

import fastmine as fm
from benchmarks.harness import print_table, public_file
from fastmine.evaluation import KFold, Prepared, compare
from fastmine.evaluation.learners import ISOTONIC, defaults

PUBLIC = ["auto_mpg.csv", "concrete.csv", "gasoline.csv.gz", "kin8nm.csv.gz", "diamonds.csv.gz"]
COST_ROWS = 5000


def friedman(n_rows):
    return make_friedman1(n_rows, 10, noise=1.0, random_state=0)


def tables():
    for name in PUBLIC:
        if path := public_file(f"tables/{name}"):
            X = fm.read_table(path)
            yield name.partition(".")[0], X, X.pop(X.columns[-1])
    yield "Friedman 1", *friedman(50_000)


def costs(models):
    comparison = compare(list(models), *friedman(COST_ROWS * 5 // 4), cv=KFold(5))
    rows = {row.learner: row for row in comparison}
    print_table(
        f"Cost on {COST_ROWS:,} rows of 10 columns",
        ["Learner", "Fit (ms)", f"Predict {COST_ROWS // 4:,} rows (ms)", "Size (kB)", "Readable"],
        [
            [
                name,
                f"{1000 * rows[name].fit_seconds:,.1f}",
                f"{1000 * rows[name].predict_seconds:,.1f}",
                f"{rows[name].size_kb:,.1f}",
                "yes" if hasattr(Prepared(model), "to_text") else "no",
            ]
            for name, model in models.items()
        ],
    )


def errors(models):
    columns = {}
    for title, X, y in tables():
        start = time.perf_counter()
        comparison = compare(X, y)
        seconds = time.perf_counter() - start
        cells = {row.learner: error_cell(row) for row in comparison}
        columns[title] = [
            "{:,} × {}".format(*X.shape),
            *(cells.get(name, "–") for name in models),
            f"{seconds:.1f} s",
        ]
    labels = ["Rows × columns", *models, "The whole comparison"]
    print_table("Held-out RMSE", ["", *columns], zip(labels, *columns.values(), strict=True))


def error_cell(row):
    text = f"{row.rmse:,.0f}" if row.rmse >= 100 else f"{row.rmse:#.3g}"
    return f"**{text}**" if row.verdict in ("best", "tied") else text


def main():
    models = {name: each.model for name, each in defaults(False, COST_ROWS).items()}
    del models[ISOTONIC]
    compare(*friedman(200), cv=2)  # loads the kernels
    costs(models)
    errors(models)
