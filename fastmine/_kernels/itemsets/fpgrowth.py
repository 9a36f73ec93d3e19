"""FP-Growth (Han, Pei and Yin 2000) on trees stored as arrays.

A tree's nodes are grouped by item, after the root at index 0, and point only to their parents. A
conditional tree is made from the ancestors of one group, a group at a time, so no step searches
for a child. A tree with few items left becomes a table of the counts of all their subsets.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmine._kernels.itemsets.rows import Rows
from fastmine._kernels.itemsets.walk import (
    ALL,
    COLUMNS_FULL,
    DONE,
    LOG_FULL,
    NO_ROOM,
    Goal,
    Roots,
    Walk,
    advance,
    can_grow,
    close_child,
    columns_are_full,
    log_is_full,
    note_perfect,
    open_child,
    set_column,
    sort_columns,
)
from fastmine._runtime.arrays import Array, Ints, Longs, Words, signed
from fastmine._runtime.intrinsics import highest_bit, is_set
from fastmine._runtime.kernel import kernel

# `group` is the place of the node's item among the columns of its level.
NODE = np.dtype([("parent", np.uint32), ("group", np.uint32), ("count", np.uint32)])
TABLE_ITEMS = 14


class Space(NamedTuple):
    """One thread's stack of trees, and what it needs to make one. Unmarked arrays are uint32."""

    nodes: Array  # NODE
    table: Array
    # For each node of the tree being projected:
    weight: Array  # its count in the projection, then its image there; zero between uses
    touched: Array  # nodes with a weight, from the start of their group's range
    last_child: Array  # of a node of the new tree
    # For each group:
    n_touched: Array  # zero between uses
    pending: Words  # a bit, clear between uses
    visited: Array  # the groups with a weight, last first
    totals: Array


@kernel(inline=True)
def _add_node(tree: Array, last_child: Array, size: int, first: int, new: Any) -> tuple[int, int]:
    """Add `new`, a (parent, group, count), unless the group from `first` on has that child.

    Returns the node that took the count, and the size of the tree.
    """
    parent, group, count = new
    known = last_child[np.uint64(parent)]
    is_new = known < first
    index = np.uint64(size if is_new else known)
    tree[np.uint64(size)].count = last_child[np.uint64(size)] = 0
    node = tree[index]
    node.parent = parent
    node.group = group
    node.count += count
    last_child[np.uint64(parent)] = index
    return signed(index), size + is_new


@kernel
def build_tree(rows: Rows, tree: Array, last_child: Array, places: Longs) -> int:
    """Make the tree of all rows, note where each group starts, and return the number of nodes.

    The first cell of each row is overwritten by the node that the row has reached.
    """
    cells, starts, first = rows
    for i in range(first[-2], first[-1]):
        cells[starts[i]] = 0
    tree[0].group = last_child[0] = 0
    size = 1
    for rank in range(places.size):
        places[rank] = begin = size
        holders = starts[first[rank] : first[rank + 1]]
        for i in range(holders.size):
            row = holders[i]
            cells[row], size = _add_node(tree, last_child, size, begin, (cells[row], rank, 1))
    return size


@kernel(inline=True)
def _pass_up(tree: Array, columns: Array, space: Space, node: int, weight: int) -> None:
    parent = tree[np.uint64(node)].parent
    group = tree[parent].group
    is_new = space.weight[parent] == 0
    space.weight[parent] += weight
    # Place 0 belongs to the root, and takes the writes that are not needed.
    space.touched[np.uint64((columns[group].at + space.n_touched[group]) * is_new)] = parent
    space.n_touched[group] += is_new
    space.pending[group >> 6] |= np.uint64(is_new) << np.uint64(group & 63)


@kernel(inner=True)
def _weigh_ancestors(tree: Array, columns: Array, chosen: int, space: Space) -> tuple[int, int]:
    """Pass the counts of one group up the tree; return how many groups and nodes they reach."""
    space.weight[0] = 1  # never new
    stop = columns[chosen + 1].at if chosen + 1 < columns.size else tree.size
    for node in range(columns[chosen].at, stop):
        _pass_up(tree, columns, space, node, tree[np.uint64(node)].count)
    groups = nodes = 0
    index = chosen >> 6
    while index >= 0:
        word = space.pending[index]
        if word == 0:
            index -= 1
            continue
        group = 64 * index + highest_bit(word)
        space.pending[index] = word ^ (np.uint64(1) << np.uint64(group & 63))
        members = space.touched[columns[group].at :][: space.n_touched[group]]
        total = 0
        for i in range(members.size):
            weight = space.weight[members[i]]
            total += weight
            _pass_up(tree, columns, space, members[i], weight)
        space.visited[groups] = group
        space.totals[group] = total
        groups += 1
        nodes += members.size
    return groups, nodes


@kernel
def tally_baskets(offsets: Longs, items: Ints, bit_of: Array, table: Array) -> None:
    """Count each basket at the bits of its items: with few items, no tree is needed at all."""
    for basket in range(offsets.size - 1):
        bits = np.uint32(0)
        for position in range(offsets[basket], offsets[basket + 1]):
            bits |= bit_of[np.uint32(items[np.uint64(position)])]
        table[bits] += 1


@kernel
def sum_over_supersets(table: Array) -> None:
    """From the baskets with exactly these bits to those with at least these."""
    for at in range(0, table.size, 4):
        four = table[at : at + 4]
        four[2] += four[3]
        four[0] += four[1] + four[2]
        four[1] += four[3]
    step = 4
    while step < table.size:
        for at in range(0, table.size, 2 * step):
            without, including = table[at : at + step], table[at + step : at + 2 * step]
            for i in range(step):
                without[i] += including[i]
        step *= 2


@kernel(inner=True)
def _copy_ancestors(
    tree: Array, columns: Array, groups: int, space: Space, new_columns: Array, child: Any
) -> None:
    """Make the child's tree, or its table, from the weighed nodes of the groups that it keeps.

    Each node's weight is replaced by its image: a node of the new tree, or a set of table bits.
    """
    image, new_tree = space.weight, space.nodes[child.base :]
    image[0] = space.last_child[0] = new_tree[0].group = 0
    size, kept = 1, 0
    for step in range(groups):
        group = space.visited[groups - 1 - step]
        members = space.touched[columns[group].at :][: space.n_touched[group]]
        if kept == new_columns.size or new_columns[kept].item != columns[group].item:
            for i in range(members.size):
                image[members[i]] = image[tree[members[i]].parent]
            continue
        new_columns[kept].at = begin = 1 << kept if child.words else size
        for i in range(members.size):
            node = members[i]
            above, weight = image[tree[node].parent], image[node]
            if child.words:  # the count moves from the set above to the set with this item
                space.table[above] -= weight
                space.table[np.uint64(above + begin)] += weight
                image[node] = above + begin
            else:
                new = (above, kept, signed(weight))
                image[node], size = _add_node(new_tree, space.last_child, size, begin, new)
        kept += 1
    child.cells_top = child.base + size


@kernel(inner=True)
def _extend_tree(top: Array, space: Space, walk: Walk, level: Any, child: Any, goal: Goal) -> int:
    tree = top if level.length == 0 else space.nodes[level.base : level.cells_top]
    columns = walk.columns[level.start : level.end]
    total = walk.columns[level.next].count
    groups, nodes = _weigh_ancestors(tree, columns, level.next - level.start, space)
    for step in range(groups):
        group = space.visited[groups - 1 - step]
        item, count = columns[group].item, space.totals[group]
        if count >= goal.min_count and item >= walk.levels[0].split:
            note_perfect(walk.path, child, item, count == total, ALL)
            set_column(walk.columns, child.end, item, count, 0)
            child.end += count != total
    has_room = child.cells_top + nodes + 2 <= space.nodes.size
    if has_room and can_grow(child, goal):
        width = child.end - child.start
        child.words = width <= TABLE_ITEMS and 1 << width <= 16 * nodes
        table = space.table[: max(4, 1 << width) if child.words else 0]
        for i in range(table.size):
            table[i] = 0
        child.base = child.cells_top
        _copy_ancestors(tree, columns, groups, space, walk.columns[child.start : child.end], child)
        sum_over_supersets(table)
        if child.words:
            child.base = 0
    for step in range(groups):
        group = space.visited[step]
        for i in range(space.n_touched[group]):
            space.weight[space.touched[np.uint64(columns[group].at + i)]] = 0
        space.n_touched[group] = 0
    return DONE if has_room else NO_ROOM


@kernel(inline=True)
def _extend_table(table: Array, walk: Walk, level: Any, child: Any, goal: Goal) -> None:
    """In a table, a column's `at` is its bit, and a level's `base` the bits of its itemset."""
    chosen = walk.columns[np.uint64(level.next)]
    child.base = bits = level.base | chosen.at
    child.words = 1
    total, end = chosen.count, child.end
    for index in range(level.split, level.next):
        other = walk.columns[np.uint64(index)]
        count = table[np.uint64(bits | other.at)]
        note_perfect(walk.path, child, other.item, count == total, ALL)
        set_column(walk.columns, end, other.item, count, other.at)
        end += (count >= goal.min_count) & (count != total)
    child.end = end


@kernel
def search(top: Array, space: Space, walk: Walk, roots: Roots, goal: Goal, stop: Longs) -> int:
    """Log all itemsets of `roots`. Unless it returns DONE, make room and call again."""
    while advance(walk, roots) and not is_set(stop):
        if log_is_full(walk):
            return LOG_FULL
        depth = np.uint64(walk.cursor[0].depth)
        level, child = walk.levels[depth], walk.levels[depth + np.uint64(1)]
        if columns_are_full(walk, level):
            return COLUMNS_FULL
        open_child(walk, level, child)
        if level.next > level.split and child.length - child.optional < goal.longest:
            if level.words:
                _extend_table(space.table, walk, level, child, goal)
            elif _extend_tree(top, space, walk, level, child, goal) == NO_ROOM:
                return NO_ROOM
        if close_child(walk, level, child, goal) and child.words:
            sort_columns(walk.columns, child.split, child.end)
    return DONE
