"""Draw rule_graph.png, beside this file, from generated baskets."""

from pathlib import Path

import fastmine as fm

rules = fm.association_rules(fm.shop_baskets(), 0.02, 0.6, max_consequent_length=1)
best = rules.non_redundant().significant().one_per_itemset()
ax = best.plot("graph", top=24)
ax.figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
