"""The lasso's active-set method on QR factors, for answers that a Gram matrix cannot vouch for.

Huge weights that cancel, as on high powers of one column, leave products with the residuals no
digits. QR loses only half as many, at a far higher cost, so it is kept for those answers.
"""

from typing import Any

import numpy as np
import scipy.linalg

from fastmine._kernels.linear.lasso import ROUNDING, State, assess
from fastmine._runtime.arrays import Bools, Floats, Longs
from fastmine.regression._linear.design import Columns, Design
from fastmine.regression._linear.lasso_solver import Outcome, Path, Stopping, takes_whole_gram

# The share of ‖y‖² by which rounding may blur the objective before an answer is in doubt.
DOUBT = 1e-8
# Rows of this size, relative to each column, keep dependent columns solvable.
DAMPING = 1e-13
MOST_SPARSE_CELLS = 1 << 25


def in_doubt(coefs: Floats, norms: Floats, y_norm: float, tol: float) -> Bools:
    return ROUNDING * (norms @ np.abs(coefs)) ** 2 > max(DOUBT, tol) * y_norm**2


def polish(design: Design, penalties: Floats, path: Path, stopping: Stopping) -> Path:
    """Solve again, in place, each step of the path that is in doubt."""
    doubted = in_doubt(path.coefs, design.norms, design.y_norm, stopping.tol)
    if design.is_sparse and not takes_whole_gram(design):
        doubted &= np.count_nonzero(path.coefs, axis=0) * design.n_rows <= MOST_SPARSE_CELLS
    if doubted.any():
        problem = _Problem(design)
        for step in np.flatnonzero(doubted).tolist():
            starts = path.coefs[:, step], path.coefs[:, max(0, step - 1)]
            path.coefs[:, step], path.outcomes[step] = problem.solve(
                starts, penalties[step], stopping
            )
    return path


class _Problem:
    """The design, cut to a triangle with the same residual norms if it is tall."""

    def __init__(self, design: Design) -> None:
        self.Z, self.y, self.norms, self.y_norm = design.Z, design.y, design.norms, design.y_norm
        if takes_whole_gram(design):
            triangle: Any = np.empty((0, design.n_columns + 1))
            for rows, block in design.blocks(design.n_columns):
                both = np.column_stack([block.dense(), design.y[rows]])
                triangle = np.linalg.qr(np.vstack([triangle, both]), mode="r")
            self.y = triangle[:, -1]
            self.Z = Columns(triangle[:, :-1], np.zeros(design.n_columns), np.zeros(len(triangle)))

    def solve(
        self, starts: tuple[Floats, ...], penalty: float, stopping: Stopping
    ) -> tuple[Floats, Outcome]:
        def objective(coef: Floats) -> float:
            return np.square(self.y - self.Z.times(coef)).sum() / 2 + penalty * np.abs(coef).sum()

        coef = min(starts, key=objective).copy()
        signs, seen = np.sign(coef), set[bytes]()
        while True:
            correlations = self.Z.correlate(self._settle(coef, signs, penalty, stopping.flag))
            excess = (np.abs(correlations) - penalty) / np.where(self.norms, self.norms, np.inf)
            excess[signs != 0] = 0.0
            # Each round lowers the objective, so only rounding can bring a pattern back.
            pattern = signs.astype(np.int8).tobytes()
            done = excess.max() <= ROUNDING * self.y_norm or pattern in seen
            if done or len(seen) >= stopping.max_iter or stopping.flag[0]:
                state = State(self.norms, self.Z.correlate(self.y), coef, correlations)
                return coef, Outcome(len(seen), done, assess(state, self.y_norm, penalty, 0.0)[1])
            seen.add(pattern)
            signs[excess.argmax()] = np.sign(correlations[excess.argmax()])

    def _settle(self, coef: Floats, signs: Floats, penalty: float, stop: Longs) -> Floats:
        """Move `coef` to the optimum for `signs`, dropping each weight that reaches zero; return
        the residuals, found without the weights."""
        while True:
            on = np.flatnonzero(signs)
            stacked = np.vstack([self.Z.take(on).dense(), np.diag(DAMPING * self.norms[on])])
            basis, triangle = np.linalg.qr(stacked)
            basis = basis[: self.y.size]
            fit = self.y @ basis - scipy.linalg.solve_triangular(triangle, penalty * signs[on], "T")
            goal = scipy.linalg.solve_triangular(triangle, fit)
            crossing = np.flatnonzero(goal * signs[on] < 0)
            if crossing.size == 0 or stop[0]:
                coef[on] = goal
                return self.y - basis @ fit
            shares = coef[on[crossing]] / (coef[on] - goal)[crossing]
            coef[on] += shares.min() * (goal - coef[on])
            blocker = on[crossing[shares.argmin()]]
            signs[blocker] = 0.0
            coef[coef * signs <= 0] = 0.0
