"""Seeded baskets and options for the property tests."""

ALGORITHMS = ["auto", "apriori", "eclat", "fpgrowth"]
KINDS = ["all", "closed", "maximal"]


def spelled(text):
    """Baskets from the notation "ab*7 c*93"."""
    words = [word.partition("*") for word in text.split()]
    return [list(letters) for letters, _, times in words for _ in range(int(times or 1))]


def by_name(result):
    """`to_dict()` with each set as a sorted string, and each rule as "a>bc"."""

    def name(key):
        return "".join(sorted(key)) if isinstance(key, frozenset) else ">".join(map(name, key))

    return {name(key): count for key, count in result.to_dict().items()}


def small_baskets(rng):
    """Few items, with repeated baskets, twin items and items that all or no baskets hold."""
    shares = [rng.choice([0.1, 0.3, 0.6, 0.9, 1.0]) for _ in range(rng.randint(1, 8))]
    size = rng.choice([1, 3, 8, 20, 70, 130])
    baskets = [[i for i, share in enumerate(shares) if rng.random() < share] for _ in range(size)]
    return [[*basket, 8] if 0 in basket else basket for basket in baskets]


def random_options(rng):
    options = {
        "min_length": rng.randint(1, 3),
        "max_length": rng.randint(3, 5),
        "require": rng.sample(range(10), rng.randint(1, 2)),
        "exclude": rng.sample(range(10), rng.randint(1, 2)),
        "min_cross_support": rng.choice([0.2, 0.5, 0.75, 1]),
    }
    chosen = {name: value for name, value in options.items() if rng.random() < 0.3}
    return {"max_length": rng.randint(1, 2)} if rng.random() < 0.1 else chosen
