import pickle
import random

import pytest

import fastmine as fm
from fastmine.patterns import recommending
from tests.naive import measures as naive
from tests.patterns.cases import by_name, small_baskets, spelled

MATCHES = {
    "all": lambda have, wanted: have >= wanted,
    "any": lambda have, wanted: bool(have & wanted),
    "only": lambda have, wanted: have <= wanted,
    "exactly": lambda have, wanted: have == wanted,
    "none": lambda have, wanted: not have & wanted,
}


@pytest.mark.parametrize("match", MATCHES)
@pytest.mark.parametrize("items", [{"a"}, {"a", "b"}, {"a", "unknown"}, set()])
def test_select(match, items):
    sets = fm.frequent_itemsets(spelled("abcd"), min_count=1)
    rules, fits = fm.association_rules(sets), lambda have: MATCHES[match](have, items)
    assert list(sets.select(items, match)) == [row for row in sets if fits(row.itemset)]
    assert list(rules.select(items, match=match)) == [r for r in rules if fits(r[0] | r[1])]
    assert list(rules.select(antecedent=items, match=match)) == [r for r in rules if fits(r[0])]
    assert list(rules.select(consequent=items, match=match)) == [r for r in rules if fits(r[1])]


def test_holding():
    baskets = fm.Transactions([["a", "b"], [], ["b"], ["b", "c", "a"]])
    assert baskets.holding(["b", "a", "a"]).tolist() == [True, False, False, True]
    assert baskets.holding("b").tolist() == [True, False, True, True]
    assert not baskets.holding(["a", "unknown"]).any() and baskets.holding([]).all()
    with pytest.raises(TypeError, match="labels="):
        baskets.holding(1)


def test_rescore_matches_labels_and_keeps_order():
    sets = fm.frequent_itemsets(spelled("bc*2 bd"), min_count=1).sort("count")
    later = sets.rescore(spelled("abd*3 d"))
    assert later["itemset"].tolist() == sets["itemset"].tolist()
    assert by_name(later) == {"b": 3, "c": 0, "d": 4, "bc": 0, "bd": 3}
    assert by_name(fm.association_rules(later)) == {"b>d": 3, "d>b": 3}
    assert list(later.baskets) == [["a", "b", "d"]] * 3 + [["d"]]
    assert not fm.association_rules(sets).with_measures().rescore([])["count"].any()
    with pytest.raises(TypeError, match="labels="):
        sets.rescore([[1, 2]])


@pytest.mark.kernels
@pytest.mark.parametrize("by", ["confidence", "lift", "leverage"])
def test_recommend_matches_naive(by, monkeypatch):
    monkeypatch.setattr(recommending, "PICKS_PER_TASK", 8)
    rng = random.Random(by)
    for _ in range(25):
        rules = fm.association_rules(small_baskets(rng), 0.1, 0.3, max_length=4)
        scores = dict(zip(rules.to_dict(), rules[by], strict=True))
        baskets, k = [rng.sample(range(11), rng.randint(0, 5)) for _ in range(8)], rng.randint(1, 5)
        found = rules.recommend(baskets, k, by)
        for number, basket in enumerate(baskets):
            best, rows = naive.recommend(scores, basket), found[found["basket"] == number]
            assert rows[by].tolist() == sorted(best.values(), reverse=True)[:k]
            assert [best.pop(item) for item in rows["item"]] == rows[by].tolist()
            assert [row[1:] for row in rows] == list(rules.recommend(basket, k, by))


def test_recommend_takes_baskets_in_any_form():
    rules = fm.association_rules(spelled("ab*3 ac*2 d"), min_count=2)
    for basket in ("a", ["a"], {"a", "new"}, ("a",), iter("a")):
        assert rules.recommend(basket)["item"].tolist() == ["b", "c"]
    assert rules.recommend({"Ann": ["b"], "Bo": ["d"]})["basket"].tolist() == ["Ann"]
    assert rules.recommend([("b",), ("c",)])["basket"].tolist() == [0, 1]
    assert rules.select(consequent="c").recommend("a", None)["item"].tolist() == ["c"]
    assert rules.recommend("a", by="fisher_p")["item"].tolist() == ["b", "c"]
    assert len(pickle.loads(pickle.dumps(rules)).recommend("a")) == 2
    pairs = fm.association_rules([[(1, 2), (3, 4)]], 1)
    assert pairs.recommend([(1, 2)])["item"].tolist() == [(3, 4)]
    with pytest.raises(ValueError, match="measure"):
        rules.recommend("a", by="consequent")
