"""Find the association rules of a file, highest lift first."""

import argparse
from typing import Any

from fastmine.cli import filters, inputs, outputs, pictures, search, values

RANKING = ["lift", "confidence", "count"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    search.add_search_options(parser)
    add = add_rule_options(parser).add_argument
    add("--rank-by", choices=["count", "confidence", "lift"], help="what --top-k goes by")
    filters.add_filter_options(parser)
    inputs.add_basket_options(parser)
    output = outputs.add_output_options(parser)
    add = output.add_argument
    add("--measure", action="append", metavar="NAME", help="a column to add, or all; repeatable")
    add("--sort", metavar="NAME", help="the measure to order by (default: lift)")
    pictures.add_plot_option(output)
    add("--plot-kind", choices=["scatter", "matrix", "graph"], help="(default: scatter)")


def add_rule_options(parser: argparse.ArgumentParser) -> Any:
    """Add the options that sequential rules share; return their group."""
    group = parser.add_argument_group("rules")
    add = group.add_argument
    add("-c", "--min-confidence", type=values.fraction, metavar="SHARE", help="such as 0.8 or 80%%")
    add("--min-lift", type=float, metavar="X", help="the least lift")
    add("--antecedent", action="append", metavar="ITEM", help="allowed on the left; repeatable")
    add("--consequent", action="append", metavar="ITEM", help="allowed on the right; repeatable")
    add("--max-consequent-length", type=int, metavar="N", help="the most items on the right")
    return group


def rule_options(args: argparse.Namespace, records: Any) -> dict[str, Any]:
    return {
        **values.given(args, "min_confidence", "min_lift", "max_consequent_length"),
        **inputs.items(args, records.labels, "antecedent", "consequent"),
    }


def run(args: argparse.Namespace) -> None:
    outputs.check_destination(args)
    pictures.check_destination(args)
    columns = _added_columns(args)
    filters.prepare(args)
    baskets = inputs.read_baskets(args)
    options = {
        **search.search_options(args, baskets),
        **rule_options(args, baskets),
        **values.given(args, "rank_by"),
    }
    rules = filters.filtered_rules(args, baskets, options).with_measures(columns).sort(RANKING)
    if by := args.sort or args.rank_by:
        rules = rules._best_first(by)
    if args.plot:
        top = {"top": args.limit} if args.limit and args.plot_kind in ("matrix", "graph") else {}
        pictures.save(rules[: args.limit].plot(args.plot_kind or "scatter", **top), args)
    outputs.write(rules, args, "rules")


def _added_columns(args: argparse.Namespace) -> list[str]:
    from fastmine.patterns.measures import MEASURES

    typed = [name for names in args.measure or [] for name in names.split(",")]
    names = [name.strip().replace("-", "_") for name in typed]
    if args.sort:
        args.sort = args.sort.replace("-", "_")
        names.append(args.sort)
    names = [each for name in names for each in (MEASURES if name == "all" else [name])]
    for name in [*names, args.sort or "count"]:
        if name not in (*MEASURES, "count", "length"):
            raise ValueError(f"there is no measure {name!r}: choose from {', '.join(MEASURES)}")
    return names
