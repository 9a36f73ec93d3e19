import random
from fractions import Fraction

import pytest

import fastmine as fm
from tests.naive import sequences as naive
from tests.patterns.sequence_cases import as_sequences, parse, random_case, spelled, time_options

DATA = parse("a>b>c a>b>c a>b a c")


def measures(rules):
    return {f"{spelled(rule.antecedent)}:{spelled(rule.consequent)}": rule[2:] for rule in rules}


def test_measures():
    found = measures(fm.sequential_rules(DATA, 0.4))
    assert set(found) == {"a:b", "a:c", "b:c", "a>b:c", "a:b>c"}
    assert found["a:b"] == (3, 0.6, 0.75, 1.25)
    assert found["a:b>c"] == (2, 0.4, 0.5, 1.25)


def test_thresholds_are_inclusive():
    assert set(measures(fm.sequential_rules(DATA, 0.4, 0.75))) == {"a:b"}
    assert set(measures(fm.sequential_rules(DATA, 0.4, min_lift=1.25))) == {"a:b", "a:b>c"}


@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_every_mix_of_options(kind):
    for seed in range(150):
        data, options = random_case(seed, kind)
        top_k, rng = options.pop("top_k", None), random.Random(seed)
        bars = {
            "min_confidence": rng.choice([0, Fraction(1, 2), Fraction(2, 3)]),
            "min_lift": rng.choice([0, 0, 1]),
            "antecedent": rng.choice([range(5), range(5), [0, 1]]),
            "consequent": rng.choice([range(5), range(5), [1, 2]]),
            "max_consequent_length": rng.choice([1, 2, 99]),
        }
        patterns = naive.frequent_sequences(data, **options)
        every = naive.sequential_rules(data, patterns, **time_options(options))
        expected = {
            (before, after): (count, float(confidence), float(lift))
            for (before, after), (count, confidence, lift) in every.items()
            if confidence >= bars["min_confidence"]
            and lift >= bars["min_lift"]
            and set().union(*before) <= set(bars["antecedent"])
            and set().union(*after) <= set(bars["consequent"])
            and naive.length(after) <= bars["max_consequent_length"]
        }
        cut = min(sorted((m[0] for m in expected.values()), reverse=True)[:top_k], default=0)
        expected = {rule: values for rule, values in expected.items() if values[0] >= cut}
        sequences = as_sequences(data)
        for rules in (
            fm.sequential_rules(sequences, top_k=top_k, **options, **bars),
            fm.sequential_rules(fm.frequent_sequences(sequences, **options), top_k=top_k, **bars),
        ):
            found = {rule[:2]: (rule.count, rule.confidence, rule.lift) for rule in rules}
            assert (found, len(rules)) == (expected, len(expected)), seed


def test_rules_of_selected_patterns():
    patterns = fm.frequent_sequences(DATA, 0.4)
    rules = fm.sequential_rules(patterns[patterns["length"] == 3])
    assert set(measures(rules)) == {"a>b:c", "a:b>c"}
    with pytest.raises(TypeError, match="max_gap is for mining"):
        fm.sequential_rules(patterns, max_gap=1)


def test_max_results():
    assert len(fm.sequential_rules(DATA, 0.4, max_results=5)) == 5
    with pytest.raises(fm.TooManyPatterns, match="sequential rules"):
        fm.sequential_rules(DATA, 0.4, max_results=4)
