"""Ranks the configurations of a Triton kernel by estimated time, with no GPU, and prunes them for its autotuner.

    @triton.autotune(configs, key=["n"], prune_configs_by={"early_config_prune": cuxray_sql.triton.pruner()})
    @triton.jit
    def kernel(...): ...

This needs Triton 3.5 or later, which is imported at the first call.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _database, _native
from ._commands import Options
from ._errors import Error, warn
from ._progress import Bar

if TYPE_CHECKING:
    from types import FrameType

    from triton import Config

__all__ = ["Variant", "pruner", "rank"]

Grid: TypeAlias = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]

ESTIMATE = """
select time_us, bound, regs, spill_bytes, coalesce(launch_error, unknown_reason) as reason
from kernels left join estimates using (function_id)
"""
# Triton's names for the scalars whose values the estimate can use.
SCALARS = {"u1", "i1", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "fp32", "fp64"}


class Variant(NamedTuple):
    """One configuration, compiled and estimated."""

    config: Config
    time_us: float | None = None
    """The estimated time of the launch. If there is none, `reason` says why."""
    bound: str | None = None
    """The resource that limits it, as in the table `estimates`."""
    regs: int | None = None
    spill_bytes: int | None = None
    reason: str | None = None
    kernel: Any = None
    """What Triton compiled, or `None` if it could not. `cuxray_sql.open(kernel, **launch)` looks closer."""
    launch: Options | None = None
    """Its grid, arguments and GPU."""


def rank(
    kernel: Any, /, *args: Any, grid: Grid, device: str = "auto", configs: Sequence[Config] | None = None, **kwargs: Any
) -> list[Variant]:
    """Compiles each configuration for a GPU, and orders them by estimated time. Those with none come last.

    Args:
        kernel: A function under `triton.jit`, and perhaps under `triton.autotune` and `triton.heuristics`.
        args, kwargs: The arguments of the launch. Tensors may be on any device, `meta` too, and a dtype such as
            `tl.float16` stands for an aligned tensor of that type.
        grid: As in `kernel[grid]`.
        device: A GPU such as `H100`, which need not be present, or `auto` for this machine's.
        configs: Those to rank, in place of the autotuner's.
    """
    from concurrent.futures import ThreadPoolExecutor, as_completed

    import triton

    layers = list(wrappers(kernel))
    if configs is None:
        configs = next((it.configs for it in layers if hasattr(it, "configs")), [triton.Config({})])
    gpu = one_gpu(device)
    arguments = {**dict(zip(layers[-1].arg_names, args, strict=False)), **kwargs}
    if len(arguments) != len(args) + len(kwargs):
        raise TypeError(f"{layers[-1].__name__} got too many arguments, or one of them twice")
    pool, bar = ThreadPoolExecutor(os.cpu_count()), Bar()
    try:
        futures = [pool.submit(estimate, layers, config, arguments, grid, gpu) for config in configs]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            bar.show("compiling", done, len(futures))
    finally:
        bar.hide()
        pool.shutdown(wait=False, cancel_futures=True)
    return sorted((it.result() for it in futures), key=lambda it: (it.time_us is None, it.time_us or 0))


def pruner(keep: int | None = None, *, device: str = "auto", kernel: Any = None) -> Callable[..., list[Config]]:
    """Makes an `early_config_prune` hook. It keeps the best configurations, and all that it cannot estimate.

    Configurations that give the same code and launch count as one, of which the first is kept.

    Args:
        keep: How many of the estimated ones to keep. The default is a fifth of all, and at least two.
        device: As for `rank`.
        kernel: The function under `triton.jit`. It is needed only where no autotuner calls the hook.
    """
    if keep is not None and (not isinstance(keep, int) or keep < 1):
        raise ValueError(f"keep is {keep!r}, and not a count from 1")

    def prune(configs: Sequence[Config], named_args: Mapping[str, Any], /, **kwargs: Any) -> list[Config]:
        count, grid = keep or max(2, len(configs) // 5), kwargs.pop("grid", None)
        kwargs.pop("warmup", None)
        if len(configs) <= count:
            return list(configs)
        try:
            if grid is None:
                raise Error("the launch has no grid")
            variants = rank(
                kernel or calling_autotuner(), grid=grid, device=device, configs=configs, **named_args, **kwargs
            )
        except Exception as error:  # noqa: BLE001 (the launch must go on, and Triton reports the user's own mistakes)
            warn(f"all {len(configs)} configurations are kept: {error}")
            return list(configs)
        distinct: dict[object, Config] = {}
        for it in variants:
            if it.time_us is not None:
                code = it.kernel.asm["cubin"], it.kernel.metadata.shared, repr(it.launch), it.config.pre_hook
                distinct.setdefault(code, it.config)
        unknown = [it for it in variants if it.time_us is None]
        if not distinct:
            warn(f"all {len(configs)} configurations are kept, since none has an estimate: {unknown[0].reason}")
        return list(distinct.values())[:count] + [it.config for it in unknown]

    return prune


def calling_autotuner() -> Any:
    """Triton does not tell a hook which kernel it is for. The user's own hook may stand between."""
    from triton.runtime import Autotuner

    frame: FrameType | None = sys._getframe()
    while frame:
        if isinstance(caller := frame.f_locals.get("self"), Autotuner):
            return caller
        frame = frame.f_back
    raise Error("no autotuner called the hook, so it needs `kernel`")


def wrappers(kernel: Any) -> Iterator[Any]:
    """From the outermost decorator to the function that `triton.jit` made."""
    while not hasattr(kernel, "device_caches"):
        if not hasattr(kernel, "fn"):
            raise TypeError(f"{kernel!r} is not a kernel that Triton compiles")
        yield kernel
        kernel = kernel.fn
    yield kernel


def one_gpu(device: str) -> tuple[str, int]:
    """Its name, and the number of its architecture."""
    gpus = _native.devices(device)
    if device == "auto" and len(gpus) > 1:
        from triton.runtime import driver

        gpus = [it for it in gpus if it[1] == driver.active.get_current_target().arch][:1]
    if len(gpus) != 1:
        raise Error(f"`{device}` is not one GPU")
    return gpus[0]


def estimate(layers: list[Any], config: Config, given: dict[str, Any], grid: Grid, gpu: tuple[str, int]) -> Variant:
    """Takes the steps of `JITFunction.run`, with a named target in place of the driver's. Its cache then has the code."""
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.runtime.jit import MockTensor, create_function_from_signature

    function, arguments = layers[-1], {**given, **config.all_kwargs()}
    for param in function.params:
        if not param.is_constexpr and type(arguments.get(param.name)).__name__ == "dtype":
            arguments[param.name] = MockTensor(arguments[param.name])
    for layer in layers:
        for name, heuristic in getattr(layer, "values", {}).items():
            arguments[name] = heuristic(dict(arguments))
    arguments["debug"] = arguments.get("debug", function.debug) or triton.knobs.runtime.debug
    target = GPUTarget("cuda", gpu[1], 32)
    backend = triton.compiler.make_backend(target)
    bound, types, options = create_function_from_signature(function.signature, function.params, backend)(**arguments)
    try:
        options, signature, constants, attributes = function._pack_args(backend, arguments, bound, types, options)
        source = triton.compiler.ASTSource(function, signature, constants, attributes)
        kernel = triton.compile(source, target=target, options=options.__dict__)
    except Exception as error:  # noqa: BLE001 (Triton's passes raise many kinds)
        return Variant(config, reason=f"it does not compile: {error}")
    x, *others = map(int, grid(bound) if callable(grid) else grid)
    launch: Options = {
        "device": gpu[0],
        "grid": (x * kernel.metadata.num_ctas, *others),
        "arg": scalars(tuple(signature.values()), tuple(bound.values())),
    }
    try:
        [row] = _database.open(kernel, **launch).sql(ESTIMATE)
    except Error as error:
        row = {"reason": str(error)}
    return Variant(config, kernel=kernel, launch=launch, **row)


def scalars(types: tuple[Any, ...], values: tuple[Any, ...]) -> dict[int, float]:
    """By ordinal. Constants have none, and each member of a tuple has its own."""
    found: dict[int, float] = {}
    for ordinal, (kind, value) in enumerate(it for it in flattened(types, values) if it[0] != "constexpr"):
        if kind.startswith("tensordesc"):
            # It becomes several parameters, so the later ordinals are not known.
            break
        if kind in SCALARS:
            found[ordinal] = float(value) if kind.startswith("fp") else int(value)
    return found


def flattened(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from flattened(*pair)
    else:
        yield kind, value
