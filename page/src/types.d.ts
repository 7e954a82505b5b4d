// The rows of the queries in queries/page/, and the two vendored libraries.

declare const d3: typeof import("d3");
declare const Plot: typeof import("@observablehq/plot");

type Maybe<T> = T | null;
type OfKernel = { function_id: number };
type Located = { source_file: Maybe<string>; line: Maybe<number> };
type Resource =
  | "issue"
  | "alu"
  | "fma"
  | "fp64"
  | "special"
  | "tensor"
  | "l1"
  | "constant"
  | "l2"
  | "dram"
  | "atomic"
  | "barrier"
  | "fetch"
  | "dispatch"
  | "latency";

interface Datasets {
  kernels: OfKernel & {
    is_shown: boolean;
    path: string;
    arch: string;
    name: string;
    /** Only if `is_shown`. */
    mangled: Maybe<string>;
    regs: Maybe<number>;
    stack: Maybe<number>;
    smem_total: Maybe<number>;
    barriers: number;
    launch_limits: string;
    threads: Maybe<number>;
    block: Maybe<number>;
    can_launch: boolean;
    spill_bytes: Maybe<number>;
    spill_exact: Maybe<boolean>;
    code_size: number;
    launches: Maybe<number>;
    duration_ns: Maybe<number>;
    share_pct: Maybe<number>;
  };
  gpus: { name: string; arch: string; generation: string };
  targets: { target: string; device: string; is_own: boolean; is_native: boolean };
  fits: {
    device: string;
    regs: number;
    block: number;
    smem_total: number;
    barriers: number;
    launch_limits: string;
    occupancy_pct: number;
    blocks_per_sm: number;
    limiter: string;
  };
  callees: OfKernel & { caller_id: number; path: string; arch: string; name: string };
  sizes: {
    path: string;
    arch: string;
    template: string;
    name: Maybe<string>;
    is_kernel: Maybe<boolean>;
    size: number;
    file_size: number;
  };
  size_totals: { file_size: number; libraries: number; device_file_size: number };
  loads: {
    path: string;
    group_id: number;
    device: string;
    status: string;
    reason: string;
    image_arch: Maybe<string>;
    name: Maybe<string>;
    kernels: number;
  };
  hot: {
    rank: number;
    function_id: Maybe<number>;
    name: string;
    match: string;
    op: Maybe<string>;
    launches: number;
    duration_ns: Maybe<number>;
    share_pct: Maybe<number>;
    regs: Maybe<number>;
    occupancy_pct: Maybe<number>;
  };
  timeline: {
    path: string;
    process: Maybe<number>;
    device: Maybe<number>;
    stream: Maybe<number>;
    gpu: Maybe<string>;
    start_ns: number;
    end_ns: number;
    launches: number;
    rank: number;
  };
  launch_findings: { rank: number; rule: string; evidence: string; suggestion: string };
  samples: OfKernel & { pc: number; executed: number };
  executions: OfKernel & { pc: number; executed: number; share_pct: Maybe<number> };
  estimates: OfKernel &
    Record<`${Resource | "time" | "least_time" | "most_time"}_us`, Maybe<number>> &
    Record<"waves" | "instructions" | "l2_bytes" | "dram_bytes", Maybe<number>> &
    Record<"grid_shape" | "block_shape" | "bound" | "unknown_reason", Maybe<string>> &
    Record<"path" | "name" | "arch" | "device" | "calibration", string> & { is_native: boolean };
  variants: OfKernel &
    Record<"time_us" | "regs" | "spill_bytes" | "smem_total" | "occupancy_pct" | "bank_ways", Maybe<number>> &
    Record<"template" | "name" | "arch" | "defines", string> & {
      rank: number;
      device: Maybe<string>;
      bound: Maybe<string>;
      pareto: boolean;
    };
  variant_errors: { image_id: number; defines: string; message: string };
  findings: OfKernel &
    Located & {
      name: string;
      arch: string;
      rule: string;
      severity: string;
      /** In a page of advice, how many there are in all. */
      total?: number;
      score: number;
      evidence: string;
      suggestion: string;
      speedup: Maybe<number>;
      pc: Maybe<number>;
    };
  warnings: OfKernel & { detail: string; tone: Maybe<string> };
  code: OfKernel &
    Located & {
      pc: number;
      text: Maybe<string>;
      live_regs: Maybe<number>;
      loop_depth: Maybe<number>;
      is_spill: Maybe<boolean>;
      stall_pct: Maybe<number>;
      stall_reason: Maybe<string>;
    };
  loops: OfKernel & Located & { depth: number; start_pc: number; end_pc: number; instrs: number };
  mix: OfKernel & { category: string; instrs: number; loop_instrs: number };
  accesses: OfKernel &
    Located & {
      pc: number;
      opcode: string;
      space: string;
      width: number;
      instrs: number;
      loop_depth: Maybe<number>;
      per_request: Maybe<number>;
      ideal: Maybe<number>;
      unknown_cause: Maybe<string>;
    };
  sweeps: OfKernel & { device: string; resource: string; amount: number; occupancy_pct: number };
  cliffs: OfKernel & {
    device: string;
    resource: string;
    kind: string;
    amount: number;
    occupancy_pct: number;
    summary: string;
  };
  rooflines: OfKernel & {
    gpu: string;
    unit: Maybe<string>;
    flops_per_byte: Maybe<number>;
    peak_tflops: Maybe<number>;
    ridge_flops_per_byte: Maybe<number>;
    attainable_tflops: Maybe<number>;
    bound: Maybe<string>;
  };
  diagnoses: OfKernel & {
    primary_bottleneck: Maybe<string>;
    secondary_bottleneck: Maybe<string>;
    confidence: Maybe<string>;
    archetype: Maybe<string>;
  };
  diff_summary: Record<"matched" | "identical" | "changed" | "regressed" | "dropped" | "added" | "removed", number>;
  diff_changes: {
    rank: number;
    name: string;
    arch: string;
    metric: string;
    old: Maybe<number>;
    new: Maybe<number>;
    regression: boolean;
    note: Maybe<string>;
  };
  diff_steps: {
    rank: number;
    hunk: number;
    change: string;
    old_pc: Maybe<number>;
    new_pc: Maybe<number>;
    old_text: Maybe<string>;
    new_text: Maybe<string>;
  };
}

type Kernel = Datasets["kernels"];
type Instruction = Datasets["code"] & { executed: Maybe<number>; share_pct: Maybe<number>; is_measured: boolean };

/** What src/render/page.rs packs. A text column holds indices into `texts`. */
interface Packed {
  command: string;
  title: string;
  version: string;
  inputs: Record<string, string[]>;
  flags: string[][];
  diagnostics: [level: string, message: string][];
  texts: string[];
  sources: Record<string, Record<string, string>>;
  datasets: Record<string, { sql: string; columns: Record<string, { is_text: boolean; cells: unknown[] }> }>;
}
