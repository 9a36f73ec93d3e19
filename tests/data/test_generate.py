import pytest

from fastmine.data.generate import random_baskets, shop_baskets


@pytest.mark.parametrize("generate", [shop_baskets, random_baskets])
def test_the_seed_decides(generate):
    assert (
        list(generate(200, random_state=1))
        == list(generate(200, random_state=1))
        != list(generate(200, random_state=2))
    )
    assert len(generate(0)) == 0


def test_shop_baskets_hold_the_planted_meals():
    baskets = list(shop_baskets(5000))
    with_gin = [basket for basket in baskets if "gin" in basket]
    assert all(baskets)
    assert sum("tonic water" in basket for basket in with_gin) > 0.5 * len(with_gin)
    assert sum("tonic water" in basket for basket in baskets) < 0.06 * len(baskets)


@pytest.mark.parametrize(("n_items", "mean_length"), [(1000, 10), (20_000, 3), (60, 35)])
def test_random_baskets_have_the_length_asked_for(n_items, mean_length):
    baskets = random_baskets(20_000, n_items, mean_length)
    assert baskets.items.size / len(baskets) == pytest.approx(mean_length, rel=0.03)
    assert baskets.labels.tolist() == list(range(n_items))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_baskets": 2.5}, "whole number"),
        ({"n_baskets": 2**31}, "to 2,147,483,647"),
        ({"n_items": 5}, "mean_length"),
        ({"n_patterns": 1, "mean_length": 100}, "cannot fill"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        random_baskets(**options)
