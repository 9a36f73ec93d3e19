"""Several model trees whose predictions are averaged, after Quinlan's Cubist."""

import numpy as np

from fastmine._kernels.trees.criteria import LINES, SDR
from fastmine._kernels.trees.sample import Sample
from fastmine._trees.m5 import Method, fit_tree
from fastmine._trees.tree import Tree

# Averaging removes noise, so members are pruned less than a lone tree.
MEMBER_SPLIT_COST = 1.0
# After m members, errors are added to the targets 0.8 · m^0.75 times; m times would be boosting.
CORRECTION, GROWTH = 0.8, 0.75
EXACT = 1e-9


def fit_committee(sample: Sample, method: Method, size: int) -> list[Tree]:
    """Each member's targets are moved to make up for the errors of those before it.

    Members take the two kinds of split in turn, since unlike trees average best. Once the
    committee fits exactly, no more are added.
    """
    regressors, limits = method.regressors, method.limits
    criteria = (SDR, LINES) if limits.criterion == SDR else (LINES, SDR)
    members: list[Tree] = []
    target, total = sample.target, np.zeros(sample.target.size)
    while len(members) < size:
        limits = limits._replace(criterion=criteria[len(members) % 2])
        tree = fit_tree(
            sample._replace(lists=sample.lists.copy(), target=target),
            method._replace(limits=limits, split_cost=MEMBER_SPLIT_COST),
        )
        members.append(tree)
        models = tree.value[tree.locate(sample.values, method.threads)]
        total += models[:, -1] + np.einsum("ij,ji->i", models[:, :-1], regressors.values)
        errors = sample.target - total / len(members)
        if np.abs(errors).max() <= EXACT * np.ptp(sample.target):
            break
        target = sample.target + CORRECTION * len(members) ** GROWTH * errors
    return members
