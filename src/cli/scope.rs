//! The flags that choose kernels and say how they are launched.

use std::path::PathBuf;

use anyhow::{Error, Result, bail};

use crate::arch::{Device, Dim3};
use crate::commands::{self, Axis, Devices};
use crate::engine::{ArchPattern, Scope};
use crate::estimate::Argument;
use crate::ingest::{LaunchOptions, ListingResources};
use crate::names::NamePattern;
use crate::toolkit::{check_flags, define_flag, split_flags};

pub const COMPILING: &str = "Compiling";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Only functions whose demangled or mangled name matches, and their callees. A name as any output shows it works too
    #[arg(long, short = 'k', value_name = "REGEX")]
    pub kernel: Option<NamePattern>,
    /// Only these targets; sm_90 includes sm_90a
    #[arg(long, short = 'a', value_name = "ARCH", value_delimiter = ',')]
    pub arch: Vec<ArchPattern>,
    /// The block shape that kernels are launched with
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub threads: Option<Dim3>,
    /// The grid that they are launched with
    #[arg(long, value_name = "X[,Y[,Z]]")]
    pub grid: Option<Dim3>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "BYTES")]
    pub smem_dynamic: Option<u32>,
    /// The preferred shared-memory carve-out of an SM
    #[arg(long, value_name = "KB")]
    pub carveout: Option<u32>,
    /// The value of a kernel's parameter, counted from 0: 3=2048, 4=0.5, or within a struct 0+16:i32=64
    #[arg(long, value_name = "ORDINAL=VALUE", value_delimiter = ',')]
    pub arg: Vec<Argument>,
    /// The GPUs that they run on: H100, sm_86, or auto for this machine's
    #[arg(long, short = 'd', value_name = "GPU", value_delimiter = ',')]
    pub device: Vec<String>,
    /// Registers per thread of the kernels in .sass text [default: from the highest one used]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub regs: Option<u8>,
    /// Static shared memory per block of the kernels in .sass text
    #[arg(long, value_name = "BYTES")]
    pub smem: Option<u32>,
    /// Further rules for `findings`: a .sql file, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    /// A macro for .cu files
    #[arg(long, short = 'D', value_name = "NAME=VALUE", help_heading = COMPILING)]
    pub define: Vec<Axis>,
    /// A folder of headers
    #[arg(long, short = 'I', value_name = "DIR", help_heading = COMPILING)]
    pub include_dir: Vec<String>,
    /// Any other flags for nvcc, such as --flag=--use_fast_math
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = COMPILING)]
    pub flag: Vec<String>,
    /// The compile_commands.json with their flags [default: the nearest above each, or in a `build` there]
    #[arg(long, value_name = "PATH", help_heading = COMPILING)]
    pub compile_commands: Option<PathBuf>,
}

impl ScopeArgs {
    pub fn scope(&self) -> Result<Scope> {
        let launch = LaunchOptions {
            block: self.threads,
            grid: self.grid,
            smem_dynamic: self.smem_dynamic,
            carveout_kb: self.carveout,
            arguments: self.arg[..].into(),
            devices: Devices::named(&self.device)?.all.into(),
            ..LaunchOptions::default()
        };
        Ok(Scope {
            kernel: self.kernel.clone(),
            archs: self.arch.clone(),
            rules: self.rules.clone(),
            flags: self.flags()?,
            compile_commands: self.compile_commands.clone(),
            launch,
            listing: ListingResources {
                regs: self.regs,
                smem: self.smem,
            },
            ..Scope::default()
        })
    }

    fn flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::from_iter(self.include_dir.iter().map(|it| format!("-I{it}")));
        for axis in &self.define {
            match &axis.defines()[..] {
                [define] => flags.push(define_flag(define)),
                _ => bail!(
                    "-D {} has several values, which only `cuxray tune` tries",
                    axis.name
                ),
            }
        }
        for text in &self.flag {
            flags.extend(split_flags(text).map_err(Error::msg)?);
        }
        check_flags(&flags).map(|()| flags).map_err(Error::msg)
    }

    /// A query's own parameter `device` takes the flag. If it names GPUs, they are those of the launch too.
    pub fn share_device(&mut self, params: &[commands::Argument]) {
        let named = params
            .iter()
            .rfind(|it| it.name == "device" && Device::list(&it.value).is_ok());
        self.device.extend(named.map(|it| it.value.clone()));
    }
}
