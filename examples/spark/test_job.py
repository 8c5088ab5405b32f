"""Holds job.py, on two executors, against one `etl run`. `check` runs this."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import job

ETL = os.environ["ETL"]
FIELDS = """
[fields]
id = { type = "integer", required = true }
price = { type = "decimal", scale = 2, min = 0 }
"""
CLUSTER = [
    "--master=local-cluster[2,1,1024]",
    "--conf=spark.driver.host=127.0.0.1",
    "--conf=spark.driver.bindAddress=127.0.0.1",
    "--conf=spark.ui.enabled=false",
    "--conf=spark.log.level=WARN",
]


@pytest.fixture
def inputs(tmp_path):
    """Twelve files of unlike sizes. One is all bad, which a part has to survive."""
    chance = random.Random(1)
    files = [tmp_path / f"in-{index:02}.csv" for index in range(12)]
    for index, file in enumerate(files):
        rows = range(9000 if index == 5 else chance.randrange(1, 2000))
        prices = ["none"] if index == 5 else ["1.50"] * 30 + ["-1", "0.125", "1,2"]
        file.write_text("id,price\n" + "".join(f"{index}{row:04},{chance.choice(prices)}\n" for row in rows))
    return files


def submit(folder, pipeline, inputs, etl=ETL):
    (folder / "pipeline.toml").write_text(pipeline)
    words = ["pipeline.toml", "out", *inputs, "--format=csv", "--tasks=6", f"--etl={etl}"]
    submit = Path(sys.executable).with_name("spark-submit")
    return subprocess.run([submit, *CLUSTER, job.__file__, *words], cwd=folder, capture_output=True, text=True, check=False)


def lines(files, skip=0):
    return [line for file in sorted(files) for line in file.read_text().splitlines()[skip:]]


def test_the_parts_equal_one_run_though_a_task_fails_once(tmp_path, inputs):
    flaky = tmp_path / "flaky"
    flaky.write_text(f"""#!/bin/sh
"{ETL}" "$@"; code=$?
case "$*" in *in-07*) if mkdir "{tmp_path}/failed"; then echo spoilt | tee -a part-*/rows.csv; exit 137; fi; esac
exit $code
""")
    flaky.chmod(0o755)
    done = submit(tmp_path, FIELDS, inputs, flaky)
    assert done.returncode == 1, done.stderr
    assert (tmp_path / "failed").exists()

    flags = ["--output=rows.csv", "--errors=errors.jsonl", "--rejects=rejects.csv", "--report=report.json"]
    assert subprocess.run([ETL, "run", "pipeline.toml", *inputs, *flags], cwd=tmp_path, check=False).returncode == 1
    out = tmp_path / "out"
    for name, headers in [("rows.csv", 1), ("errors.jsonl", 0), ("rejects.csv", 1)]:
        assert lines(out.glob(f"part-*/{name}"), headers) == lines([tmp_path / name], headers) != []
    merged, whole = (json.loads((folder / "report.json").read_text()) for folder in (out, tmp_path))
    assert [out / name for name in merged["produced"]] == sorted(out.glob("part-*/rows.csv"))
    assert merged | {"produced": ["rows.csv"]} == whole
    assert not list(tmp_path.glob("out.*"))


def test_nothing_is_published_over_the_budget(tmp_path, inputs):
    done = submit(tmp_path, "output.max_rejected = '20%'\n" + FIELDS, inputs)
    assert done.returncode == 3, done.stderr
    assert "`max_rejected` allows 20%" in done.stdout + done.stderr
    assert not (tmp_path / "out").exists()
    assert lines(tmp_path.glob("out.unpublished-*/output/part-*/errors.jsonl"))


def test_unique_is_refused_before_any_task(tmp_path, inputs):
    done = submit(tmp_path, "fields.id = { unique = true }", inputs)
    assert done.returncode == 2
    assert "`unique` cannot be split into parts" in done.stdout + done.stderr
    assert not list(tmp_path.glob("out*"))


def test_a_duplicate_task_changes_nothing(tmp_path):
    for word in ("first", "second"):
        job.run_part(["sh", "-c", f"echo {word} > part/rows.csv"], tmp_path, tmp_path / "part")
    assert lines((tmp_path / "part").iterdir()) == ["first"]


def test_parts_keep_the_order_and_none_is_a_file_over_its_share(inputs):
    groups = job.balance(inputs, 4)
    sizes = [file.stat().st_size for file in inputs]
    assert [file for group in groups for file in group] == inputs
    assert all(sum(file.stat().st_size for file in group) <= sum(sizes) / 4 + max(sizes) for group in groups)
