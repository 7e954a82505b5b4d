"""cuxray, DuckDB and Spark give equal rows. Run it under `with-cluster`, with $CUXRAY set."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import duckdb
import pandas
from fleet_job import fleet_queries

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parents[1] / "fixtures"
CUXRAY = os.environ["CUXRAY"]
# Package `a` is built under a register cap from February on; `b` ships the same code all along.
BUILDS = [
    ("a", "2026-01", "diff/a_loose.fatbin"),
    ("a", "2026-02", "diff/a_tight.fatbin"),
    ("a", "2026-03", "diff/a_tight.fatbin"),
    ("b", "2026-01", "diff/a_tight.fatbin"),
    ("b", "2026-02", "containers/linked.so"),
]


def json_lines(*command):
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


class Engines(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.export, listing = scratch / "fleet", scratch / "artifacts.jsonl"
        entries = [{"path": str(FIXTURES / file), "labels": {"package": p, "build": b}} for p, b, file in BUILDS]
        listing.write_text("\n".join(map(json.dumps, entries)))
        settings = ["sql.shuffle.partitions=2", "ui.enabled=false", "log.level=ERROR"]
        cls.spark_rows = json_lines(
            *("spark-submit", "--master", os.environ["MASTER"]),
            *(word for setting in settings for word in ("--conf", f"spark.{setting}")),
            *(HERE / "fleet_job.py", listing, "--to", cls.export, "--cuxray", CUXRAY),
        )

    def test_fleet_queries_give_equal_rows(self):
        duck = duckdb.connect()
        for table in self.export.iterdir():
            duck.read_parquet(str(table / "*.parquet")).create_view(table.name)
        queries = fleet_queries(CUXRAY, [])
        self.assertGreaterEqual(len(queries), 6)
        for name, sql in queries.items():
            with self.subTest(name):
                ours = json_lines(CUXRAY, "run", name, self.export, "--format=jsonl")
                self.assertTrue(ours)
                result = duck.sql(sql)
                self.assertEqual([dict(zip(result.columns, row)) for row in result.fetchall()], ours)
                spark = [row for row in self.spark_rows if row["query"] == name]
                self.assertEqual(spark, [{"query": name, **row} for row in ours])

    def test_the_regression_is_found_in_its_first_build(self):
        found = [row for row in self.spark_rows if row["query"] == "fleet/first_regression"]
        self.assertEqual({(row["series"], row["build"]) for row in found}, {("a", "2026-02")})

    def test_pandas_reads_a_table_whose_ids_are_unique(self):
        kernels = pandas.read_parquet(self.export / "kernels", dtype_backend="pyarrow")
        self.assertEqual(kernels["artifact_id"].nunique(), len(BUILDS))
        self.assertTrue(kernels["function_id"].is_unique)


if __name__ == "__main__":
    unittest.main()
