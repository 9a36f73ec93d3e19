"""Print the tables of docs/performance.md: `python -m benchmarks [topic ...]`."""

import argparse
import importlib
from pathlib import Path

TOPICS = sorted(path.stem for path in Path(__file__).with_name("tables").glob("[a-z]*.py"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="topic", help=", ".join(TOPICS))
    for topic in parser.parse_args().topics or TOPICS:
        if topic not in TOPICS:
            parser.error(f"no topic {topic!r}: choose from {', '.join(TOPICS)}")
        importlib.import_module(f"benchmarks.tables.{topic}").main()


if __name__ == "__main__":
    main()
