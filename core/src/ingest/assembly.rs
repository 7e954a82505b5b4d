//! Machine code for PTX files. Each gets a cubin that ptxas makes when a query first needs it.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{File, Image, Inputs};
use crate::arch::load::{Rule, rule};
use crate::arch::{Form, Target, Variant};
use crate::container::{Bytes, Entry, FileKind, ImageKind, Packed};
use crate::error::{Fault, FaultKind, Problem};
use crate::ptx::ptxas::{Job, Ptxas};

/// The oldest target that CUDA 13 assembles for.
const OLDEST_SM: u32 = 75;

/// Which cubins to make of each PTX file.
#[derive(Clone, Debug, PartialEq)]
pub struct Assembly {
    /// Those that the PTX can be compiled for are used; failing any, its own.
    pub targets: Vec<Target>,
    /// A cubin is made under each register cap. With none, ptxas is never run.
    pub caps: Vec<Option<u32>>,
}

impl Default for Assembly {
    fn default() -> Self {
        let (targets, caps) = (Vec::new(), vec![None]);
        Self { targets, caps }
    }
}

impl Assembly {
    fn jobs(&self, ptx: Target) -> Vec<Job> {
        let fits =
            |target: &&Target| target.form == Form::Sass && rule(ptx, target.sm) == Rule::Jit;
        // PTX that uses one architecture's or family's features needs a target that has them.
        let with_features = |target: &Target| match target.variant {
            Variant::Plain => Target {
                variant: ptx.variant,
                ..*target
            },
            _ => *target,
        };
        let mut targets: Vec<_> = self
            .targets
            .iter()
            .filter(fits)
            .map(with_features)
            .collect();
        if targets.is_empty() {
            targets.push(with_features(&Target::sass(ptx.sm.max(OLDEST_SM))));
        }
        targets.sort_unstable();
        targets.dedup();
        let under_caps = |target| {
            self.caps
                .iter()
                .map(move |&max_regs| Job { target, max_regs })
        };
        targets.into_iter().flat_map(under_caps).collect()
    }
}

/// Where an assembled image comes from. Unlike other images it is kept, since ptxas is slow.
pub struct Assembled {
    pub job: Job,
    ptxas: Ptxas,
    ptx: Packed,
    cubin: OnceLock<Result<Bytes, Fault>>,
}

impl Assembled {
    /// `file` is the PTX file's content.
    pub(super) fn cubin(&self, file: &Bytes) -> Result<Bytes, Fault> {
        let assemble = || {
            let cubin = self.ptxas.assemble(&self.ptx.unpack(file)?, self.job);
            cubin.map(Bytes::from).map_err(|why| {
                Fault::new(
                    FaultKind::NotAssembled,
                    format!("cannot assemble for {}: {why}", self.job.target),
                )
            })
        };
        self.cubin.get_or_init(assemble).clone()
    }
}

impl Inputs {
    /// Adds the assembled images, after all others so that no id depends on whether there is a ptxas.
    pub(super) fn add_assembled(&mut self, assembly: &Assembly) -> Result<(), Problem> {
        if let Some(file) = self.files.iter().find(|it| it.kind == FileKind::Source) {
            let fault = Fault::new(
                FaultKind::NoCuda,
                "it is source; give what nvcc makes of it",
            );
            return Err(Problem::named(&file.path, fault));
        }
        self.assemble_ptx(assembly);
        Ok(())
    }

    fn assemble_ptx(&mut self, assembly: &Assembly) {
        let lone = self.lone_ptx();
        if lone.is_empty() || assembly.caps.is_empty() {
            return;
        }
        let Some(ptxas) = Ptxas::find() else {
            // PTX that lies beside machine code in a folder is most likely a by-product of it.
            let is_all = lone.len() == self.images.len();
            let files = lone.iter().map(|image| image.file.clone());
            self.unassembled = files.filter(|file| file.is_named || is_all).collect();
            return;
        };
        for ptx in lone {
            for job in ptx
                .entry
                .target
                .into_iter()
                .flat_map(|own| assembly.jobs(own))
            {
                let assembled = Assembled {
                    job,
                    ptxas: ptxas.clone(),
                    ptx: ptx.entry.payload.clone(),
                    cubin: OnceLock::new(),
                };
                self.images.push(Arc::new(Image {
                    id: self.images.len() as i64 + 1,
                    fatbin_id: ptx.fatbin_id,
                    file: ptx.file.clone(),
                    entry: Entry {
                        target: Some(job.target),
                        ..Entry::bare(ImageKind::Cubin, Packed::plain(0..0))
                    },
                    arch: Some(job.target.to_string()),
                    group: None,
                    assembled: Some(assembled),
                }));
            }
        }
    }

    /// Whether another [`Assembly`] could give other images.
    pub fn depend_on_assembly(&self) -> bool {
        !self.lone_ptx().is_empty()
    }

    /// The PTX files that have no cubin of the same name beside them among the inputs.
    fn lone_ptx(&self) -> Vec<Arc<Image>> {
        let cubins: HashSet<_> = (self
            .files
            .iter()
            .filter(|file| file.kind == FileKind::Cubin))
        .map(|file| stem(&file.path))
        .collect();
        let is_lone =
            |file: &File| file.kind == FileKind::Ptx && !cubins.contains(stem(&file.path));
        (self
            .images
            .iter()
            .filter(|image| is_lone(&image.file))
            .cloned())
        .collect()
    }
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("cu"))
}

/// The path without its extension, nor the target that `nvcc --keep` puts before that.
fn stem(path: &str) -> &str {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    match stem.rsplit_once('.') {
        Some((shorter, target)) if target.contains('_') && target.parse::<Target>().is_ok() => {
            shorter
        }
        _ => stem,
    }
}
