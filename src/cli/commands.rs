//! The subcommands, and the flags that only the program has.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Arg, Args};

use super::args::{Common, Format, OutputArgs, offer};
use super::output::refuse_clashes;
use super::run::{on_inputs, on_sides};
use super::{gate, queries, repl, schema, setup, sql};
use crate::answer::Verdict;
use crate::commands::{self as library, Command};
use crate::engine::ArchPattern;
use crate::toolkit::Tool;

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Answer SQL over binaries
    Sql(sql::SqlArgs),
    /// Answer SQL at a prompt
    Repl(repl::Args),
    /// Run a stock query or a query file
    Run(sql::RunArgs),
    /// List the stock queries, or print one
    Queries(queries::Args),
    /// Describe the tables and functions
    Schema(schema::Args),
    /// List kernels and their resources
    Ls(Inputs<library::Ls>),
    /// Show spills, register pressure and occupancy, the worst kernels first
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(
        after_help = "Examples:\n  cuxray report k.cubin --threads 256\n  cuxray report vllm-*.whl -o report.html"
    )]
    Report(Inputs<library::Report>),
    /// List machine code with source lines, loops, live registers and spills
    #[command(after_help = "Example:\n  cuxray sass lib.so --kernel rms_norm --arch sm_90")]
    Sass(Inputs<library::Sass>),
    /// Compare the variants in a Triton or Inductor cache
    #[command(mut_arg("inputs", |it| it.required(false).help(CACHES)))]
    Triton(Inputs<library::Triton>),
    /// List the JIT caches on this machine, with their kernels and sizes
    #[group(skip)]
    Caches {
        #[command(flatten)]
        options: library::Caches,
        #[command(flatten)]
        common: Common,
    },
    /// Show where the bytes go
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(mut_arg("stats", |it| it.short('v').visible_alias("verbose")))]
    #[command(mut_arg("device", |it| it.help("Show which images this GPU loads: sm_103, 12.1 or H100")))]
    #[command(after_help = "Example: cuxray size vllm-*.whl -g template -n 10")]
    Size(Inputs<library::Size>),
    /// Show which kernels a GPU runs, compiles first, or lacks
    #[command(mut_arg("device", |it| it.help(LOADING_DEVICES)))]
    #[command(
        after_help = "Example: cuxray loads vllm-*.whl --device H100,sm_103 --fail-on missing,jit"
    )]
    Loads(Inputs<library::Loads>),
    /// Work out the occupancy of a launch, with no binary
    #[command(
        after_help = "Example: cuxray occupancy --arch sm_120 --regs 168 --threads 256 --sweep"
    )]
    #[group(skip)]
    Occupancy {
        #[command(flatten)]
        options: library::Occupancy,
        #[command(flatten)]
        output: OutputArgs,
        /// Print the SQL that would run, which also works in `cuxray sql`
        #[arg(long)]
        show_sql: bool,
    },
    /// Rank the kernels of a profile by time, and say what is wrong with each
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(mut_arg("inputs", |it| it.help("Profiles, and the binaries and caches that they ran")))]
    #[command(
        after_help = "Examples:\n  cuxray hot trace.json.gz site-packages/ /tmp/torchinductor_me/\n  cuxray hot app.ncu-rep"
    )]
    Hot(Inputs<library::Hot>),
    /// Say what probably slows each kernel, and how to fix it
    #[command(mut_arg("format", offer(&[Format::Editor, Format::Sarif, Format::Html])))]
    #[command(
        after_help = "Examples:\n  cuxray advise k.cubin --threads 32,8\n  cuxray advise build/ -f editor --rules my-rules/"
    )]
    #[group(skip)]
    Advise {
        #[command(flatten)]
        args: Inputs<library::Advise>,
        /// Accepted for the sake of scripts; no rule depends on them
        #[arg(long, hide = true, alias = "peak-gbs")]
        peak_tflops: Vec<String>,
    },
    /// Rank the kernels of a library by what they have to gain
    Survey(Inputs<library::Survey>),
    /// Estimate the time of a launch, and say what bounds it
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(
        after_help = "Example: cuxray estimate gemm.cubin --grid 32,32 --threads 256 --arg 3=2048 --device H100,A100"
    )]
    Estimate(Inputs<library::Estimate>),
    /// Tell whether memory or arithmetic bounds a kernel on a GPU
    #[command(mut_arg("device", |it| it.visible_alias("cc").help(ROOFLINE_DEVICE)))]
    #[command(mut_arg("inputs", |it| it.required(false).required_unless_present("bytes")))]
    #[command(
        after_help = "Examples:\n  cuxray roofline lib.so --device H100\n  cuxray roofline --device A100 --bytes 2e8 --macs 7e10 --precision fp16 --datapath tensor"
    )]
    Roofline(Inputs<library::Roofline>),
    /// Propose paddings and swizzles that remove bank conflicts
    #[command(after_help = "Example: cuxray solve transpose.cubin --threads 32,8")]
    Solve(Inputs<library::Solve>),
    /// Show how an address is worked out, and where the analysis lost track of it
    #[command(after_help = "Example: cuxray why k.cubin --threads 256 --addr 0x1a0")]
    Why(Inputs<library::Why>),
    /// Estimate the cycles per iteration of each loop
    #[command(after_help = "Example: cuxray sched lib.so --kernel gemm --arch sm_90")]
    #[group(skip)]
    Sched {
        #[command(flatten)]
        args: Inputs<library::Sched>,
        /// Accepted for the sake of scripts; every architecture gets an estimate
        #[arg(long, hide = true)]
        allow_unverified_arch: bool,
    },
    /// Compile a kernel under each combination of some macros, and rank the variants by estimated time
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(mut_arg("inputs", |it| it.value_name("SRC").help("A .cu file, or a Triton cache or cubins to rank as they are")))]
    #[command(mut_arg("define", replaced), mut_arg("threads", replaced))]
    #[command(mut_arg("grid", replaced), mut_arg("smem_dynamic", replaced))]
    #[command(after_help = "Examples:\n  \
        cuxray tune gemm.cu -D BM=64,128 -D BN=64,128 --threads 'BM*BN/64' --grid '4096/BN, 4096/BM' --arg 3=4096\n  \
        cuxray tune ~/.triton/cache --kernel softmax --grid 8192 --arg 2=4096")]
    Tune(Inputs<library::Tune>),
    /// Build a kernel under a ladder of register caps, and show spills against occupancy
    #[command(mut_arg("inputs", |it| it.value_name("SRC").num_args(1).help("A .cu file, or a PTX file as `nvcc -ptx` writes it")))]
    #[command(after_help = "Example: cuxray tune-regs kernel.ptx --threads 256")]
    TuneRegs(Inputs<library::TuneRegs>),
    /// Show what changed between two builds
    #[command(mut_arg("format", offer(&[Format::Html])))]
    #[command(after_help = "Examples:\n  \
        cuxray diff old.so new.so --fail-on-regression\n  \
        cuxray diff old.cubin new.cubin --kernel gemm --sass\n  \
        cuxray diff k-1.0.whl k-1.1.whl --size")]
    Diff(Sides<library::Diff>),
    /// Put the main figures of two builds side by side
    Compare(Sides<library::Compare>),
    /// Fail unless every kernel keeps to some rules
    Gate(gate::Args),
    /// Write the tables as Parquet, for fleets and other engines
    #[command(
        after_help = "Any number of exports may write to one folder at once. The folder is then an input like any other."
    )]
    #[group(skip)]
    Export {
        /// Binaries, wheels, archives or folders
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        options: library::Export,
        /// Only the code of these targets; sm_90 includes sm_90a
        #[arg(long, short = 'a', value_name = "ARCH", value_delimiter = ',')]
        arch: Vec<ArchPattern>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Show findings, registers and SASS in an editor, as its language server
    Lsp {
        /// Accepted for the sake of editors; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Find the spills of a bundled example
    Demo(sql::DemoArgs),
    /// Install nvcc or ptxas, for the machine code of .cu and .ptx files
    Setup(setup::Args),
    /// Say which tools, GPUs and JIT caches this machine has
    Doctor {
        /// First install nvcc and ptxas, as `cuxray setup nvcc` does, unless both are found
        #[arg(long)]
        fetch: bool,
        #[command(flatten)]
        output: OutputArgs,
    },
}

const LOADING_DEVICES: &str =
    "sm_103, 12.1, H100, all, or auto for this machine's; several give a matrix [default: auto]";
const ROOFLINE_DEVICE: &str =
    "A product or an architecture [default: the largest GPU that each kernel is built for]";
const CACHES: &str = "Cache folders or cubins [default: $TRITON_CACHE_DIR, else ~/.triton/cache]";

/// For a shared flag whose name a command gives to one of its own.
fn replaced(flag: Arg) -> Arg {
    let long = format!("shared-{}", flag.get_id());
    flag.long(long).short(None).hide(true)
}

#[derive(Args)]
pub struct Inputs<T: Args> {
    /// Binaries, wheels, archives or folders
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    options: T,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Sides<T: Args> {
    /// A binary, wheel, archive or folder
    old: PathBuf,
    /// What it became
    new: PathBuf,
    #[command(flatten)]
    options: T,
    #[command(flatten)]
    common: Common,
}

/// A command of the library, and what to run it on.
pub struct Job {
    pub command: Box<dyn Command>,
    pub inputs: Vec<PathBuf>,
    pub common: Common,
    /// Whether the inputs are `old` and `new`.
    are_sides: bool,
}

impl Job {
    fn new(command: impl Command + 'static, inputs: Vec<PathBuf>, common: Common) -> Self {
        Self {
            command: Box::new(command),
            inputs,
            common,
            are_sides: false,
        }
    }

    fn run(&self) -> Result<Verdict> {
        match &self.inputs[..] {
            [old, new] if self.are_sides => on_sides(&*self.command, [old, new], &self.common),
            inputs => on_inputs(&*self.command, inputs, &self.common),
        }
    }
}

impl<T: Args + Command + 'static> Inputs<T> {
    fn job(self) -> Job {
        Job::new(self.options, self.inputs, self.common)
    }

    /// For a command that has its own use for `--device`.
    fn on_devices(mut self, give: impl FnOnce(&mut T, Vec<String>)) -> Job {
        give(
            &mut self.options,
            std::mem::take(&mut self.common.scope.device),
        );
        self.job()
    }

    /// It also reads a file that no output may replace.
    fn reading(self, file: impl FnOnce(&T) -> &Option<PathBuf>) -> Result<Job> {
        refuse_clashes(self.common.output.output.as_deref(), file(&self.options))?;
        Ok(self.job())
    }
}

impl<T: Args + Command + 'static> Sides<T> {
    fn job(self) -> Job {
        Job {
            are_sides: true,
            ..Job::new(self.options, vec![self.old, self.new], self.common)
        }
    }
}

impl Subcommand {
    /// `words` is the command line that it was parsed from.
    pub fn run(self, words: &[OsString]) -> Result<Verdict> {
        match self {
            Self::Sql(args) => sql::sql(args),
            Self::Repl(args) => repl::run(args),
            Self::Run(args) => sql::named(args),
            Self::Queries(args) => queries::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Gate(args) => gate::run(args, words),
            Self::Lsp { .. } => crate::lsp::serve().map(|()| Verdict::Fine),
            Self::Demo(args) => sql::demo(args),
            Self::Setup(args) => setup::run(args),
            other => other.job()?.run(),
        }
    }

    /// For the commands to which the program adds nothing but their output.
    pub fn job(self) -> Result<Job> {
        let only = |output, show_sql| Common {
            output,
            show_sql,
            ..Common::default()
        };
        let one = |names: Vec<String>| (!names.is_empty()).then(|| names.join(","));
        Ok(match self {
            Self::Ls(args) => args.job(),
            Self::Report(args) => args.job(),
            Self::Sass(args) => args.job(),
            Self::Triton(args) if args.inputs.is_empty() => {
                Job::new(args.options, vec![triton_cache()?], args.common)
            }
            Self::Triton(args) => args.job(),
            Self::Caches { options, common } => {
                let folders = options.folders();
                Job::new(options, folders, common)
            }
            Self::Size(args) => args.on_devices(|size, names| size.device = one(names)),
            Self::Loads(args) => args.on_devices(|loads, names| loads.device = names),
            Self::Occupancy {
                options,
                output,
                show_sql,
            } => Job::new(options, Vec::new(), only(output, show_sql)),
            Self::Hot(args) => args.job(),
            Self::Advise { args, .. } => args.reading(|it| &it.ranking.profile)?,
            Self::Survey(args) => args.reading(|it| &it.profile)?,
            Self::Estimate(args) => args.job(),
            Self::Roofline(args) => args.on_devices(|roofline, names| roofline.device = one(names)),
            Self::Solve(args) => args.job(),
            Self::Why(args) => args.job(),
            Self::Sched { args, .. } => args.job(),
            Self::Tune(args) => args.job(),
            Self::TuneRegs(args) => args.job(),
            Self::Diff(sides) => sides.job(),
            Self::Compare(sides) => sides.job(),
            Self::Export {
                inputs,
                options,
                arch,
                output,
            } => {
                let mut common = only(output, false);
                common.scope.arch = arch;
                Job::new(options, inputs, common)
            }
            Self::Doctor { fetch, output } => {
                if fetch && Tool::ALL.iter().any(|it| it.find().is_empty()) {
                    setup::set_up(Tool::Nvcc)?;
                }
                Job::new(library::Doctor {}, Vec::new(), only(output, false))
            }
            _ => bail!("only the program has this command"),
        })
    }
}

fn triton_cache() -> Result<PathBuf> {
    (crate::ingest::jit::TRITON.folder)().context("there is no home folder; name the cache")
}
