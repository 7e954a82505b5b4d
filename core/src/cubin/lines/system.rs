//! Tells the headers that come with a toolkit or a compiler from a project's own files.

/// Parts of a path that only such headers have, in lower case and with forward slashes.
const FOLDERS: [&str; 18] = [
    "/usr/include/",
    "/usr/lib/gcc/",
    "/include/c++/",
    "/sysroot/",
    "/lib/clang/",
    "/microsoft visual studio/",
    "/windows kits/",
    // nvcc finds its headers relative to itself.
    "/bin/../include/",
    "/bin/..//include/",
    "/bin/../targets/",
    "/bin/../cccl/",
    "/include/cccl/",
    "/include/crt/",
    "/nvidia gpu computing toolkit/",
    "-packages/nvidia/",
    "/triton/language/",
    "/gluon/language/",
    "/torch/_inductor/runtime/",
];

/// How the toolkit's headers with inline functions begin, wherever they were copied.
const NAMES: [&str; 9] = [
    "cuda_fp16.",
    "cuda_bf16.",
    "cuda_fp8.",
    "cuda_fp6.",
    "cuda_fp4.",
    "device_atomic_functions.",
    "device_functions.",
    "math_functions.",
    "vector_functions.",
];

pub fn is_system_header(path: &str) -> bool {
    let path = path.replace('\\', "/").to_ascii_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    FOLDERS.iter().any(|folder| path.contains(folder))
        || NAMES.iter().any(|start| name.starts_with(start)) && name.ends_with(".hpp")
        || name.starts_with("sm_") && name.ends_with("_intrinsics.hpp")
        || is_in_toolkit(&path)
}

/// `/usr/local/cuda-12.4/include/`, `/opt/cuda/include/` or `…/targets/sbsa-linux/include/`.
fn is_in_toolkit(path: &str) -> bool {
    let Some((root, _)) = path.split_once("/include/") else {
        return false;
    };
    let (parent, folder) = root.rsplit_once('/').unwrap_or_default();
    let is_installed = matches!(parent, "/usr/local" | "/usr/lib" | "/opt");
    is_installed && (folder == "cuda" || folder.starts_with("cuda-"))
        || parent.ends_with("/targets") && folder.ends_with("-linux")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_toolkits_wherever_they_are_installed() {
        for path in [
            "/usr/local/cuda/bin/../include/sm_30_intrinsics.hpp",
            "/usr/local/cuda-12.4/include/cub/warp/warp_reduce.cuh",
            "/opt/conda/envs/ml/targets/x86_64-linux/include/cooperative_groups/details/sync.h",
            "/venv/lib/python3.12/site-packages/nvidia/cu13/include/cuda/std/atomic",
            "/venv/lib/python3.12/site-packages/triton/language/standard.py",
            "/venv/lib/python3.12/site-packages/torch/_inductor/runtime/triton_helpers.py",
            r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.6\include\mma.hpp",
            "/usr/include/c++/13/bits/stl_algobase.h",
            "/build/third_party/cuda_fp16.hpp",
        ] {
            assert!(is_system_header(path), "{path}");
        }
    }

    #[test]
    fn leaves_a_projects_files_to_it() {
        for path in [
            "kernel.cu",
            "/src/cuda/include/reduce.cuh",
            "/src/cutlass/include/cutlass/gemm/warp/mma.h",
            "/usr/local/cuda/samples/scan/scan.cu",
            "/src/math_functions.cu",
        ] {
            assert!(!is_system_header(path), "{path}");
        }
    }
}
