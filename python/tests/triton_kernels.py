import triton
import triton.language as tl


@triton.jit
def scale(x, factor, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK < 1 << 15)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < n) * factor, at < n)


@triton.jit
def repeat(x, stride, shape, turns, BLOCK: tl.constexpr, FROM_DATA: tl.constexpr):
    """A stride of 1 and the constants take no ordinal, and the tuple takes two."""
    at = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * stride
    value = tl.load(x + at, at < shape[0] * shape[1])
    if FROM_DATA:
        turns = tl.load(x).to(tl.int32)
    for _ in range(turns):
        value = value * value + 1
    tl.store(x + at, value, at < shape[0] * shape[1])
