//! Flags that many commands share.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ColorChoice, ValueEnum};
use regex::Regex;

use crate::engine::{ArchPattern, Scope};
use crate::ingest::{BlockShape, LaunchOptions};
use crate::queries::Argument;
use crate::render;
use crate::units::parse_bytes;

/// Everything that a command over binaries takes, besides its inputs.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Common {
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Open more inputs as NAME.kernels, NAME.images and so on
    #[arg(long, value_name = "NAME=INPUT", help_heading = "Scope")]
    pub attach: Vec<Argument>,
    /// Print the SQL that would run, which also works in `cuxray sql`
    #[arg(long, help_heading = "Output")]
    pub show_sql: bool,
    /// Say on standard error how many images were read and functions analysed
    #[arg(long, help_heading = "Output")]
    pub stats: bool,
    /// Spill sorts and aggregations to disk above this size, such as 512M or 2G
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes, help_heading = "Scope")]
    pub memory_limit: Option<usize>,
    /// Accepted for the sake of scripts; nothing is ever cached
    #[arg(long, hide = true)]
    pub no_cache: bool,
}

impl Common {
    /// The files that these flags name for reading.
    pub fn further_inputs(&self) -> impl Iterator<Item = PathBuf> {
        let rules = (self.scope.rules.iter()).flat_map(|path| crate::rules::sql_files(path));
        (rules.flatten()).chain(self.attach.iter().map(|it| PathBuf::from(&it.value)))
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Only functions whose demangled or mangled name matches
    #[arg(long, short = 'k', value_name = "REGEX")]
    pub kernel: Option<Regex>,
    /// Only these targets; sm_90 includes sm_90a
    #[arg(long, short = 'a', value_name = "ARCH", value_delimiter = ',')]
    pub arch: Vec<ArchPattern>,
    /// The block shape that kernels are launched with
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub threads: Option<BlockShape>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES")]
    pub smem_dynamic: Option<u32>,
    /// The preferred shared-memory carve-out of an SM
    #[arg(long, value_name = "KB")]
    pub carveout: Option<u32>,
    /// Registers per thread of the kernels in .sass text [default: from the highest one used]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub regs: Option<u8>,
    /// Static shared memory per block of the kernels in .sass text
    #[arg(long, value_name = "BYTES")]
    pub smem: Option<u32>,
    /// Further rules for `findings`: a .sql file, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
}

impl ScopeArgs {
    pub fn scope(&self) -> Scope {
        let launch = LaunchOptions {
            block: self.threads,
            smem_dynamic: self.smem_dynamic,
            carveout_kb: self.carveout,
            regs: self.regs,
            smem: self.smem,
        };
        Scope {
            functions: None,
            kernel: self.kernel.clone(),
            archs: self.arch.clone(),
            rules: self.rules.clone(),
            launch,
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the result [default: table; with -o by its extension, else json]
    #[arg(long, short = 'f', value_parser = formats(&[]))]
    pub format: Option<Format>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Write to a file, and not to standard output
    #[arg(long, short = 'o', value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Never shorten a name to fit the terminal
    #[arg(long)]
    pub full_names: bool,
    /// When to use colour; `auto` means on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value_t)]
    pub color: ColorChoice,
    /// Short for --color never
    #[arg(long, conflicts_with = "color")]
    pub no_color: bool,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        (self.format.or(self.json.then_some(Format::Json)))
            .or_else(|| Format::from_extension(self.output.as_deref()?))
            .unwrap_or(Format::Table)
    }
}

/// Every command has the first five; see [`offer`] for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Html,
    Sarif,
    Junit,
    Editor,
}

impl Format {
    /// The renderer of plain rows, for the formats that are one.
    pub fn of_rows(self) -> Option<render::Format> {
        Some(match self {
            Self::Table => render::Format::Table,
            Self::Json => render::Format::Json,
            Self::Jsonl => render::Format::Jsonl,
            Self::Csv => render::Format::Csv,
            Self::Markdown => render::Format::Markdown,
            Self::Html | Self::Sarif | Self::Junit | Self::Editor => return None,
        })
    }

    fn from_extension(path: &Path) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        (path != Path::new("-")).then(|| match extension.to_str().unwrap_or_default() {
            "txt" | "log" | "sass" | "sql" | "diff" => Self::Table,
            "jsonl" | "ndjson" => Self::Jsonl,
            "csv" => Self::Csv,
            "md" | "markdown" => Self::Markdown,
            "html" | "htm" => Self::Html,
            "sarif" => Self::Sarif,
            "xml" => Self::Junit,
            // Scripts for the Python cuxray expect it of any file.
            _ => Self::Json,
        })
    }
}

/// Lets a command take further formats: `#[command(mut_arg("format", offer(&[Format::Html])))]`.
pub fn offer(extra: &'static [Format]) -> impl Fn(Arg) -> Arg {
    move |arg| arg.value_parser(formats(extra))
}

fn formats(extra: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    let offered = (Format::value_variants().iter())
        .filter(|format| format.of_rows().is_some() || extra.contains(format));
    PossibleValuesParser::new(offered.filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it >= 0.0);
    number.ok_or("expected a number that is not negative")
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    (not_negative(text).ok().filter(|&it| it > 0.0)).ok_or("expected a number above 0")
}

/// The blocks of a grid.
pub fn grid_blocks(text: &str) -> Result<u64, &'static str> {
    let shape = text.parse::<BlockShape>().ok();
    (shape.and_then(|shape| {
        (shape.0.into_iter()).try_fold(1, |all: u64, axis| all.checked_mul(axis.into()))
    }))
    .filter(|&blocks| blocks < 1 << 62)
    .ok_or("not a grid such as 4096 or 64,64")
}

/// What SARIF's paths are relative to. An absolute root may be that of another machine, and is left as it is.
pub fn sarif_root(given: Option<&Path>) -> std::io::Result<PathBuf> {
    match given.unwrap_or(Path::new(".")) {
        root if root.is_relative() && root.exists() => root.canonicalize(),
        root => Ok(root.to_owned()),
    }
}
