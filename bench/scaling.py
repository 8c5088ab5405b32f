#!/usr/bin/env python3
"""Measure how the `orders` job scales: with threads, with size, and under a reader of its output that stalls.

    scaling.py ETL [--rows N] [--runs N]

Needs Linux, and room in memory for ten times the input and its output.
"""
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from compare import HERE, PEERS, arguments, orders, scratch_folder, timed


def repeated(source: Path, times: int, target: Path) -> Path:
    with source.open("rb") as text, target.open("wb") as out:
        out.write(text.readline())
        start = text.tell()
        for _ in range(times):
            text.seek(start)
            shutil.copyfileobj(text, out)
    return target


def serial_share(command: list) -> float:
    """The calling thread's share of the time. It takes batches when idle, so the serial share is at most this."""
    process = subprocess.Popen([*command, "--threads", "32"], stderr=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own, whole = (
        sum(map(int, Path(f"/proc/{process.pid}/{file}").read_text().rsplit(")")[-1].split()[11:13]))
        for file in [f"task/{process.pid}/stat", "stat"]
    )
    process.wait()
    return own / whole


def time_peers(source: Path, ours: Path) -> None:
    """Their rows are only counted here. `compare.py` checks them one by one, on a piece of this input."""
    theirs = ours.with_name("peer.csv")
    count = "SELECT count(*) FROM read_csv(?, all_varchar = true)"
    for peer in PEERS:
        command = [sys.executable, HERE / "peers.py", peer, source, theirs, ours.with_name("peer-errors.csv")]
        _, memory, printed = timed(command, ours.parent, 0)
        if duckdb.execute(count, [str(ours)]).fetchall() != duckdb.execute(count, [str(theirs)]).fetchall():
            sys.exit(f"wrong answer: {peer} has written another number of rows")
        theirs.unlink()
        print(f"{peer} on the larger: {float(printed.split()[-1]):.1f} s, {memory:.0f} MiB", flush=True)


def main() -> None:
    args = arguments(__doc__, rows=2_000_000, runs=5).parse_args()

    source, _ = orders(args.rows, 1, "csv")
    run = [args.etl.resolve(), "run", HERE / "orders.toml"]
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
        work = Path(folder)

        def job(source: Path, extension: str = "csv") -> list:
            for old in work.glob("out.*"):
                old.unlink()
            return [*run, source, "--output", work / f"out.{extension}", "--errors", work / "out.errors.jsonl"]

        # First, as the machine is slow for a while after it has freed the large files.
        small, seconds = orders(100, 1, "csv")[0], []
        for _ in range(50):
            start = time.perf_counter()
            subprocess.run([*run, small], capture_output=True, check=False)
            seconds.append(time.perf_counter() - start)
        print(f"100 rows: {statistics.median(seconds) * 1000:.1f} ms")

        pairs = [[timed([*job(source), "--threads", n], work, 1)[0] for n in "12"] for _ in range(args.runs)]
        one, two = map(statistics.median, zip(*pairs, strict=True))
        print(f"one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f}x")
        print(f"serial share: {statistics.median(serial_share(job(source)) for _ in range(args.runs)):.0%}")

        half_bad = work / "half-bad.csv"
        subprocess.run([sys.executable, HERE / "make_orders.py", half_bad, str(args.rows // 10), "--bad-share=0.5"], check=True)
        for name, piece, pieces, extension in [("CSV", source, 1, "csv"), ("Parquet", source, 1, "parquet"),
                                               ("CSV, half bad", half_bad, 10, "csv")]:
            sizes = [timed(job(repeated(piece, pieces * times, work / "in.csv"), extension), work, 1) for times in (1, 10)]
            print(f"| {name} |", *(f"{seconds:.2f} s, {memory:.0f} MiB |" for seconds, memory, _ in sizes), flush=True)
            if name == "CSV":
                time_peers(work / "in.csv", work / "out.csv")

        stalled = ["sh", "-c", '"$@" | (sleep 3; cat >/dev/null)', "sh", *run, source]
        print(f"with a reader that stalls: {timed(stalled, work, 0)[1]:.0f} MiB")


if __name__ == "__main__":
    main()
