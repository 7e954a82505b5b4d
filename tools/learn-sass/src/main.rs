//! Learns the decoder's tables from what nvdisasm prints. The README explains how.

mod bits;
mod check;
mod cubin;
mod evidence;
mod fit;
mod illegal;
mod kernels;
mod layouts;
mod learn;
#[path = "../../../core/src/named.rs"]
mod named;
mod nvdisasm;
mod operands;
mod oracle;
mod sass;
mod seeds;
mod selector;
mod spans;
mod spelling;

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::nvdisasm::Nvdisasm;
use crate::oracle::Oracle;
use crate::sass::table::Table;
use crate::sass::{Decoder, Word};

/// Learns cuxray's SASS tables from what nvdisasm prints. Run it in the repository's root.
#[derive(Parser)]
struct Arguments {
    action: Action,
    /// The compute capability: 90 for sm_90 and sm_90a.
    sm: u32,
    /// Cubins of open-source code. To learn, those of a similar architecture help too.
    cubins: Vec<PathBuf>,
    /// The folder that holds nvdisasm and ptxas.
    #[arg(long, env = "CUDA_BIN", default_value = "/usr/local/cuda/bin")]
    tools: PathBuf,
    /// The folder that keeps nvdisasm's answers.
    #[arg(long, env = "LEARN_SASS_CACHE", default_value = "target/nvdisasm")]
    cache: PathBuf,
    /// The table to write or read [default: core/src/sass/tables/sm_<SM>.json]
    #[arg(long)]
    table: Option<PathBuf>,
    /// Learn only these forms (bits 0 to 11, plus 4096 for bit 91), and keep the table's others.
    #[arg(long, value_delimiter = ',')]
    forms: Option<Vec<u16>>,
    /// Use our own kernels too. Learning a whole table always does.
    #[arg(long)]
    kernels: bool,
    /// How many distinct words a check compares with nvdisasm.
    #[arg(long, default_value_t = 100_000)]
    sample: usize,
}

#[derive(Clone, ValueEnum)]
enum Action {
    /// Write the table.
    Learn,
    /// Decode the cubins with the table, and compare a sample with nvdisasm.
    Check,
    /// The same with random bits flipped, which gives rare and illegal words.
    Fuzz,
    /// Print cases for core/tests/decode.
    Record,
}

fn main() -> Result<ExitCode> {
    let Arguments {
        action,
        sm,
        mut cubins,
        tools,
        cache,
        table,
        forms,
        kernels,
        sample,
    } = Arguments::parse();
    let table = table.unwrap_or_else(|| format!("core/src/sass/tables/sm_{sm}.json").into());
    let mut nvdisasm = Nvdisasm::new(sm, &tools, &cache)?;
    if kernels || matches!(action, Action::Learn) && forms.is_none() {
        cubins.push(kernels::cubin(sm, &tools, &cache)?);
    }
    let read = || {
        let json = fs::read(&table).with_context(|| format!("cannot read {}", table.display()))?;
        anyhow::Ok(serde_json::from_slice(&json)?)
    };
    let decoder = || anyhow::Ok(Decoder::new(read()?, sm));
    match action {
        Action::Learn => {
            let mut words = cubin::words(&cubins, bits::plain)?;
            words.sort_by_key(|&(_, count)| Reverse(count));
            let words: Vec<_> = words.into_iter().map(|(word, _)| word).collect();
            let old = match forms.is_some() && table.exists() {
                true => read()?,
                false => Table::default(),
            };
            let is_wanted = |form: &usize| {
                forms
                    .as_ref()
                    .is_none_or(|only| only.contains(&(*form as u16)))
            };
            let forms: Vec<_> = (0..Word::FORMS).filter(is_wanted).collect();
            let learned = learn::learn(&Oracle::new(nvdisasm), &words, &forms, &old)?;
            fs::write(&table, learn::to_json(&learned)?)?;
            eprintln!("{} forms in {}", learned.forms.len(), table.display());
        }
        Action::Check | Action::Fuzz => {
            let (decoder, mut words) = (decoder()?, cubin::words(&cubins, |word| word)?);
            ensure!(!words.is_empty(), "there is no code to check");
            if matches!(action, Action::Fuzz) {
                words = check::fuzz(&decoder, &mut nvdisasm, &words, sample)?;
            }
            if !check::check(&decoder, &mut nvdisasm, &words, sample)? {
                return Ok(ExitCode::FAILURE);
            }
        }
        Action::Record => {
            let words = cubin::words(&cubins, |word| word)?;
            let lines = check::record(&decoder()?, &mut nvdisasm, &words)?;
            print!("{lines}");
        }
    }
    Ok(ExitCode::SUCCESS)
}
