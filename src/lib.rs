//! SQL over what the compiler froze into CUDA binaries.
