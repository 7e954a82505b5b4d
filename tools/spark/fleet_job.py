"""Spreads `cuxray export` over a Spark cluster, then runs the fleet queries on the result.

    spark-submit --master spark://HOST:7077 fleet_job.py artifacts.jsonl --to /shared/fleet

Each line of the list is an artifact: {"path": "/shared/x.whl", "labels": {"build": "2026-01"}}.
Every worker needs cuxray, and must see the artifacts and the export at the same paths.
Rows go to standard output as JSON lines. The exit code is 2 if an export failed.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Export:
    """One run of `cuxray export`. Repeating it is harmless, so Spark may retry it."""

    cuxray: str
    folder: str
    path: str
    labels: dict[str, str]

    def failure(self) -> str | None:
        labels = [f"--label={key}={value}" for key, value in self.labels.items()]
        command = [self.cuxray, "export", f"--to={self.folder}", *labels, "--", self.path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return f"{self.path}: {done.stderr.strip()}" if done.returncode else None


def fleet_queries(cuxray: str, params: list[str]) -> dict[str, str]:
    """The SQL of each fleet query, with those of `params` that it takes."""

    def output(*args: str) -> str:
        return subprocess.run([cuxray, *args], stdout=subprocess.PIPE, text=True, check=True).stdout

    listed = map(json.loads, output("queries", "--format=jsonl").splitlines())
    takes = {row["query"]: row["params"].split(", ") for row in listed if row["kind"] == "fleet"}
    given = {param.partition("=")[0]: f"--param={param}" for param in params}
    if unknown := given.keys() - {name for names in takes.values() for name in names}:
        sys.exit(f"no fleet query takes {', '.join(sorted(unknown))}")
    return {
        query: output("run", query, "--show-sql", *(given[name] for name in names if name in given))
        for query, names in takes.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("artifacts", type=Path, help="the list of artifacts")
    parser.add_argument("--to", type=Path, required=True, help="the export")
    parser.add_argument("--cuxray", default="cuxray", help="the program, on every machine")
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    queries = fleet_queries(args.cuxray, args.param)
    folder = args.to.absolute()
    listed = [json.loads(line) for line in args.artifacts.read_text("utf-8-sig").splitlines() if line.strip()]
    exports = [Export(args.cuxray, str(folder), entry["path"], entry.get("labels", {})) for entry in listed]

    # cuxray writes a quote in a string as two quotes, and a backslash as itself.
    builder = SparkSession.Builder().appName("cuxray").config("spark.sql.parser.escapedStringLiterals", True)
    spark = builder.getOrCreate()
    outcomes = spark.sparkContext.parallelize(exports, max(len(exports), 1)).map(Export.failure).collect()
    failures = [failure for failure in outcomes if failure]
    for failure in failures:
        print(failure, file=sys.stderr)

    for table in folder.iterdir():
        if any(table.name in sql for sql in queries.values()):
            # A later release may have added columns.
            spark.read.parquet(str(table), mergeSchema=True).createTempView(table.name)
    for name, sql in queries.items():
        for row in spark.sql(sql).collect():
            print(json.dumps({"query": name, **row.asDict()}))
    return 2 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
