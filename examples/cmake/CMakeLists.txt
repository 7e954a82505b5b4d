# cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "GPUs to build for")
project(saxpy LANGUAGES CUDA)

add_library(saxpy STATIC saxpy.cu)
# Line tables leave the machine code alone and let a violation name its source line.
target_compile_options(saxpy PRIVATE -lineinfo)

enable_testing()
include(Cuxray.cmake)
cuxray_add_gate(saxpy_resources saxpy "regs<=32, occupancy(threads=256)>=75")
cuxray_add_gate(saxpy_code saxpy --stock no_spills_in_loops --stock no_fp64)
