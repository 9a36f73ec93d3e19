"""Association rules."""

import math
from typing import Any

import numpy as np

from fastmine._kernels.itemsets.rules import IF, THEN, Bars
from fastmine._options import UNLIMITED, check_choice, check_count, check_number
from fastmine._runtime.arrays import Bytes
from fastmine.data.labels import named_codes
from fastmine.data.transactions import Transactions
from fastmine.patterns import thresholds
from fastmine.patterns.engines.mining import find_itemsets, selected
from fastmine.patterns.engines.plan import Found, Query
from fastmine.patterns.engines.splits import count_splits, split
from fastmine.patterns.itemsets import (
    Itemsets,
    checked_algorithm,
    checked_frequency,
    checked_query,
    checked_run,
    possible_counts,
)
from fastmine.patterns.limits import MAX_RESULTS, working_limit
from fastmine.patterns.remote import locate
from fastmine.patterns.rule_table import Rules
from fastmine.patterns.top_k import highest, most_frequent


def association_rules(
    baskets: Any,
    min_support: float | None = None,
    min_confidence: float = 0.0,
    *,
    min_count: int | None = None,
    min_lift: float = 0.0,
    antecedent: Any = None,
    consequent: Any = None,
    max_consequent_length: int | None = None,
    top_k: int | None = None,
    rank_by: str = "count",
    kind: str = "all",
    algorithm: str = "auto",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    min_cross_support: float = 0.0,
    max_results: int | None = MAX_RESULTS,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Any = None,
) -> Rules:
    """Find the rules X ⇒ Y whose union is frequent, with at least this confidence and lift.

    baskets: `Transactions` or lists of labels; or `Itemsets`, whose splits are then the rules.
    antecedent, consequent: the items allowed on that side.
    top_k: only the k rules that are highest in `rank_by`, and their ties.
    rank_by: "count", or "confidence" or "lift", which need `min_support` or `min_count` too.

    The other options are those of `frequent_itemsets`, and apply to the union of X and Y.
    """
    given = baskets if isinstance(baskets, Itemsets) else None
    if given is None:
        baskets, searched = locate(baskets, client, Transactions)
    else:
        baskets = given.baskets
        if kind != "all":
            raise ValueError("kind= needs baskets: give it to frequent_itemsets for these itemsets")
        if min_support is None and min_count is None:
            min_count = 1
    frequency = checked_frequency(baskets, min_support, min_count, top_k, kind)
    best = _checked_best(frequency.top_k, rank_by, min_support is None and min_count is None)
    query = checked_query(
        baskets, frequency, kind, (min_length, max_length), require, exclude, min_cross_support
    )
    run = checked_run("rules", n_jobs, max_results, progress)
    algorithm = checked_algorithm(algorithm)
    allowed = _allowed_sides(baskets, antecedent, consequent)
    bars = _checked_bars(baskets, min_confidence, min_lift, max_consequent_length)

    def unions(min_count: int) -> Found:
        at_count = query._replace(min_count=min_count)
        if given is not None:
            return selected(given._found, baskets, at_count)
        roomy = run._replace(limit=working_limit(run.limit))
        return find_itemsets(searched, _narrowed(at_count, baskets, allowed), algorithm, roomy)

    def mine(min_count: int, limit: int) -> Rules:
        within = run._replace(limit=limit)
        splits, n_tests = split(baskets, unions(min_count), allowed, bars, within, best)
        return Rules(splits, baskets, n_tests, n_jobs)

    if frequency.top_k is None:
        return mine(query.min_count, run.limit)
    if best is not None:
        return mine(query.min_count, run.limit).sort(rank_by)
    if kind == "maximal":  # they change with the threshold
        rules = mine(query.min_count, working_limit(run.limit))
        return highest(rules, frequency.top_k, "count", run.limit)
    rules = most_frequent(mine, frequency.top_k, possible_counts(baskets, query), run.limit)
    if len(rules) >= frequency.top_k:  # the last trial may have gone below the cut
        at_cut = unions(int(rules["count"].min()))
        rules._n_tests = count_splits(at_cut, allowed, bars.longest_consequent)
    return rules


def _checked_best(top_k: int | None, rank_by: Any, lacks_least: bool) -> tuple[int, str] | None:
    if check_choice("rank_by", rank_by, ("count", "confidence", "lift")) == "count":
        return None
    if top_k is None:
        raise ValueError(f"rank_by needs top_k; to order all the rules, use sort({rank_by!r})")
    if lacks_least:
        raise ValueError(
            f"the top rules by {rank_by} need min_support or min_count: "
            "without one, they are accidents of single baskets"
        )
    return top_k, rank_by


def _checked_bars(baskets: Transactions, confidence: Any, lift: Any, longest: Any) -> Bars:
    if longest is None:
        longest = UNLIMITED
    return Bars(
        thresholds.lenient(check_number("min_confidence", confidence or 0.0, most=1)),
        thresholds.lenient(check_number("min_lift", lift or 0.0, most=math.inf)),
        len(baskets),
        check_count("max_consequent_length", longest),
        learning=False,
    )


def _allowed_sides(baskets: Transactions, antecedent: Any, consequent: Any) -> Bytes:
    allowed = np.zeros(baskets._item_counts.size, np.uint8)
    for name, side, labels in (("antecedent", IF, antecedent), ("consequent", THEN, consequent)):
        if labels is None:
            allowed |= side
        else:
            codes = named_codes(baskets._labels, labels, name)
            allowed[codes[codes >= 0]] |= side
    return allowed


def _narrowed(query: Query, baskets: Transactions, allowed: Bytes) -> Query:
    """Push the limits on the sides into the search: a rule has an item of each side's list."""
    if query.shortest == 2:  # single items make no rules, but their counts are needed
        query = query._replace(shortest=1)
    if query.kind == "all":  # to remove items would change which sets are closed or maximal
        query = query._replace(excluded=np.append(query.excluded, np.flatnonzero(allowed == 0)))
    lists = [np.flatnonzero(allowed & side) for side in (IF, THEN)]
    touching = min(lists, key=lambda codes: baskets._item_counts[codes].sum())
    return query._replace(touching=touching) if touching.size < allowed.size else query
