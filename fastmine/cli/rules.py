"""Find the association rules of a file, highest lift first."""

import argparse

import fastmine as fm
from fastmine.cli import inputs, outputs, search, values

RANKING = ["lift", "confidence", "count"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    search.add_search_options(parser)
    add = parser.add_argument_group("rules").add_argument
    add("-c", "--min-confidence", type=values.fraction, metavar="SHARE", help="such as 0.8 or 80%%")
    add("--min-lift", type=float, metavar="X", help="the least lift")
    add("--antecedent", action="append", metavar="ITEM", help="allowed on the left; repeatable")
    add("--consequent", action="append", metavar="ITEM", help="allowed on the right; repeatable")
    add("--max-consequent-length", type=int, metavar="N", help="the most items on the right")
    inputs.add_basket_options(parser)
    outputs.add_output_options(parser)


def run(args: argparse.Namespace) -> None:
    outputs.check_destination(args)
    baskets = inputs.read_baskets(args)
    rules = fm.association_rules(
        baskets,
        **search.search_options(args, baskets),
        **values.given(args, "min_confidence", "min_lift", "max_consequent_length"),
        **inputs.items(args, baskets.labels, "antecedent", "consequent"),
    )
    outputs.write(rules.sort(RANKING), args, "rules")
