"""Setting up FP-Growth."""

from collections.abc import Callable

import numpy as np

from fastmine._kernels.itemsets import fpgrowth
from fastmine._kernels.itemsets.walk import Roots
from fastmine._runtime.arrays import Array, Longs
from fastmine._runtime.pool import run_tasks, stop_flag
from fastmine.patterns.engines.depth_first import Walker, doubled
from fastmine.patterns.engines.plan import Plan
from fastmine.patterns.engines.rows import sorted_rows

FIRST_STACK_SIZE = 1 << 16


class TreeWalker(Walker):
    def __init__(self, plan: Plan, tree: Array, places: Longs) -> None:
        super().__init__(plan, places)
        self._tree = tree
        groups = places.size + 1
        self._space = fpgrowth.Space(
            nodes=np.empty(FIRST_STACK_SIZE, fpgrowth.NODE),
            table=np.empty(1 << fpgrowth.TABLE_ITEMS, np.uint32),
            weight=np.zeros(tree.size, np.uint32),
            touched=np.empty(tree.size, np.uint32),
            last_child=np.empty(tree.size + 1, np.uint32),
            n_touched=np.zeros(groups, np.uint32),
            pending=np.zeros(groups // 64 + 1, np.uint64),
            visited=np.empty(groups, np.uint32),
            totals=np.empty(groups, np.uint32),
        )

    def search(self, roots: Roots, stop: Longs) -> int:
        return fpgrowth.search(self._tree, self._space, self.walk, roots, self.goal, stop)

    def make_room(self) -> None:
        self._space = self._space._replace(nodes=doubled(self._space.nodes))


def prepare_fpgrowth(plan: Plan, threads: int) -> Callable[[], Walker]:
    """Build the tree of all baskets; return what makes a walker for each thread."""
    rows = sorted_rows(plan.baskets, plan.code_of, threads)
    most_nodes = rows.first[-2] + 2
    tree, places = np.empty(most_nodes, fpgrowth.NODE), np.empty(plan.code_of.size, np.int64)

    def build(last_child: Array) -> int:
        return fpgrowth.build_tree(rows, tree, last_child, places)

    (size,) = run_tasks(build, [np.empty(most_nodes, np.uint32)], 1, stop=stop_flag())
    return lambda: TreeWalker(plan, tree[:size], places)
