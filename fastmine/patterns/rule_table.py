"""The table of association rules."""

from typing import Any, Self

from fastmine._runtime.arrays import Ints, Longs
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.splits import Splits
from fastmine.results.columns import Column, LabelSets, NestedColumn
from fastmine.results.table import Table

_COUNTED_SET = {
    "count": "union",
    "antecedent_count": "antecedent",
    "consequent_count": "consequent",
}


class SharedSets(NestedColumn):
    """Row `i` is `sets[numbers[i]]`: many rules share each side, which is stored once."""

    def __init__(self, sets: LabelSets, numbers: Ints) -> None:
        self.sets = sets
        self.numbers = numbers

    def __len__(self) -> int:
        return self.numbers.size

    def __getitem__(self, rows: Longs) -> Self:
        return type(self)(self.sets, self.numbers[rows])

    def spelled_out(self) -> LabelSets:
        return self.sets[self.numbers]

    def to_objects(self) -> list[Any]:
        if len(self) < len(self.sets):
            return self.spelled_out().to_objects()
        return list(map(self.sets.to_objects().__getitem__, self.numbers.tolist()))

    def to_lists(self) -> list[Any]:
        return self.spelled_out().to_lists()

    def to_texts(self) -> list[str]:
        return self.spelled_out().to_texts()

    def to_arrow(self) -> Any:
        return self.spelled_out().to_arrow()

    def to_polars(self) -> Any:
        return self.spelled_out().to_polars()


class Rules(Table):
    """Association rules. Columns: antecedent, consequent, count, support, confidence, lift.

    `rules["antecedent_count"]` and `rules["consequent_count"]` are there on demand.
    """

    _noun = "rule"
    _ranked_by = "lift"
    _printed_rows = 10

    def __init__(self, splits: Splits, baskets: Transactions) -> None:
        sets = LabelSets(splits.sets.offsets, splits.sets.codes, baskets._labels)
        parts = zip(("union", "antecedent", "consequent"), splits.rules.T, strict=True)
        super().__init__({name: SharedSets(sets, numbers) for name, numbers in parts})
        self._set_counts = splits.sets.counts
        self._source = baskets

    @property
    def columns(self) -> tuple[str, ...]:
        return ("antecedent", "consequent", "count", "support", "confidence", "lift")

    @property
    def baskets(self) -> Transactions:
        """The baskets that were counted."""
        return self._source

    def _side(self, name: str) -> Any:
        return self._stored[name]

    def _derive(self, name: str) -> Column:
        if name in _COUNTED_SET:
            return self._set_counts[self._side(_COUNTED_SET[name]).numbers]
        if name == "support":
            return self["count"] / len(self._source)
        if name == "confidence":
            return self["count"] / self["antecedent_count"]
        if name == "lift":
            by_chance = self["antecedent_count"] * self["consequent_count"]
            return self["count"] * len(self._source) / by_chance
        return super()._derive(name)

    def to_dict(self) -> dict[Any, int]:
        """The count of each (antecedent, consequent)."""
        sides = [self._side(name).to_objects() for name in ("antecedent", "consequent")]
        return dict(zip(zip(*sides, strict=True), self["count"].tolist(), strict=True))
