"""Runs one etl pipeline over many files on Spark, and publishes all of its output or none.

    spark-submit job.py PIPELINE OUTPUT INPUT...

Every path, and the command `etl`, must be the same on the driver and on the executors.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import SparkContext

COMMITTED = (0, 1)
KEPT_IN_REJECTS = (".tsv", ".json", ".jsonl", ".ndjson", ".xlsx")


def balance(files: list[Path], tasks: int) -> list[list[Path]]:
    """Cuts the list into stretches of about the same size, so that the parts stay in input order."""
    sizes = [file.stat().st_size + 1 for file in files]
    total, before = sum(sizes), 0
    groups: dict[int, list[Path]] = {}
    for file, size in zip(files, sizes, strict=True):
        groups.setdefault((before + size // 2) * tasks // total, []).append(file)
        before += size
    return list(groups.values())


def command(args: argparse.Namespace, files: list[Path], part: str) -> list[str | Path]:
    """The command of one part. It writes into the folder `part` within its working folder."""
    rejects = next((suffix for suffix in files[0].suffixes[::-1] if suffix.lower() in KEPT_IN_REJECTS), ".csv")
    suffixes = {"errors": ".jsonl", "rejects": rejects, "report": ".json"}
    outputs = [f"--{name}={part}/{name}{suffix}" for name, suffix in suffixes.items()]
    outputs.append(f"--output={part}/rows.{args.format}")
    return [args.etl, "run", args.pipeline, *files, *outputs, "--part", "--threads=1"]


def run_part(words: list[str | Path], attempts: Path, part: Path) -> None:
    """Each attempt has a folder of its own, and only the first to finish becomes the part."""
    attempt = Path(tempfile.mkdtemp(dir=attempts), part.name)
    attempt.mkdir()
    done = subprocess.run(words, cwd=attempt.parent, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode not in COMMITTED:
        raise RuntimeError(f"etl exited with {done.returncode}:\n{done.stderr}")
    try:
        attempt.rename(part)
    except OSError:
        if not part.is_dir():
            raise


def run(args: argparse.Namespace, work: Path) -> int:
    """Gives the exit code. `work` is on the output's file system, so that a rename can publish it."""
    attempts, staged = work / "attempts", work / "output"
    attempts.mkdir()
    staged.mkdir()
    with SparkContext(appName=f"etl {args.pipeline.name}") as spark:
        groups = balance(args.inputs, args.tasks or 3 * spark.defaultParallelism)
        parts = [staged / f"part-{index:05}" for index in range(len(groups))]
        tasks = [(command(args, files, part.name), part) for files, part in zip(groups, parts, strict=True)]
        spark.parallelize(tasks, len(tasks)).foreach(lambda task: run_part(task[0], attempts, task[1]))
    shutil.rmtree(attempts, ignore_errors=True)

    reports = [part / "report.json" for part in parts]
    merge = [args.etl, "merge", args.pipeline, *reports, "--report", staged / "report.json"]
    code = subprocess.run(merge, check=False).returncode
    if code not in COMMITTED:
        print(f"Nothing was published. The errors and rejects are in {staged}.", file=sys.stderr)
        return code
    staged.rename(args.output)
    shutil.rmtree(work, ignore_errors=True)
    print(f"Published {args.output}.", file=sys.stderr)
    return code


def absolute(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError("expected a path: tasks share neither a connection nor a transaction")
    return Path(text).absolute()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pipeline", type=absolute)
    parser.add_argument("output", type=absolute, help="a folder that does not exist yet")
    parser.add_argument("inputs", type=absolute, nargs="+")
    parser.add_argument("--format", default="parquet", help="the extension of the rows' files [default: parquet]")
    parser.add_argument("--tasks", type=int, help="at most how many parts [default: three for each core]")
    parser.add_argument("--etl", type=absolute, default=shutil.which("etl"), help="the command [default: from PATH]")
    args = parser.parse_args()
    if args.etl is None or shutil.which(args.etl) is None:
        parser.error("the command etl was not found; name it with --etl")
    if args.output.exists() or not args.output.parent.is_dir():
        parser.error(f"{args.output} must be a new name in a folder that exists")
    if missing := [str(file) for file in args.inputs if not file.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    if len({file.resolve() for file in args.inputs}) < len(args.inputs):
        parser.error("a file is named twice, and its rows would load twice")
    if args.tasks is not None and args.tasks < 1:
        parser.error("--tasks must be at least 1")
    if refused := subprocess.run([*command(args, args.inputs[:1], "part"), "--dry-run"], check=False).returncode:
        return refused

    work = Path(tempfile.mkdtemp(prefix=f"{args.output.name}.unpublished-", dir=args.output.parent))
    # Whoever may use the folder around it may use this one, as the executors can be other users.
    work.chmod(args.output.parent.stat().st_mode)
    try:
        return run(args, work)
    except Exception as error:  # noqa: BLE001 - an uncaught one would exit with 1, which means published.
        print(f"{error}\nNothing was published.", file=sys.stderr)
        shutil.rmtree(work, ignore_errors=True)
        return 3


if __name__ == "__main__":
    sys.exit(main())
