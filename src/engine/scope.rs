//! What `--kernel`, `--arch` and the launch flags do to every table. Each is also a setting, as in
//! `set cuxray.arch = 'sm_90'`, so that SQL can say all that a command line can.

use std::env::{join_paths, split_paths};
use std::fmt;
use std::num::ParseIntError;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use datafusion::logical_expr::{Expr, Operator, binary_expr, col, lit};

use super::spelling::suggestion;
use crate::arch::{Device, Form, Target, Variant};
use crate::error::Error;
use crate::estimate::Argument;
use crate::ingest::{Assembly, IDS_PER_IMAGE, LaunchOptions, ListingResources};
use crate::names::NamePattern;
use crate::schema::TableDef;
use crate::toolkit::{Configuration, check_flags, join_flags, split_flags};

pub const SETTINGS: [&str; 15] = [
    "functions",
    "kernel",
    "arch",
    "threads",
    "grid",
    "smem_dynamic",
    "carveout",
    "arg",
    "device",
    "regs",
    "smem",
    "rules",
    "flags",
    "compile_commands",
    "variants",
];

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The only functions, by id. Unlike a filter, it reaches the scans under any view.
    pub functions: Option<Vec<i64>>,
    /// Searched for in the demangled and the mangled name. A kernel brings its callees along.
    pub kernel: Option<NamePattern>,
    /// Empty for all.
    pub archs: Vec<ArchPattern>,
    pub launch: LaunchOptions,
    pub listing: ListingResources,
    /// For nvcc.
    pub flags: Vec<String>,
    pub compile_commands: Option<PathBuf>,
    /// What to make of each source and PTX file, and how to launch single images. With none, nothing is made.
    pub variants: Option<Arc<[Configuration]>>,
    /// Files and folders of further rules for `findings`.
    pub rules: Vec<PathBuf>,
}

/// A target. A plain one also stands for its `a` and `f` variants.
#[derive(Clone, Copy, Debug)]
pub struct ArchPattern(pub Target);

impl ArchPattern {
    pub fn targets(self) -> impl Iterator<Item = Target> {
        [Variant::Plain, Variant::Specific, Variant::Family]
            .into_iter()
            .filter(move |&variant| [Variant::Plain, variant].contains(&self.0.variant))
            .map(move |variant| Target { variant, ..self.0 })
    }
}

impl FromStr for ArchPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let target = text.parse().ok();
        let is_plausible = |target: &Target| target.form != Form::Sass || target.sm >= 10;
        (target.filter(is_plausible).map(Self))
            .ok_or_else(|| format!("`{text}` is not a target such as sm_90, sm_100f or compute_80"))
    }
}

impl Scope {
    /// Applies `set cuxray.NAME = VALUE`; no text clears the setting.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        fn parse<T: FromStr<Err: fmt::Display>>(value: Option<&str>) -> Result<Option<T>, String> {
            (value.map(str::parse).transpose()).map_err(|error: T::Err| error.to_string())
        }
        let value = Some(value).filter(|value| !value.is_empty());
        let outcome = match name {
            "functions" => (value.map(|list| list.split_whitespace().map(str::parse).collect()))
                .transpose()
                .map(|ids| self.functions = ids)
                .map_err(|_: ParseIntError| "expected ids with spaces between".to_owned()),
            "kernel" => parse(value).map(|kernel| self.kernel = kernel),
            "arch" => {
                let archs = value
                    .iter()
                    .flat_map(|list| list.split(','))
                    .map(str::parse);
                archs.collect::<Result<_, _>>().map(|it| self.archs = it)
            }
            "threads" => parse(value).map(|block| self.launch.block = block),
            "grid" => parse(value).map(|grid| self.launch.grid = grid),
            "smem_dynamic" => parse(value).map(|bytes| self.launch.smem_dynamic = bytes),
            "carveout" => parse(value).map(|kb| self.launch.carveout_kb = kb),
            "arg" => Argument::list(value.unwrap_or_default())
                .map(|it| self.launch.arguments = it.into()),
            "device" => (value.map(Device::list).transpose())
                .map(|it| self.launch.devices = it.unwrap_or_default().into())
                .map_err(|why| why.to_string()),
            "regs" => parse(value).map(|regs| self.listing.regs = regs),
            "smem" => parse(value).map(|bytes| self.listing.smem = bytes),
            "rules" => {
                self.rules = value.into_iter().flat_map(split_paths).collect();
                Ok(())
            }
            "flags" => split_flags(value.unwrap_or_default())
                .and_then(|flags| check_flags(&flags).map(|()| self.flags = flags)),
            "compile_commands" => parse(value).map(|path| self.compile_commands = path),
            "variants" => (value.map(serde_json::from_str::<Vec<_>>).transpose())
                .map(|all| self.variants = all.map(Arc::from))
                .map_err(|why| why.to_string()),
            _ => Err(format!("no such setting{}", suggestion(name, SETTINGS))),
        };
        outcome.map_err(|why| Error::Query(format!("cuxray.{name}: {why}")))
    }

    /// The settings that are in effect, as `set` would be given them.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let archs: Vec<_> = self.archs.iter().map(|arch| arch.0.to_string()).collect();
        let listed = |ids: &Vec<i64>| Vec::from_iter(ids.iter().map(i64::to_string)).join(" ");
        let values = [
            self.functions.as_ref().map(listed),
            self.kernel.as_ref().map(NamePattern::to_string),
            (!archs.is_empty()).then(|| archs.join(",")),
            self.launch.block.map(|block| block.to_string()),
            self.launch.grid.map(|grid| grid.to_string()),
            self.launch.smem_dynamic.map(|bytes| bytes.to_string()),
            self.launch.carveout_kb.map(|kb| kb.to_string()),
            with_commas(&self.launch.arguments),
            with_commas(&self.launch.devices),
            self.listing.regs.map(|regs| regs.to_string()),
            self.listing.smem.map(|bytes| bytes.to_string()),
            (join_paths(&self.rules).ok().filter(|list| !list.is_empty()))
                .map(|list| list.display().to_string()),
            (!self.flags.is_empty()).then(|| join_flags(&self.flags)),
            (self.compile_commands.as_ref()).map(|path| path.display().to_string()),
            (self.variants.as_deref().filter(|all| !all.is_empty()))
                .and_then(|all| serde_json::to_string(all).ok()),
        ];
        (SETTINGS.into_iter().zip(values)).filter_map(|(name, value)| Some((name, value?)))
    }

    /// The settings that another scope has otherwise. One that only the other has comes with no text.
    pub fn changes_since(&self, other: &Self) -> Vec<(&'static str, String)> {
        let value = |scope: &Self, name| scope.settings().find(|it| it.0 == name).map(|it| it.1);
        let changed = (SETTINGS.into_iter()).filter(|&it| value(self, it) != value(other, it));
        Vec::from_iter(changed.map(|name| (name, value(self, name).unwrap_or_default())))
    }

    pub(super) fn assembly(&self) -> Assembly {
        let are_built = |all: &Arc<[Configuration]>| all.iter().all(|it| it.image_id.is_none());
        let devices = self.launch.devices.iter();
        Assembly {
            targets: self.archs.iter().map(|arch| arch.0).collect(),
            of_devices: devices.map(|it| Target::sass(it.limits.sm)).collect(),
            flags: self.flags.clone(),
            compile_commands: self.compile_commands.clone(),
            configurations: self.variants.clone().filter(are_built),
        }
    }

    /// Whether a row's own name is one that `--kernel` asks for.
    pub(super) fn name_condition(&self, table: &TableDef) -> Option<Expr> {
        let pattern = (self.kernel.as_ref()).filter(|_| table.has_column("mangled"))?;
        let matches = |name| binary_expr(col(name), Operator::RegexMatch, lit(pattern.as_str()));
        let name = if table.has_column("name") {
            "name"
        } else {
            "reported_name"
        };
        Some(matches("mangled").or(matches(name)))
    }

    /// What else this scope asks of a table's rows, if anything.
    pub(super) fn condition(&self, table: &TableDef) -> Option<Expr> {
        let has_arch = table.has_column("image_id") && table.has_column("arch");
        let targets = self.archs.iter().flat_map(|arch| arch.targets());
        let targets = Vec::from_iter(targets.map(|target| lit(target.to_string())));
        let arch = (has_arch && !targets.is_empty()).then(|| col("arch").in_list(targets, false));
        let ids = (self.functions.as_ref()).filter(|_| table.has_column("function_id"));
        let functions = ids.map(|ids| {
            let among = |column, id: fn(i64) -> i64| match table.has_column(column) {
                true => col(column).in_list(ids.iter().map(|&of| lit(id(of))).collect(), false),
                false => lit(true),
            };
            // The first spares the other images from being unpacked.
            among("image_id", |id| id / IDS_PER_IMAGE).and(among("function_id", |id| id))
        });
        (functions.into_iter().chain(arch)).reduce(Expr::and)
    }
}

fn with_commas(items: &[impl ToString]) -> Option<String> {
    let texts = Vec::from_iter(items.iter().map(ToString::to_string));
    (!items.is_empty()).then(|| texts.join(","))
}
