"""The kinds of input, each as paths. What is not on a disk is held in memory under a path of its own.

Objects of other libraries are known by their attributes, so that none of those is imported.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from . import _native
from ._errors import CompileError, InputError


class CompiledTritonKernel(Protocol):
    @property
    def asm(self) -> Any: ...


class TritonKernel(Protocol):
    @property
    def arg_names(self) -> Any: ...


class CupyKernel(Protocol):
    @property
    def enable_cooperative_groups(self) -> Any: ...


class NumbaKernel(Protocol):
    @property
    def overloads(self) -> Any: ...


class TorchProfile(Protocol):
    def export_chrome_trace(self, path: str, /) -> Any: ...


Kernel: TypeAlias = CompiledTritonKernel | TritonKernel | CupyKernel | NumbaKernel
Input: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | Kernel | TorchProfile | Iterable[Input]"


class File(NamedTuple):
    path: str
    held: Sequence[_native.Held] = ()
    """It keeps the bytes of a file in memory, and of those beside it."""


def files(given: Any) -> list[File]:
    if isinstance(given, str | os.PathLike):
        return [File(path) for path in on_disk(os.fsdecode(given))]
    if isinstance(given, bytes | bytearray | memoryview):
        return [in_memory({"bytes": bytes(given)})]
    for attribute, read in READERS.items():
        if hasattr(given, attribute):
            return read(given)
    # Not a file object, whose lines would each be taken for an input.
    if isinstance(given, Iterable) and not hasattr(given, "read") and not hasattr(given, "dtype"):
        if not (found := [file for it in given for file in files(it)]):
            raise refusal("[]", "the list of inputs is empty")
        return found
    raise TypeError(
        f"cannot open a {type(given).__name__}; give a path, bytes, a kernel of Triton or Numba, "
        "a RawKernel of CuPy, or a torch.profiler run"
    )


def refusal(name: str, why: str) -> InputError:
    return InputError(f"{name}: {why}", name)


def on_disk(path: str) -> list[str]:
    """Does what a shell would, unless a file has this very name."""
    if os.path.lexists(path):
        return [path]
    import glob

    path = os.path.expanduser(path)
    return sorted(glob.glob(path, recursive=True)) or [path]


def in_memory(contents: Mapping[str, bytes]) -> File:
    """The first of some files, which lie side by side."""
    import hashlib

    digest = hashlib.sha256(b"".join(hashlib.sha256(it).digest() for it in contents.values()))
    folder = f"<memory>/{digest.hexdigest()[:16]}/"
    return File(folder + next(iter(contents)), [_native.Held(folder + name, it) for name, it in contents.items()])


def of_compiled_triton(kernel: Any) -> list[File]:
    metadata = kernel.metadata
    if "cubin" not in kernel.asm:
        raise refusal(metadata.name, "it was not compiled for CUDA")
    sidecar = json.dumps({key: getattr(metadata, key) for key in ("num_warps", "num_stages", "shared")})
    return [in_memory({f"{metadata.name}.cubin": kernel.asm["cubin"], f"{metadata.name}.json": sidecar.encode()})]


def of_triton(kernel: Any) -> list[File]:
    """Every variant that this process has compiled."""
    while not hasattr(kernel, "device_caches"):
        kernel = kernel.fn
    variants = [it for cache, *_ in kernel.device_caches.values() for it in cache.values()]
    if not variants:
        raise refusal(kernel.__name__, "it has not been compiled; launch it, or use cuxray_sql.triton.rank")
    return files(variants)


def of_numba(kernel: Any) -> list[File]:
    """One cubin for each signature."""
    name, libraries = kernel.py_func.__name__, [it.library for it in kernel.overloads.values()]
    if not libraries:
        raise refusal(name, "it has not been compiled; launch it, or give it a signature")
    if not hasattr(libraries[0], "get_cubin"):
        raise refusal(name, "it was not compiled for CUDA")
    cubins = [it.get_cubin() for it in libraries]
    return [in_memory({f"{name}.cubin": bytes(getattr(it, "code", it))}) for it in cubins]


COMPILE_WITH_CUPY = """
import pickle, sys, cupy
device, kernel = pickle.load(sys.stdin.buffer)
with cupy.cuda.Device(device):
    kernel.compile()
"""


def of_cupy(kernel: Any) -> list[File]:
    """CuPy keeps a kernel's code only in its cache, under a hash. So a child compiles it into an empty one."""
    import pathlib
    import pickle
    import subprocess
    import tempfile

    if kernel.file_path:
        return files(kernel.file_path)
    if not hasattr(kernel, "name"):
        raise refusal("RawModule", "give one of its kernels, from `get_function`")
    with tempfile.TemporaryDirectory() as cache:
        settings = {"CUPY_CACHE_DIR": cache, "CUPY_CACHE_IN_MEMORY": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
        child = subprocess.run(
            [sys.executable, "-c", COMPILE_WITH_CUPY],
            input=pickle.dumps((sys.modules["cupy"].cuda.Device().id, kernel)),
            env={**os.environ, **settings},
            capture_output=True,
            check=False,
        )
        entries = sorted(pathlib.Path(cache).glob("*.cubin"))
        if child.returncode or not entries:
            said = child.stderr.decode(errors="replace")
            raise CompileError(f"{kernel.name}: CuPy did not compile it\n{said}", kernel.name)
        return [in_memory({f"{kernel.name}.cubin": it.read_bytes()}) for it in entries]


def of_torch_profile(run: Any) -> list[File]:
    import pathlib
    import tempfile

    # `torch.profiler.profile` wraps the profile of `torch.autograd`.
    inner = getattr(run, "profiler", run)
    if getattr(inner, "kineto_results", None) is None:
        raise refusal("profile", "it has no results yet; open it after its `with` block, or in `on_trace_ready`")
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "trace.json")
        try:
            inner.export_chrome_trace(str(path))
        except RuntimeError as error:
            raise refusal("profile", f"{error} PyTorch writes a trace only once, so open that file") from error
        trace = path.read_bytes()
    # That was the only export that PyTorch allows, and the user may want one too.
    inner.export_chrome_trace = lambda path, **_: pathlib.Path(path).write_bytes(trace)
    return [in_memory({"trace.json": trace})]


READERS = {
    "asm": of_compiled_triton,
    "arg_names": of_triton,
    "overloads": of_numba,
    "enable_cooperative_groups": of_cupy,
    "export_chrome_trace": of_torch_profile,
}
