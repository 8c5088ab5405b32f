#!/usr/bin/env python3
"""Time what `unique`, and a computed field with a rule, add to the `orders` job.

    rules.py ETL [--rows N] [--runs N]
"""
import statistics
import tempfile
from pathlib import Path

from compare import HERE, arguments, orders, scratch_folder, timed

JOBS = {
    "plain": "",
    "unique": "fields.order_id.unique = true",
    "compute and rule": """
        fields.total = { type = "decimal", scale = 2, compute = "quantity * unit_price" }
        rules.limit.check = "total < 100000000 OR gift"
    """,
}


def main() -> None:
    args = arguments(__doc__, rows=2_000_000, runs=7).parse_args()

    source = orders(args.rows, 1, "csv")[0]
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        work = Path(folder)

        def run(keys: str) -> tuple[float, float]:
            (work / "p.toml").write_text(f"extends = '{HERE / 'orders.toml'}'\n{keys}")
            (work / "out.csv").unlink(missing_ok=True)
            outputs = ["--output", work / "out.csv", "--errors", work / "errors.jsonl"]
            return timed([args.etl.resolve(), "run", work / "p.toml", source, *outputs], work, 1)[:2]

        turns = [[run(keys) for keys in JOBS.values()] for _ in range(args.runs)]
    medians = [[statistics.median(figures) for figures in zip(*runs, strict=True)] for runs in zip(*turns, strict=True)]
    for name, (seconds, memory) in zip(JOBS, medians, strict=True):
        added, each = (seconds / medians[0][0] - 1) * 100, (memory - medians[0][1]) * 2**20 / args.rows
        print(f"{name:18}{seconds:5.2f} s{added:+5.0f}%{memory:5.0f} MiB{each:+5.0f} bytes a row")


if __name__ == "__main__":
    main()
