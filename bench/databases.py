#!/usr/bin/env python3
"""Time the `orders` job into PostgreSQL and SQLite, beside each one's own loader on the CSV that is clean already.

    .ci/servers bench/databases.py ETL [--rows N] [--runs N]

Then time a million rows into a table with constraints: all clean, and with every thousandth refused.
Needs `psql` and `sqlite3`.
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from compare import HERE, arguments, orders, scratch_folder, timed

CONSTRAINED = """DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS parents;
    CREATE TABLE parents (id integer PRIMARY KEY); INSERT INTO parents VALUES (1);
    CREATE TABLE t (id bigint UNIQUE, qty integer CHECK (qty > 0), parent integer {reference}, name text)"""
FAULTS = {"unique": "1,1,1,x", "check": "{n},0,1,x", "foreign key": "{n},1,2,x"}
FIELDS = 'fields = { id.type = "integer", qty.type = "integer", parent.type = "integer", name = {} }'


def medians(jobs: list[Callable[[], float]], runs: int) -> list[float]:
    return [statistics.median(seconds) for seconds in zip(*([job() for job in jobs] for _ in range(runs)), strict=True)]


class Database:
    def __init__(self, name: str, target: str, shell: list[str], load: str, work: Path) -> None:
        self.name, self.target, self.shell, self.load, self.work = name, target, shell, load, work

    def sql(self, statements: str) -> str:
        return subprocess.run([*self.shell, statements], capture_output=True, text=True, check=True).stdout.strip()

    def fill(self, command: list, reset: str, expected_exit: int, rows: int) -> float:
        self.sql(reset)
        seconds = timed(command, self.work, expected_exit)[0]
        if self.sql("SELECT count(*) FROM t") != str(rows):
            sys.exit(f"wrong answer: {self.name} does not hold {rows} rows")
        return seconds

    def time_orders(self, etl: Path, source: Path, clean: Path, rows: int, runs: int) -> None:
        ours = [etl, "run", HERE / "orders.toml", source, "--output", self.target, "--table", "t"]
        self.fill(ours, "DROP TABLE IF EXISTS t", 1, rows)
        self.sql("CREATE TABLE shape AS SELECT * FROM t LIMIT 0")
        reset = "DROP TABLE t; CREATE TABLE t AS SELECT * FROM shape"
        theirs = [*self.shell, self.load.format(clean)]
        jobs = [lambda: self.fill(ours, reset, 1, rows), lambda: self.fill(theirs, reset, 0, rows)]
        etl_took, own_took = medians(jobs, runs)
        print(f"{self.name}: etl {etl_took:.2f} s, {self.shell[0]} {own_took:.2f} s, {own_took / etl_took:.2f}x")

    def time_refusals(self, etl: Path, fault: str, runs: int) -> None:
        pipeline, good, bad, errors = (self.work / name for name in ["p.toml", "good.csv", "bad.csv", "errors.jsonl"])
        pipeline.write_text(FIELDS)
        for path in [good, bad]:
            lines = (FAULTS[fault].format(n=n) if path == bad and n % 1000 == 0 else f"{n},1,1,name {n}"
                     for n in range(1, 1_000_001))
            path.write_text("\n".join(["id,qty,parent,name", *lines, ""]))
        reset = CONSTRAINED.format(reference="REFERENCES parents" if fault == "foreign key" else "")
        command = [etl, "run", pipeline, "--output", self.target, "--table", "t", "--errors", errors]
        jobs = [lambda: self.fill([*command, good], reset, 0, 1_000_000),
                lambda: self.fill([*command, bad], reset, 1, 999_000)]
        clean, refusing = medians(jobs, runs)
        if [json.loads(line)["line"] for line in errors.read_text().splitlines()] != list(range(1001, 1_000_002, 1000)):
            sys.exit("wrong answer: the errors do not name the lines that were planted")
        print(f"  {fault}: clean {clean:.2f} s, with refusals {refusing:.2f} s, {refusing / clean:.2f} times as long")


def main() -> None:
    args = arguments(__doc__, rows=2_000_000, runs=3).parse_args()

    etl, source = args.etl.resolve(), orders(args.rows, 1, "csv")[0]
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        work = Path(folder)
        clean, file, url = work / "clean.csv", str(work / "x.sqlite"), os.environ["ETL_TEST_POSTGRES"] + "/postgres"
        timed([etl, "run", HERE / "orders.toml", source, "--output", clean, "--report", work / "report.json"], work, 1)
        rows = json.loads((work / "report.json").read_text())["written"]
        for database in [
            Database("PostgreSQL", url, ["psql", url, "-qAtc"], "\\copy t FROM '{}' CSV HEADER", work),
            Database("SQLite", file, ["sqlite3", file], ".import --csv --skip 1 {} t", work),
        ]:
            database.time_orders(etl, source, clean, rows, args.runs)
            for fault in FAULTS:
                database.time_refusals(etl, fault, args.runs)


if __name__ == "__main__":
    main()
