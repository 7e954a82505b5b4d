"""Tests over machine code, as a project would keep them beside its kernels. Run them with pytest."""

from pathlib import Path

import pytest

import cuxray_sql as cx

BUILD = Path(__file__).parents[2] / "fixtures/timing"


@pytest.fixture(scope="module")
def transpose():
    return cx.open(BUILD / "transpose.pad1.cubin", threads=(32, 8), grid=(128, 128), arg={2: 4096}, device="H100")


def test_it_keeps_to_its_budget(transpose):
    transpose.gate("spill_bytes==0, regs<=32, time_us<=80").check()


def test_it_uses_no_doubles(transpose):
    transpose.gate(rule="select name, line from instructions where class = 'fp64'").check()


def test_it_is_no_worse_than_the_build_before():
    old, new = BUILD / "transpose.pad0.cubin", BUILD / "transpose.pad1.cubin"
    cx.diff(old, new, threads=(32, 8), fail_on_regression=True).check()
