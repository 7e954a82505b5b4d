//! Flags that many commands share.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ColorChoice, ValueEnum};

use super::scope::ScopeArgs;
use crate::commands::{Argument, View};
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
        let rules = (self.scope.rules.iter()).flat_map(|path| crate::files::sql_files(path));
        (rules.flatten()).chain(self.attach.iter().map(|it| PathBuf::from(&it.value)))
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
    /// Never shorten a name or a path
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

/// Every command has the first six; see [`offer`] for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Parquet,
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
            Self::Parquet => render::Format::Parquet,
            Self::Html | Self::Sarif | Self::Junit | Self::Editor => return None,
        })
    }

    pub fn view(self) -> View {
        match self {
            Self::Table | Self::Markdown => View::Text,
            Self::Json => View::Document,
            Self::Html => View::Page,
            Self::Sarif => View::Annotations,
            _ => View::Rows,
        }
    }

    fn from_extension(path: &Path) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        (path != Path::new("-")).then(|| match extension.to_str().unwrap_or_default() {
            "txt" | "log" | "sass" | "sql" | "diff" => Self::Table,
            "jsonl" | "ndjson" => Self::Jsonl,
            "csv" => Self::Csv,
            "parquet" | "pq" => Self::Parquet,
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
