"""Queries, their parameters, and rows on their way to and from other libraries."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest

import cuxray_sql as cx


def spills_by_ptxas():
    log = Path("cubins/spills.sm_90a.txt").read_text()
    found = re.findall(r"properties for (\w+)\s+.*?(\d+) bytes spill stores, (\d+) bytes spill loads", log)
    return sum(int(stores) + int(loads) for _, stores, loads in found)


def test_each_library_reads_the_same_result(spills):
    result, total = spills.sql("from kernels where regs > $least", least=0), spills_by_ptxas()
    assert total > 0
    assert result.to_pandas().spill_bytes.sum() == total
    assert polars.DataFrame(result)["spill_bytes"].sum() == total
    assert duckdb.sql("select sum(spill_bytes) from result").fetchall() == [(total,)]
    assert pyarrow.table(result).to_pylist() == result.to_pylist()
    assert pyarrow.schema(result).names == result.columns


def test_rows_are_shared_and_outlive_their_result():
    result = cx.demo().sql("select regs from kernels")
    tables = [pyarrow.table(result), result.to_arrow()]
    expected = result.to_pylist()
    del result
    assert len({it["regs"].chunk(0).buffers()[1].address for it in tables}) == 1
    assert tables[0].to_pylist() == expected


def test_pandas_keeps_large_integers_beside_nulls(spills):
    frame = spills.sql("select * from (values (1700000000000000001), (null)) t(ns)").to_pandas()
    assert frame.ns[0] == 1700000000000000001
    assert frame.ns[1] is pandas.NA
    spills.register("hashes", pyarrow.table({"hash": pyarrow.array([2**64 - 1, None], "uint64")}))
    assert spills.sql("from hashes").to_pandas()["hash"].tolist()[0] == 2**64 - 1


def test_no_rows_still_have_columns(spills):
    result = spills.sql("select name, regs from kernels where false")
    assert not result
    assert list(result.to_pandas().columns) == ["name", "regs"]


def test_parameters_keep_their_types(spills):
    values = {"a": "12", "b": 12, "c": 2.0, "d": True, "e": None, "f": "'; drop --", "g": -1, "query": "", "arch": "x"}
    [row] = spills.sql("select " + ", ".join(f"${it} as {it}" for it in values), **values)
    assert [(it, type(it)) for it in row.values()] == [(it, type(it)) for it in values.values()]
    assert spills.sql("select $n + 1 as m", n=numpy.int32(2)).to_pylist() == [{"m": 3}]
    assert len(spills.sql("from kernels where $n is null or regs > $n", n=None)) == 6
    for error, words, params in [
        (cx.Error, "`n` needs a value", {}),
        (cx.Error, "no parameter `m`", {"n": 1, "m": 2}),
        (TypeError, r"\$n is a list", {"n": [1]}),
        (TypeError, r"\$n is a ndarray", {"n": numpy.array([1, 2])}),
        (cx.Error, "does not fit a bigint", {"n": 2**63}),
        (cx.Error, "does not fit a bigint", {"n": numpy.uint64(2**64 - 1)}),
    ]:
        with pytest.raises(error, match=words):
            spills.sql("select $n", **params)


def test_a_keyword_that_is_no_parameter_is_an_option(spills):
    rows = spills.sql("select distinct threads from kernels where regs > $n", n=0, threads=(32, 8))
    assert rows.to_pylist() == [{"threads": 256}]


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_a_frame_joins_the_tables(spills, make):
    spills.register("Timings", make({"name": ["absent"], "us": [0.0]}))
    spills.register("Timings", make({"name": ["spills_floats", "other"], "us": [1.5, 2.5]}))
    rows = spills.sql("select name, us, regs from timings join kernels using (name)")
    assert rows.to_pylist() == [{"name": "spills_floats", "us": 1.5, "regs": 32}]


def test_a_frame_is_copied_and_hides_no_table_from_commands(spills):
    values = numpy.array([1, 2])
    spills.register("kernels", pyarrow.table({"n": values}))
    values[0] = 7
    assert spills.sql("from kernels").to_pylist() == [{"n": 1}, {"n": 2}]
    assert len(spills.ls()) == 6
    with pytest.raises(TypeError, match="cannot register a dict"):
        spills.register("t", {})


def test_what_statements_create_and_set_lasts():
    db = cx.demo()
    db.sql(
        "create table once as select distinct arch from kernels; create view live as select distinct arch from kernels"
    )
    db.sql("set cuxray.arch = 'sm_90'")
    count = "select (select count(*) from once) as once, (select count(*) from live) as live"
    assert db.sql(count).to_pylist() == [{"once": 2, "live": 1}]
    db.sql("reset cuxray.arch; insert into once values ('sm_100')")
    assert db.sql(count).to_pylist() == [{"once": 3, "live": 2}]
    db.sql("drop view live")
    with pytest.raises(cx.Error, match="no table `live`"):
        db.sql("from live")


def test_threads_share_a_database(spills):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: spills.sql(f"create table t{n} as select {n} as n from kernels"), range(4)))
    assert spills.sql("select sum(n) as n from (from t1 union all from t2 union all from t3)").to_pylist() == [
        {"n": 36}
    ]


def test_a_stream_gives_batches_as_they_come(spills):
    endless = spills.stream("from generate_series(1, 1000000000000)")
    assert next(endless).to_pylist()[0] == {"value": 1}
    endless.close()
    assert sum(map(len, spills.stream("from generate_series(1, $n)", n=20_000))) == 20_000
    with pytest.raises(cx.Error, match="zero"):
        list(spills.stream("select 1 / (value - 10000) from generate_series(1, 20000)"))
