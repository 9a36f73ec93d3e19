"""Time Apriori, Eclat and FP-Growth on a file, at several supports."""

import argparse

import fastmine as fm
from fastmine.cli import inputs, outputs, pictures, search, values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("comparison")
    add = group.add_argument
    add(
        "-s",
        "--min-supports",
        type=values.fraction,
        nargs="+",
        metavar="SHARE",
        help="such as 5%% 1%% (default: chosen from the data)",
    )
    add("--time-limit", type=float, metavar="SECONDS", help="for each run")
    search.add_run_options(group)
    inputs.add_basket_options(parser)
    pictures.add_plot_option(outputs.add_output_options(parser))


def run(args: argparse.Namespace) -> None:
    outputs.check_destination(args)
    pictures.check_destination(args)
    options = values.given(args, "min_supports", "time_limit", *search.RUN_OPTIONS)
    runs = fm.compare_algorithms(inputs.read_baskets(args), **options)
    if args.plot:
        pictures.save(runs.plot(), args)
    outputs.write(runs, args, "runs")
