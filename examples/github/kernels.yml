# Gates the kernels of every pull request and shows violations beside the lines that cause them.
# In your own repository, replace `./` with OWNER/cuxray@TAG.
name: kernels
on: pull_request

permissions:
  contents: read
  security-events: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build, with -lineinfo so that violations have a line
        run: cmake -B build -DCMAKE_CUDA_FLAGS=-lineinfo && cmake --build build
      - id: gate
        uses: ./
        with:
          path: build/libkernels.so
          gate: regs<=168, occupancy(threads=256)>=25
          args: --stock=no_spills_in_loops
          baseline: ci/kernels.baseline.json
          sarif: cuxray.sarif
      - if: ${{ !cancelled() && (steps.gate.outputs.result == 'passed' || steps.gate.outputs.result == 'failed') }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: cuxray.sarif
