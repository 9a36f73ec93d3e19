"""Trees by recursion, with every cut and model worked out from scratch."""

import math
import operator
from dataclasses import dataclass

import numpy as np
import scipy.stats


@dataclass
class Node:
    rows: np.ndarray
    column: int = -1
    threshold: float = 0.0
    children: tuple = ()
    model: np.ndarray = None  # weights, then the intercept
    errors: np.ndarray = None  # absolute and squared
    parameters: int = 1

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def tested(self):
        below = [child.tested() for child in self.children]
        return {self.column}.union(*below) if below else set()

    def path(self, x):
        rest = self.children[int(x[self.column] > self.threshold)].path(x) if self.children else []
        return [self, *rest]


def sd(y, w):
    return math.sqrt(np.average((y - np.average(y, weights=w)) ** 2, weights=w))


def sd_cost(X, y, w):
    return w.sum() * sd(y, w)


def gini_cost(X, y, w):
    return w.sum() - (np.bincount(y, w) ** 2).sum() / w.sum()


def error_cost(X, y, w):
    return w.sum() - np.bincount(y, w).max() + 1e-7 * gini_cost(X, y, w)


def line_cost(X, y, w):
    return math.sqrt(w.sum() * least_squares(X, y, w, range(X.shape[1]))[1][1])


def every_cut(cost_of, n_cuts, tie):
    costs = [cost_of(cut) for cut in range(n_cuts)]
    return next((min(costs), cut) for cut, cost in enumerate(costs) if cost <= min(costs) + tie)


def narrowing_grid(cost_of, n_cuts, tie):
    cuts, best = range(n_cuts), (math.inf, 0)
    while True:
        step = math.ceil(len(cuts) / 12)
        for cut in cuts[::step]:
            if (cost := cost_of(cut)) < best[0] - tie:
                best = cost, cut
        if step == 1:
            return best
        cuts = [cut for cut in cuts if abs(cut - best[1]) < step]


def grow(X, y, w, cost, *, min_leaf=1, min_sd=0.0, max_depth=math.inf, search=every_cut):
    def subtree(rows, depth):
        node, best = Node(rows), math.inf
        if depth == max_depth or np.ptp(y[rows]) == 0 or sd(y[rows], w[rows]) < min_sd:
            return node
        tie = (1e-13 if cost is error_cost else 1e-9) * cost(X[rows], y[rows], w[rows])
        for column, x in enumerate(X[rows].T):
            values = np.unique(x)
            cuts = [
                (threshold, rows[x <= threshold], rows[x > threshold])
                for threshold in (values[1:] + values[:-1]) / 2
                if min_leaf <= (x <= threshold).sum() <= x.size - min_leaf
            ]

            def cost_of(cut, cuts=cuts):
                return sum(cost(X[side], y[side], w[side]) for side in cuts[cut][1:])

            if cuts and (found := search(cost_of, len(cuts), tie))[0] < best - tie:
                best, node.column, (node.threshold, *sides) = found[0], column, cuts[found[1]]
        if best < math.inf:
            node.children = tuple(subtree(side, depth + 1) for side in sides)
        return node

    return subtree(np.arange(len(y)), 0)


def least_squares(X, y, w, columns):
    columns, model = [*columns, -1], np.zeros(X.shape[1] + 1)
    design, root = np.column_stack([X, np.ones(len(y))]), np.sqrt(w)
    model[columns] = np.linalg.lstsq(design[:, columns] * root[:, None], y * root)[0]
    residuals = y - design @ model
    return model, np.array([w @ abs(residuals), w @ residuals**2])


def inflation(n, v):
    return (n + v) / (n - v) if v < n else math.inf


def stepwise(X, y, w, candidates, table_sd, target_sd, is_root):
    """Enter columns greedily, then drop those that do not pay for themselves."""
    n, used = len(y), []

    def squares(columns, target=y):
        return least_squares(X, target, w, columns)[1][1]

    while len(used) + 3 <= n and (waiting := sorted(set(candidates) - set(used))):
        used.append(min(waiting, key=lambda k: squares([*used, k])))
    while used:
        v, (model, (_, full)) = len(used) + 1, least_squares(X, y, w, used)
        worth = {}
        for k in used:
            others = [j for j in used if j != k]
            evidence = 25 * (squares(others, X[:, k]) < 1e-4 * w.sum() * table_sd[k] ** 2)
            if n - v < 60 and not is_root:
                evidence += (model[k] * table_sd[k] / target_sd / 5) ** 2
            price = (inflation(n, v) / inflation(n, v - 1)) ** 2 - 1 + evidence / (n - v)
            worth[k] = (squares(others) / full - 1) / price
        if min(worth.values()) > 1:
            break
        used.remove(min(worth, key=worth.get))
    return used


def m5(X, y, w, *, lines, min_leaf=2, prune=True, linear_split=False):
    """For noisy data in general position, where no fit is exact."""
    table_sd, n_columns = [sd(x, w) for x in X.T], X.shape[1]
    split = {"cost": sd_cost, "min_leaf": min_leaf}
    if linear_split:
        split = {"cost": line_cost, "min_leaf": 2 * n_columns + 2, "search": narrowing_grid}
    root = grow(X, y, w, min_sd=0.05 * sd(y, w), **split)

    def fit(node):
        part, n, used = (X[node.rows], y[node.rows], w[node.rows]), node.rows.size, []
        if lines:
            candidates = (
                range(n_columns) if linear_split or n >= 3 * (n_columns + 1) else node.tested()
            )
            used = stepwise(*part, candidates, table_sd, sd(y, w), node is root)
        (node.model, node.errors), node.parameters = least_squares(*part, used), len(used) + 1
        for child in node.children:
            fit(child)
        leaves = node.leaves()
        v = sum(leaf.parameters for leaf in leaves) + 3 * (len(leaves) - 1)
        ratio = inflation(n, v) / inflation(n, node.parameters)
        below = sum(leaf.errors for leaf in leaves)
        if prune and not (below * [ratio, ratio**2] < node.errors).all():
            node.children = ()

    fit(root)
    return root


def m5_predict(root, X, smoothing=True):
    def predict(x):
        *above, child = root.path(x)
        value = child.model @ [*x, 1]
        for parent in reversed(above if smoothing else []):
            remaining = min(1, sum(leaf.errors[0] for leaf in parent.leaves()) / parent.errors[0])
            n, k = child.rows.size, 10 * remaining * math.sqrt(child.parameters)
            value, child = (n * value + k * (parent.model @ [*x, 1])) / (n + k), parent
        return value

    return np.array([predict(x) for x in X])


def prune_pessimistically(node, y, w):
    """Return the node's estimated errors."""
    n, weights = node.rows.size, np.bincount(y[node.rows], w[node.rows])
    right = n * weights.max() / weights.sum()
    own = weights.sum() * scipy.stats.beta.ppf(0.75, n - right + 1, right)
    below = sum(prune_pessimistically(child, y, w) for child in node.children)
    if node.children and below < own:
        return below
    node.children = ()
    return own


def class_shares(root, X, y, w):
    leaves = [root.path(x)[-1].rows for x in X]
    return np.array([np.bincount(y[rows], w[rows], y.max() + 1) / w[rows].sum() for rows in leaves])


def apply_export(export, record):
    """The first matching rule of each member of `to_dict()`, and the mean of their lines."""

    def missing(feature):
        return record[feature] is None or record[feature] != record[feature]

    def cell(feature):
        return export["missing"].get(feature) if missing(feature) else record[feature]

    def holds(condition):
        feature, name = condition["feature"], condition["operator"]
        if name.endswith("missing"):
            return missing(feature) == (name == "is missing")
        if name.endswith("in"):
            return (cell(feature) in condition["value"]) == (name == "in")
        return {"<=": operator.le, ">": operator.gt}[name](cell(feature), condition["value"])

    rules = [
        next(rule for rule in member if all(map(holds, rule["conditions"])))
        for member in export["members"]
    ]
    total = 0.0
    for rule in rules:
        value = rule.get("intercept", 0.0)
        for term in rule.get("terms", []):
            value += term["weight"] * (holds(term) if "operator" in term else cell(term["feature"]))
        total += value
    return rules, total / len(rules)
