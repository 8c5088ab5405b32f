#!/usr/bin/env python3
"""Time the aggregator beside joins in Polars, CSV to CSV, and check its answer.

The full join keeps rows that find no partner, as the aggregator does. The inner one drops them unseen.

    aggregate.py ETL [--rows N] [--runs N]
"""
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

import polars as pl

from compare import arguments, scratch_folder, timed

PIPELINE = 'aggregate = { index = ["email"], columns = ["id", "email", "name", "twitter"] }'


def write_inputs(work: Path, rows: int, shuffle: bool) -> list[Path]:
    rng = random.Random(1)
    tables = {
        "id,email,name": [f"{n},user{n}@shop{n % 90}.example,Name {rng.randrange(10**6)}" for n in range(rows)],
        "email,twitter": [f"user{n}@shop{n % 90}.example,@u{rng.randrange(10**8)}" for n in range(rows)],
    }
    paths = [work / "people.csv", work / "accounts.csv"]
    for path, (header, lines) in zip(paths, tables.items(), strict=True):
        if shuffle:
            rng.shuffle(lines)
        path.write_text("\n".join([header, *lines, ""]))
    return paths


def with_polars(inputs: list[Path], out: Path, how: Literal["full", "inner"]) -> float:
    out.unlink(missing_ok=True)
    start = time.perf_counter()
    people, accounts = (pl.scan_csv(path, infer_schema=False) for path in inputs)
    people.join(accounts, on="email", how=how, coalesce=True).sink_csv(out)
    return time.perf_counter() - start


def main() -> None:
    args = arguments(__doc__, rows=1_000_000, runs=5).parse_args()

    for shuffle in [True, False]:
        with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
            work = Path(folder)
            pipeline, ours, theirs = work / "merge.toml", work / "etl.csv", work / "polars.csv"
            pipeline.write_text(PIPELINE)
            inputs = write_inputs(work, args.rows, shuffle)
            command = [args.etl.resolve(), "run", pipeline, *inputs, "--output", ours]
            runs = []
            for _ in range(args.runs):
                ours.unlink(missing_ok=True)
                seconds, memory, _ = timed(command, work, 0)
                runs.append((seconds, memory, with_polars(inputs, theirs, "full"), with_polars(inputs, theirs, "inner")))
            if sorted(ours.read_text().splitlines()) != sorted(theirs.read_text().splitlines()):
                sys.exit("wrong answer: the rows differ from those of Polars")
        etl, memory, full, inner = (statistics.median(figures) for figures in zip(*runs, strict=True))
        print(f"| {'Shuffled' if shuffle else 'In the same order'} | {etl:.2f} s, {memory:.0f} MiB | {full:.2f} s | {inner:.2f} s |")


if __name__ == "__main__":
    main()
