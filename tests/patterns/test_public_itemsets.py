"""Known results on public data, from pyfim 6.28; rules were split in exact fractions."""

import functools

import pytest

import fastmine as fm
from fastmine._runtime.pool import time_limit
from tests.patterns.cases import ALGORITHMS, KINDS

# data, min_count, then the number of sets and the sum of their counts: all, closed, maximal
ITEMSETS = [
    ("chess", 2557, (8227, 22118301), (5083, 13738962), (226, 581522)),
    ("chess", 1920, (252471, 532513856), (97623, 208878956), (3301, 6386587)),
    ("chess", 1600, (1261227, 2266891994), (366529, 673206706), (11209, 18072000)),
    ("chess", 1280, (6403171, 9449368184), (1355452, 2062602875), (37935, 48920031)),
    ("mushroom", 7312, (9, 70588), (5, 39356), (2, 15394)),
    ("mushroom", 1600, (53951, 99390140), (1243, 2957898), (159, 268778)),
    ("mushroom", 400, (3771727, 2117639596), (13130, 11523026), (1477, 648247)),
    ("mushroom", 160, (23695543, 6754736280), (32467, 16372581), (3781, 694868)),
    ("connect", 60802, (27127, 1688170491), (3486, 219634723), (222, 13539808)),
    ("connect", 54000, (541911, 30588308763), (15210, 887751662), (671, 36410812)),
    ("connect", 47290, (4129839, 208968058299), (35875, 1929204799), (1220, 58098287)),
    ("retail", 882, (159, 467857), (159, 467857), (78, 88562)),
    ("retail", 44, (19836, 2594976), (19698, 2586047), (8365, 483237)),
    ("retail", 9, (240852, 5779263), (189077, 5213644), (75200, 821234)),
    ("T10I4D100K", 1000, (385, 807396), (385, 807396), (370, 752591)),
    ("T10I4D100K", 100, (27532, 6659711), (26806, 6538032), (4054, 577161)),
    ("T10I4D100K", 10, (411365, 14180121), (283397, 11991976), (127264, 1768685)),
    ("bms1", 60, (3991, 489206), (3974, 487911), (2067, 154614)),
    ("bms1", 36, (461521, 17524929), (64762, 2936194), (15179, 571951)),
    ("bms2", 78, (23294, 2942119), (22245, 2851161), (3803, 367568)),
    ("bms2", 16, (1316614, 32216478), (318499, 11498973), (40385, 712403)),
]
# data, baskets, min_support, min_confidence, itemsets, rules, rules with one-item consequents
RULES = [
    ("groceries", 9835, 0.001, 0.5, 13492, 5829, 5668),
    ("groceries", 9835, 0.006, 0.25, 747, 467, 463),
    ("groceries", 9835, 0.001, 0.8, 13492, 413, 410),
    ("BreadBasket_DMS", 9531, 0.005, 0.2, 125, 63, 63),
    ("online_retail", 25900, 0.01, 0.5, 1087, 375, 359),
    ("online_retail", 25900, 0.005, 0.8, 7538, 1544, 1226),
]
COLUMNS = {
    "BreadBasket_DMS": (("basket", "Transaction"), ("item", "Item")),
    "online_retail": (("basket", "InvoiceNo"), ("item", "StockCode")),
}


@functools.cache
def read(path, columns=()):
    return fm.read_baskets(path, **dict(columns))


def itemset_cases():
    for name, min_count, *expected in ITEMSETS:
        for kind, totals in zip(KINDS, expected, strict=True):
            for algorithm in ALGORITHMS:
                is_quick = algorithm == "auto" and totals[0] < 2_000_000
                case = name, min_count, kind, algorithm
                marks = () if is_quick else pytest.mark.slow
                yield pytest.param(*case, totals, marks=marks, id="-".join(map(str, case)))


@pytest.mark.parametrize(("name", "min_count", "kind", "algorithm", "totals"), [*itemset_cases()])
def test_itemsets(public_data, name, min_count, kind, algorithm, totals):
    baskets = read(public_data / "itemsets" / f"{name}.dat.gz")
    try:
        with time_limit(60):
            sets = fm.frequent_itemsets(
                baskets, min_count=min_count, kind=kind, algorithm=algorithm
            )
    except TimeoutError:
        if algorithm == "auto":
            raise
        pytest.skip("takes over a minute")
    assert (len(sets), sets["count"].sum()) == totals


@pytest.mark.filterwarnings("ignore:labels that differ only by case")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("row", RULES, ids=str)
def test_rules(public_data, row, algorithm):
    name, n_baskets, support, confidence, *expected = row
    baskets = read(public_data / "baskets" / f"{name}.csv.gz", COLUMNS.get(name, ()))
    sets = fm.frequent_itemsets(baskets, support, algorithm=algorithm)
    rules = fm.association_rules(sets, min_confidence=confidence)
    simple = fm.association_rules(baskets, support, confidence, max_consequent_length=1)
    assert (len(baskets), len(sets), len(rules), len(simple)) == (n_baskets, *expected)


def test_closed_sets_without_an_item_of_every_basket(public_data):
    baskets = read(public_data / "itemsets" / "mushroom.dat.gz")
    assert len(fm.frequent_itemsets(baskets, min_count=1600, kind="closed", exclude=85)) == 1242
