"""Times the fleet queries in cuxray and in DuckDB, on the same files, at 100 and 1,000 artifacts.

    python benches/fleet.py target/release/cuxray LIBRARY FOLDER

The data is synthetic, and is made in FOLDER if it is not there. LIBRARY is exported once. Its kernel
rows are repeated, under numbered names, to 10,000 an artifact. The artifacts form 20 packages. Each
package has its own code but for a tenth that all share, and in each build one more kernel spills.
"""

import argparse
import hashlib
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

KERNELS, PACKAGES, SIZES = 10_000, 20, (100, 1000)
TABLES = ("artifacts", "labels", "problems", "images", "gpu_coverage", "kernels")


def synthesize(cuxray: str, library: str, folder: Path) -> None:
    duck = duckdb.connect()
    with tempfile.TemporaryDirectory() as seed:
        subprocess.run([cuxray, "export", library, "--to", seed], check=True, stdout=subprocess.DEVNULL)
        for table in TABLES:
            duck.read_parquet(f"{seed}/{table}/*.parquet").create(f"seed_{table}")
        footer = duck.sql(f"select decode(key), decode(value) from parquet_kv_metadata('{seed}/artifacts/*.parquet')")
        entries = ", ".join(f"'{key}': '{value}'" for key, value in footer.fetchall())
    duck.sql(
        "insert into seed_labels select artifact_id, label, '' from seed_artifacts, unnest(['package', 'build']) t(label)"
    )
    duck.sql(f"""create or replace table seed_kernels as
                 select k.* replace (copy || name as name, copy || match_key as match_key, copy || code_hash as code_hash),
                        row_number() over () as n
                 from range(100) t(copy), seed_kernels k order by copy limit {KERNELS}""")
    for index in range(max(SIZES)):
        build, package = divmod(index, PACKAGES)
        key = hashlib.sha256(str(index).encode()).hexdigest()[:32]
        changes = {
            "artifacts": f"replace ('p{package}-{build}.whl' as path)",
            "labels": f"replace (if(label = 'build', '{build:03}', 'p{package}') as label_value)",
            "kernels": f"""exclude (n) replace (if(n % 10 = 0, code_hash, '{package}' || code_hash) as code_hash,
                           if(n <= {build}, spill_bytes + 8, spill_bytes) as spill_bytes)""",
        }
        for table in TABLES:
            rows = f"select * {changes.get(table, '')} from seed_{table}"
            rows = f"select * replace ({(int(key, 16) >> 66) + 1}::bigint as artifact_id) from ({rows})"
            files = [folder / str(size) / table / f"{key}.parquet" for size in SIZES if index < size]
            for file in files:
                file.parent.mkdir(parents=True, exist_ok=True)
            duck.sql(f"copy ({rows}) to '{files[0]}' (compression zstd, kv_metadata {{{entries}}})")
            for file in files[1:]:
                file.hardlink_to(files[0])


def best_of_two(action: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def in_duckdb(export: Path, sql: str) -> int:
    duck = duckdb.connect()
    for table in TABLES:
        duck.read_parquet(f"{export}/{table}/*.parquet").create_view(table)
    return len(duck.sql(sql).fetchall())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("cuxray", "library", "folder"):
        parser.add_argument(name)
    args = parser.parse_args()
    folder = Path(args.folder)
    if not folder.exists():
        synthesize(args.cuxray, args.library, folder)

    def output(*words: str | Path) -> str:
        return subprocess.run([args.cuxray, *words], stdout=subprocess.PIPE, text=True, check=True).stdout

    print("| Query | " + " | ".join(f"cuxray, {size} | DuckDB, {size}" for size in SIZES) + " |")
    print("|---" * (1 + 2 * len(SIZES)) + "|")
    for query in (row["query"] for row in json.loads(output("queries", "--json")) if row["kind"] == "fleet"):
        sql, times = output("run", query, "--show-sql"), []
        for export in (folder / str(size) for size in SIZES):
            times.append(best_of_two(partial(output, "run", query, export, "--format=csv")))
            times.append(best_of_two(partial(in_duckdb, export, sql)))
        print(f"| `{query}` | " + " | ".join(f"{seconds:.2f} s" for seconds in times) + " |", flush=True)


if __name__ == "__main__":
    main()
