# Gates the kernels of every pull request and shows violations beside the lines that cause them.
# In your own repository, replace `./` with OWNER/cuxray@TAG.
name: kernels
on:
  pull_request:
  # Code scanning compares a pull request with this branch, and only this branch's caches are shared by all.
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - name: Install nvcc, which GitHub's runners lack
        run: |
          pip install --target "$RUNNER_TEMP/cuda" 'nvidia-cuda-nvcc==13.5.*' 'nvidia-cuda-cccl==13.*'
          echo "$RUNNER_TEMP/cuda/nvidia/cu13/bin" >> "$GITHUB_PATH"
      - name: Build, with -lineinfo so that violations have a line
        run: mkdir -p build && nvcc -c -lineinfo -arch=sm_90 --output-directory build src/*.cu
      - id: gate
        uses: ./
        with:
          path: build/*.o
          gate: regs<=168, occupancy(threads=256)>=25
          args: --stock=no_spills_in_loops
          sarif: cuxray.sarif
      - if: ${{ !cancelled() && (steps.gate.outputs.result == 'passed' || steps.gate.outputs.result == 'failed') }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: cuxray.sarif
