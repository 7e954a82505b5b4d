"""Ranking and pruning, with real Triton and no GPU."""

import csv
import runpy

import pytest
import triton
import triton.language as tl
from triton_kernels import repeat, scale

import cuxray_sql as cx

N = 1 << 24


def blocks(arguments):
    return (triton.cdiv(N, arguments["BLOCK"]),)


def pruned(kernel, configs, *args, grid=blocks, hook=None, **kwargs):
    """What the autotuner would go on to time."""
    hook = hook or cx.triton.pruner(1, device="H100")
    tuner = triton.autotune(configs, [], {"early_config_prune": hook})(kernel)
    tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
    return tuner.prune_configs({"grid": grid, "warmup": False, **kwargs})


def test_a_variant_has_its_launch_and_opens_as_an_input():
    configs = [triton.Config({"BLOCK": block}, num_warps=2) for block in (1 << 15, 64, 1024)]
    best, small, refused = cx.triton.rank(
        triton.autotune(configs, [])(scale), tl.float32, 2.0, n=N, grid=blocks, device="A100"
    )
    assert [it.config for it in (best, small, refused)] == configs[::-1]
    # It reads and writes 64 MiB, at no more than 2,039 GB/s.
    assert best.bound == "dram"
    assert 65 < best.time_us < 100 < small.time_us
    assert (refused.time_us, refused.kernel) == (None, None)
    assert "does not compile" in refused.reason
    rows = cx.open(best.kernel, **best.launch).sql("select arch, grid_shape, block_shape, time_us from estimates")
    assert list(rows) == [{"arch": "sm_80", "grid_shape": "16384", "block_shape": "64", "time_us": best.time_us}]


def test_arguments_reach_their_ordinals_and_heuristics_apply():
    kernel = triton.heuristics({"BLOCK": lambda it: it["shape"][1], "FROM_DATA": lambda _: False})(repeat)
    for stride, expected in [(1, {1: 32, 2: 256, 3: 100}), (2, {1: 2, 2: 32, 3: 256, 4: 100})]:
        [variant] = cx.triton.rank(kernel, tl.float32, stride, (32, 256), 100, grid=(16,), device="H100")
        assert variant.launch["arg"] == expected
        counted = "select sum(executed) as n from executions where opcode = 'FFMA'"
        [row] = cx.open(variant.kernel, **variant.launch).sql(counted)
        # The unrolled loop has a remainder of up to three, which is issued under predicates.
        assert 100 <= row["n"] / (16 * 256 / 32) <= 103


def test_the_hook_keeps_the_best_and_all_that_it_cannot_estimate():
    slow, fast, unknown, broken = (
        triton.Config({"BLOCK": block, "FROM_DATA": from_data})
        for block, from_data in [(32, False), (1024, False), (1024, True), (1000, False)]
    )
    hook = cx.triton.pruner(1, device="H100")
    configs, args = [unknown, slow, broken, fast], [tl.float32, 1, (N, 2), 8]
    assert pruned(repeat, configs, *args, hook=lambda *its, **more: hook(*its, **more)) == [fast, unknown, broken]


def test_configurations_with_the_same_code_take_one_place():
    configs = [triton.Config({"BLOCK": block}, num_stages=stages) for block in (1024, 64) for stages in (1, 2)]
    assert pruned(scale, configs, tl.float32, 2.0, N, hook=cx.triton.pruner(2, device="H100")) == configs[::2]


def test_a_hook_that_cannot_work_keeps_all(monkeypatch):
    configs = [triton.Config({"BLOCK": block}) for block in (64, 128, 256)]
    monkeypatch.setenv("PATH", "")
    with pytest.warns(cx.CuxrayWarning, match="all 3 configurations are kept: cannot tell which GPU"):
        assert pruned(scale, configs, tl.float32, 2.0, N, hook=cx.triton.pruner()) == configs
    with pytest.warns(cx.CuxrayWarning, match="needs `kernel`"):
        assert cx.triton.pruner(device="H100")(configs, {}, grid=blocks) == configs


def test_the_hook_keeps_a_fifth_and_among_them_what_a_gpu_ran_fastest():
    space = runpy.run_path("python/kernels.py")["SPACES"]["causal"]
    with open("python/times.H200.csv") as file:
        times = {it["config"]: float(it["measured_us"]) for it in csv.DictReader(file) if it["kernel"] == "causal"}
    # A third of the space, for the sake of time.
    configs, args = space.configs()[::3], [getattr(tl, kind) for kind, _ in space.tensors] + space.scalars
    kept = pruned(space.kernel, configs, *args, grid=space.grid, hook=cx.triton.pruner(device="H200"))
    assert len(kept) <= len(configs) / 5
    assert min(times[space.label(it)] for it in kept) <= 1.05 * min(times[space.label(it)] for it in configs)
