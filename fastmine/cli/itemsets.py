"""Find the frequent itemsets of a file, most frequent first."""

import argparse

import fastmine as fm
from fastmine.cli import inputs, outputs, pictures, search


def add_arguments(parser: argparse.ArgumentParser) -> None:
    search.add_search_options(parser)
    inputs.add_basket_options(parser)
    pictures.add_plot_option(outputs.add_output_options(parser))


def run(args: argparse.Namespace) -> None:
    outputs.check_destination(args)
    pictures.check_destination(args)
    baskets = inputs.read_baskets(args)
    itemsets = fm.frequent_itemsets(baskets, **search.search_options(args, baskets))
    if args.plot:
        pictures.save(itemsets.plot(top=args.limit or 20), args)
    outputs.write(itemsets.sort("count"), args, "itemsets")
