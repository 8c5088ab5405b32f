#!/usr/bin/env python3
"""Time `etl run` beside Polars and DuckDB on other shapes and formats than `orders` has, and check the answers.

    shapes.py ETL [JOB...] [--scale 1.0] [--runs N]

Each job types its columns, writes the valid rows and lists every bad cell. One row in a hundred is bad, unless
the job's name says otherwise. `etl` is timed as a whole process, the peers inside this one.
"""
import argparse
import gzip
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from compare import scratch_folder, timed

WORDS = ["order", "Lieferung", "café", "and", "the", "parcel", "größer", "was", "left", "at", "door", "2nd", "floor,"]
MIXED = {"id": "integer", "name": "text", "city": "text", "qty": "integer", "price": "decimal", "rate": "float",
         "day": "date"}
IN_POLARS: dict[str, Any] = {"integer": pl.Int64, "float": pl.Float64, "decimal": pl.Decimal(18, 2), "date": pl.Date}
IN_DUCKDB = {"integer": "BIGINT", "float": "DOUBLE", "decimal": "DECIMAL(18, 2)", "date": "DATE", "text": "VARCHAR"}


@dataclass
class Job:
    rows: int
    columns: dict[str, str] = field(default_factory=lambda: MIXED)
    source: str = "csv"
    output: str = "csv"
    bad_share: float = 0.01
    words: int = 2
    files: int = 1
    has_fields: bool = True


JOBS = {
    "200 numeric columns": Job(100_000, {f"c{n}": "float" if n % 2 else "integer" for n in range(200)}),
    "long quoted text": Job(200_000, {"id": "integer", "a": "text", "b": "text", "c": "text"}, "quoted.csv", words=40),
    "German CSV": Job(1_500_000, source="german.csv"),
    "nested JSON Lines": Job(1_000_000, source="nested.jsonl"),
    "half bad": Job(1_500_000, bad_share=0.5),
    "no fields": Job(2_000_000, bad_share=0, has_fields=False),
    "1,000 files": Job(100_000, files=1000),
    "from gzip": Job(1_500_000, source="csv.gz"),
    "from zstd": Job(1_500_000, source="csv.zst"),
    "from JSON": Job(1_000_000, source="json"),
    "from Parquet": Job(2_000_000, source="parquet", bad_share=0),
    "from xlsx": Job(100_000, source="xlsx", bad_share=0),
    "to gzip": Job(1_500_000, output="csv.gz"),
    "to zstd": Job(1_500_000, output="csv.zst"),
    "to JSON": Job(1_000_000, output="json"),
    "to xlsx": Job(50_000, output="xlsx"),
}


def make_table(job: Job, rows: int) -> pl.DataFrame:
    rng = random.Random(1)
    values: dict[str, Callable[[], str]] = {
        "integer": lambda: str(rng.randrange(10 ** rng.randint(1, 5))),
        "float": lambda: f"{rng.random() * 100:.2f}",
        "decimal": lambda: f"{rng.randrange(10**6) / 100:.2f}",
        "date": lambda: f"{rng.randint(1990, 2030)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "text": lambda: " ".join(rng.choices(WORDS, k=job.words)),
    }
    pools = {kind: pl.Series([make() for _ in range(20_000)]) for kind, make in values.items()}
    table = pl.DataFrame({name: pools[kind].sample(rows, with_replacement=True, seed=seed)
                          for seed, (name, kind) in enumerate(job.columns.items())})
    first = table.columns[0]
    is_bad = pl.Series([rng.random() < job.bad_share for _ in range(rows)])
    return table.with_columns(pl.when(is_bad).then(pl.lit("n.a.")).otherwise(first).alias(first))


def write_input(job: Job, table: pl.DataFrame, path: Path) -> None:
    numbers = [name for name, kind in job.columns.items() if kind in ("float", "decimal")]
    match job.source:
        case "quoted.csv":
            table.write_csv(path, quote_style="always")
        case "german.csv":
            german = table.with_columns(pl.col(numbers).str.replace(".", ",", literal=True))
            path.write_bytes(german.write_csv(separator=";", line_terminator="\r\n").encode("cp1252"))
        case "nested.jsonl":
            table.select(pl.struct(table.columns[:3]).alias("who"), pl.struct(table.columns[3:]).alias("what")).write_ndjson(path)
        case "json":
            table.write_json(path)
        case "parquet" | "xlsx":
            typed = table.with_columns(pl.col("day").str.to_date())
            typed = typed.cast({name: IN_POLARS[kind] for name, kind in job.columns.items() if kind != "text"})
            _ = typed.write_parquet(path) if job.source == "parquet" else typed.write_excel(path)
        case "csv.gz":
            path.write_bytes(gzip.compress(table.write_csv().encode(), 6))
        case _:
            table.write_csv(path, compression="zstd" if job.source == "csv.zst" else "uncompressed")


def path_of(job: Job, name: str) -> str:
    return name if job.source != "nested.jsonl" else f"{'who' if name in list(job.columns)[:3] else 'what'}.{name}"


def pipeline(job: Job) -> str:
    german = 'input = { encoding = "windows-1252", decimal = "," }\n' if job.source == "german.csv" else ""
    fields = (f'fields.{name} = {{ type = "{kind}", from = "{path_of(job, name)}"{", scale = 2" * (kind == "decimal")} }}\n'
              for name, kind in job.columns.items() if job.has_fields)
    return german + "".join(fields)


def with_polars(job: Job, inputs: list[Path], out: Path, errors: Path) -> None:
    strings = dict.fromkeys(job.columns, pl.String)
    match job.source:
        case "german.csv":
            rows = pl.read_csv(inputs[0], separator=";", encoding="cp1252", infer_schema=False).lazy()
        case "nested.jsonl":
            who, what = (pl.Struct(dict(part)) for part in [list(strings.items())[:3], list(strings.items())[3:]])
            rows = pl.scan_ndjson(inputs, schema={"who": who, "what": what}).unnest("who", "what")
        case "json":
            rows = pl.read_json(inputs[0], schema=strings).lazy()
        case "parquet":
            rows = pl.scan_parquet(inputs)
        case "xlsx":
            rows = pl.read_excel(inputs[0]).lazy()
        case _:
            rows = pl.scan_csv(inputs, infer_schema=False)

    def typed(name: str, kind: str) -> pl.Expr:
        raw = pl.col(name)
        if kind == "text":
            return raw.str.strip_chars()
        if job.source == "german.csv" and kind in ("float", "decimal"):
            raw = raw.str.replace(",", ".", literal=True)
        is_text = job.source not in ("parquet", "xlsx")
        return raw.str.to_date("%Y-%m-%d", strict=False) if kind == "date" and is_text else raw.cast(IN_POLARS[kind], strict=False)

    columns = job.columns if job.has_fields else {}
    checked = rows.with_row_index("row").with_columns(**{f"new_{name}": typed(name, kind) for name, kind in columns.items()})
    is_bad = {name: pl.col(f"new_{name}").is_null() & pl.col(name).is_not_null() for name, kind in columns.items() if kind != "text"}
    checked = checked.with_columns(bad=pl.any_horizontal(*is_bad.values()) if is_bad else pl.lit(False))
    good = checked.filter(~pl.col("bad")).select(pl.col(f"new_{name}").alias(name) for name in columns) if columns else rows
    packing: Any = {"csv": "uncompressed", "csv.gz": "gzip", "csv.zst": "zstd"}.get(job.output)
    level = 3 if job.output != "csv" else None
    plans = [good.sink_csv(out, compression=packing, compression_level=level, lazy=True) if packing else good]
    whole, *bad = pl.collect_all(plans + [checked.filter("bad")] * bool(is_bad), engine="streaming")
    if not packing:
        _ = whole.write_json(out) if job.output == "json" else whole.write_excel(out)
    for frame in bad:
        cells = (frame.filter(rule).select("row", field=pl.lit(name), value=pl.col(name).cast(pl.String)) for name, rule in is_bad.items())
        pl.concat(cells).sort("row").write_csv(errors)


def with_duckdb(job: Job, inputs: list[Path], out: Path, errors: Path) -> None:
    files, strings = [str(path) for path in inputs], dict.fromkeys(job.columns, "VARCHAR")
    csv = f"header = true, auto_detect = false, columns = {strings}"
    scan = {
        "german.csv": f"FROM read_csv({files}, {csv}, delim = ';', encoding = 'latin-1')",
        "nested.jsonl": f"SELECT who.*, what.* FROM read_ndjson({files}, dateformat = 'none')",
        "json": f"FROM read_json({files}, format = 'array', columns = {strings})",
        "parquet": f"FROM read_parquet({files})",
    }.get(job.source, f"FROM read_csv({files}, {csv})")

    def typed(name: str, kind: str) -> str:
        raw = f"replace({name}, ',', '.')" if job.source == "german.csv" and kind in ("float", "decimal") else name
        return f"trim({name})" if kind == "text" else f"try_cast({raw} AS {IN_DUCKDB[kind]})"

    db, options = duckdb.connect(), "(ARRAY true)" * (job.output == "json")
    db.execute("SET enable_progress_bar = false")
    if not job.has_fields:
        db.execute(f"COPY ({scan}) TO '{out}'")
        return
    casts = ", ".join(f"{typed(name, kind)} AS new_{name}" for name, kind in job.columns.items())
    is_bad = {name: f"new_{name} IS NULL AND {name} IS NOT NULL" for name, kind in job.columns.items() if kind != "text"}
    db.execute(f"CREATE TABLE checked AS SELECT *, {' OR '.join(is_bad.values())} AS bad FROM (SELECT *, {casts} FROM ({scan}))")
    db.execute(f"COPY (SELECT {', '.join(f'new_{name} AS {name}' for name in job.columns)} FROM checked WHERE NOT bad) TO '{out}' {options}")
    db.execute("CREATE TABLE bad AS SELECT rowid AS row, * FROM checked WHERE bad")
    cells = " UNION ALL ".join(f"SELECT row, '{name}', {name}::VARCHAR FROM bad WHERE {rule}" for name, rule in is_bad.items())
    db.execute(f"COPY ({cells} ORDER BY row) TO '{errors}'")


def read_back(job: Job, path: Path) -> pl.DataFrame:
    read: Any = {"json": pl.read_json, "xlsx": pl.read_excel}.get(job.output, lambda path: pl.read_csv(path, infer_schema=False))
    kinds: Any = {"integer": pl.Int64, "float": pl.Float64, "decimal": pl.Float64}
    return read(path).cast({name: kinds.get(kind, pl.String) for name, kind in job.columns.items()})


def time_job(name: str, job: Job, etl: Path, work: Path, scale: float, runs: int) -> float:
    table = make_table(job, max(int(job.rows * scale), job.files))
    inputs = [work / f"in{number:04}.{job.source}" for number in range(job.files)]
    for path, part in zip(inputs, table.iter_slices(len(table) // job.files), strict=False):
        write_input(job, part, path)
    (work / "p.toml").write_text(pipeline(job))
    planted = int((table.to_series() == "n.a.").sum())
    # DuckDB needs an extension from the internet for workbooks.
    peers = {"polars": with_polars} | ({} if "xlsx" in (job.source, job.output) else {"duckdb": with_duckdb})
    outputs = {who: work / f"{who}.{job.output}" for who in ["etl", *peers]}
    seconds: dict[str, list[float]] = {who: [] for who in outputs}
    for _ in range(runs):
        for path in outputs.values():
            path.unlink(missing_ok=True)
        command = [etl, "run", work / "p.toml", *inputs, "--output", outputs["etl"], "--errors", work / "errors.jsonl"]
        took, memory, _ = timed(command, work, int(planted > 0))
        seconds["etl"].append(took)
        for who, peer in peers.items():
            start = time.perf_counter()
            peer(job, inputs, outputs[who], work / "errors.csv")
            seconds[who].append(time.perf_counter() - start)
    ours = read_back(job, outputs["etl"])
    if (work / "errors.jsonl").read_bytes().count(b"\n") != planted or not ours.equals(read_back(job, outputs["polars"])):
        sys.exit(f"{name}: wrong answer")
    if "duckdb" in peers and not ours.sort(pl.all()).equals(read_back(job, outputs["duckdb"]).sort(pl.all())):
        sys.exit(f"{name}: DuckDB has another answer")
    median = {who: statistics.median(figures) for who, figures in seconds.items()}
    ratio = min(median[who] for who in peers) / median["etl"]
    others = " | ".join(f"{median[who]:.2f} s" if who in median else "" for who in ["polars", "duckdb"])
    print(f"| {name} | {median['etl']:.2f} s, {memory:.0f} MiB | {others} | {ratio:.1f}x |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("etl", type=Path)
    parser.add_argument("jobs", nargs="*", help="words of the names of the jobs to run; default: all")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder to leave each job's files in")
    args = parser.parse_args()

    ratios = []
    for name, job in JOBS.items():
        if not args.jobs or any(word in name for word in args.jobs):
            with tempfile.TemporaryDirectory(dir=scratch_folder()) as folder:
                work = args.keep / name.replace(" ", "-") if args.keep else Path(folder)
                work.mkdir(parents=True, exist_ok=True)
                ratios.append(time_job(name, job, args.etl.resolve(), work, args.scale, args.runs))
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
