name: cuxray gate
description: Fail a build whose CUDA kernels spill, grow or lose occupancy. Needs no GPU and no CUDA toolkit.
branding:
  icon: cpu
  color: green

inputs:
  path:
    description: Binaries, wheels or folders to check, one on each line. A line may be a pattern such as dist/*.whl or build/**/*.so.
    required: true
  gate:
    description: Clauses that every kernel must pass, such as "spill_instrs==0, regs<=168".
  budget:
    description: A JSON file that gives different kernels different clauses.
  sql:
    description: A file or folder of queries, of which each returned row is a violation.
  baseline:
    description: A file of accepted violations.
  args:
    description: Further arguments of `cuxray gate`, one on each line, such as "--stock=no_stubs".
  sarif:
    description: Where to write a SARIF log for code scanning.
  junit:
    description: Where to write a JUnit report.
  cuxray:
    description: A cuxray program to use. Without one, the action takes its release's program, or else builds its own source and caches the result.

outputs:
  result:
    description: "`passed`, `failed`, or `undecided` if the gate could not tell."
    value: ${{ steps.gate.outputs.result }}
  report:
    description: The path of the report in Markdown, ready to be posted on a pull request.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - id: release
      if: inputs.cuxray == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/download"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}
    - id: source
      if: inputs.cuxray == '' && steps.release.outputs.program == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/cache-key" >> "$GITHUB_OUTPUT"'
    - id: cache
      if: steps.source.outcome == 'success'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/cuxray
        key: ${{ steps.source.outputs.key }}
    - id: build
      if: steps.source.outcome == 'success' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/cuxray"
    # Saved before the gate runs, because a job that fails saves nothing afterwards.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/cuxray
        key: ${{ steps.source.outputs.key }}
    # Inputs travel in variables, so that the shell never reads them as code.
    - id: gate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/gate"'
      env:
        CUXRAY: ${{ inputs.cuxray || steps.release.outputs.program || format('{0}/cuxray/bin/cuxray', runner.temp) }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_SQL: ${{ inputs.sql }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_JUNIT: ${{ inputs.junit }}
