"""The real objects of libraries that need a GPU. The driver's own figures are the truth. Skipped without one."""

import json

import pytest

import cuxray_sql as cx

torch = pytest.importorskip("torch")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

SOURCE = """
template <class T> __global__ void twice(T *a) { __shared__ T s[64]; s[threadIdx.x] = a[0]; __syncthreads(); a[1] = s[3]; }
extern "C" __global__ void plain(float *a) { for (int i = 0; i < COUNT; i++) a[i * threadIdx.x] /= a[i]; }
"""


def resources(db, name):
    return [(it["regs"], it["smem"]) for it in db.sql("select regs, smem from kernels", kernel=name)]


def test_cupy():
    cupy = pytest.importorskip("cupy")
    module = cupy.RawModule(code=SOURCE, options=("-DCOUNT=2",), name_expressions=["twice<double>"])
    plain, template = cupy.RawKernel(SOURCE, "plain", ("-DCOUNT=40",)), module.get_function("twice<double>")
    assert resources(cx.open(plain), "plain") == [(plain.num_regs, 0)]
    assert resources(cx.open(template), "twice") == [(template.num_regs, 512)]
    with pytest.raises(cx.InputError, match="get_function"):
        cx.open(module)
    with pytest.raises(cx.CompileError, match='"COUNT" is undefined'):
        cx.open(cupy.RawKernel(SOURCE, "plain"))


def test_numba():
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def damp(a):
        a[cuda.grid(1)] /= 3

    with pytest.raises(cx.InputError, match="damp: it has not been compiled"):
        cx.open(damp)
    for dtype in (torch.float32, torch.float64):
        damp[1024, 32](cuda.as_cuda_array(torch.ones(1 << 15, dtype=dtype, device="cuda")))
    assert [regs for regs, _ in resources(cx.open(damp), "damp")] == list(damp.get_regs_per_thread().values())


def test_a_profile_beside_the_triton_kernel_that_it_ran(tmp_path):
    from triton_kernels import scale

    x = torch.ones(1 << 20, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as run:
        with pytest.raises(cx.InputError, match="no results yet"):
            cx.open(run)
        for _ in range(3):
            compiled = scale[(1024,)](x, 2.0, 1 << 20, BLOCK=1024)
        torch.cuda.synchronize()
    for kernel in (compiled, scale):
        rows = cx.open(run, kernel).sql(
            "select l.mangled, match, k.regs from launches l join kernels k using (function_id)"
        )
        assert list(rows) == 3 * [{"mangled": "scale", "match": "exact", "regs": compiled.n_regs}]
    assert [it["name"] for it in cx.open(run, compiled).hot()] == ["scale"]
    run.export_chrome_trace(str(tmp_path / "own.json"))
    assert sum(it.get("cat") == "kernel" for it in json.loads((tmp_path / "own.json").read_text())["traceEvents"]) == 3


def test_a_profile_that_was_exported_already(tmp_path):
    with torch.profiler.profile() as run:
        torch.ones(8, device="cuda").sum().item()
    run.export_chrome_trace(str(tmp_path / "own.json"))
    with pytest.raises(cx.InputError, match="open that file"):
        cx.open(run)


def test_the_autotuner_times_what_the_hook_keeps_and_compiles_nothing_twice(tmp_path, monkeypatch):
    import triton
    from triton_kernels import scale

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    configs = [triton.Config({"BLOCK": 32 << it}, num_warps=2) for it in range(6)]
    tuner = triton.autotune(configs, [], {"early_config_prune": cx.triton.pruner()})(scale)
    x = torch.ones(1 << 24, device="cuda")
    tuner[lambda it: (len(x) // it["BLOCK"],)](x, 1.0, n=len(x))
    assert len(tuner.configs_timings) == 2
    assert len(list(tmp_path.glob("*/scale.cubin"))) == len(configs)
