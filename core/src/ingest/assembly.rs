//! Machine code for source and PTX files. Each gets cubins, which nvcc or ptxas makes when a query first needs them.

mod labels;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::{File, Image, Inputs, Reader};
use crate::arch::load::{Rule, rule};
use crate::arch::{Form, Target, Variant};
use crate::container::{Bytes, Entry, FileKind, ImageKind, Packed};
use crate::error::{Fault, FaultKind, Problem};
pub(super) use crate::toolkit::is_source;
use crate::toolkit::{self, Configuration, Job, Recorded, Tool};

/// The oldest target that CUDA 13 assembles for.
const OLDEST_SM: u32 = 75;
/// What source is compiled for if nothing says otherwise: the architecture whose times were measured.
const USUAL_SM: u32 = crate::analysis::timing::MEASURED_SM;

/// Which cubins to make of each source and PTX file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assembly {
    /// Those that the PTX can be compiled for are used; failing any, its own.
    pub targets: Vec<Target>,
    /// Those of the launch's GPUs, which source is compiled for if there are no `targets`.
    pub of_devices: Vec<Target>,
    /// For nvcc, after those of the `compile_commands`.
    pub flags: Vec<String>,
    pub compile_commands: Option<PathBuf>,
    /// A cubin is made under each, in place of a plain one. With none, no tool is run.
    pub configurations: Option<Arc<[Configuration]>>,
}

impl Assembly {
    fn targets_of_ptx(&self, ptx: Target) -> Vec<Target> {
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
        let mut targets = Vec::from_iter(self.targets.iter().filter(fits).map(with_features));
        if targets.is_empty() {
            targets.push(with_features(&Target::sass(ptx.sm.max(OLDEST_SM))));
        }
        targets
    }

    fn jobs_of_source(&self, path: &Path) -> Result<Vec<Job>, String> {
        let Recorded { flags, targets } = Recorded::of(path, self.compile_commands.as_deref())?;
        // A build for sm_90a may use what sm_90 lacks.
        let as_built = |asked: &Target| {
            let is_meant = |it: &&Target| it.sm == asked.sm && asked.variant == Variant::Plain;
            let real = Target {
                form: Form::Sass,
                ..*asked
            };
            targets
                .iter()
                .filter(is_meant)
                .max()
                .copied()
                .unwrap_or(real)
        };
        let chosen = [
            &self.targets[..],
            &self.of_devices,
            &targets,
            &[Target::sass(USUAL_SM)],
        ];
        let chosen = chosen
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or_default();
        let flags = [flags, self.flags.clone()].concat();
        Ok(self.jobs(chosen.iter().map(as_built).collect(), Some(flags)))
    }

    fn jobs(&self, mut targets: Vec<Target>, flags: Option<Vec<String>>) -> Vec<Job> {
        targets.sort_unstable();
        targets.dedup();
        let (plain, mut jobs) = ([Configuration::default()], Vec::new());
        for target in targets {
            let all = self.configurations.as_deref().unwrap_or(&plain).iter();
            jobs.extend(all.map(|it| Job {
                target,
                configuration: it.clone(),
                flags: flags.clone(),
            }));
        }
        jobs
    }
}

/// Where an assembled image comes from. Unlike other images it is kept, since the tools are slow.
pub struct Assembled {
    pub job: Job,
    programs: Arc<[PathBuf]>,
    input: Input,
    /// Or what the tool said.
    cubin: OnceLock<Result<Bytes, String>>,
}

#[derive(Clone)]
enum Input {
    Source(PathBuf),
    Ptx(Packed),
}

impl Assembled {
    /// `file` is the content of its file.
    pub(super) fn cubin(&self, file: &Bytes) -> Result<Bytes, Fault> {
        let make = || match &self.input {
            Input::Source(path) => toolkit::compile(&self.programs, path, &self.job),
            Input::Ptx(ptx) => (ptx.unpack(file).map_err(|fault| fault.message))
                .and_then(|ptx| toolkit::assemble(&self.programs, &ptx, &self.job)),
        };
        let made = self.cubin.get_or_init(|| make().map(Bytes::from)).clone();
        made.map_err(|said| {
            let message = match self.input {
                Input::Source(_) => format!("cannot compile with {}\n{said}", self.job),
                Input::Ptx(_) => format!("cannot assemble for {}: {said}", self.job.target),
            };
            Fault::new(FaultKind::NotAssembled, message)
        })
    }

    /// What the tool said, if it has been run and has failed.
    pub fn error(&self) -> Option<&str> {
        self.cubin.get()?.as_ref().err().map(String::as_str)
    }
}

impl Reader {
    /// Compiles the sources on all cores. Some variants of one may fail, but not all for a target.
    pub fn compile(&self) -> Result<(), Problem> {
        let is_of_source = |it: &&Arc<Image>| it.file.kind == FileKind::Source;
        let images = Vec::from_iter(
            self.images
                .iter()
                .rev()
                .take_while(|it| it.assembled.is_some())
                .filter(is_of_source),
        );
        let make = |image: &Image| image.assembled.as_ref()?.cubin(&Vec::new().into()).err();
        let is_due = |it: &&&Arc<Image>| {
            it.assembled
                .as_ref()
                .is_some_and(|it| it.cubin.get().is_none())
        };
        let due = Vec::from_iter(images.iter().rev().filter(is_due));
        self.work.compiles_planned.add(due.len() as u64);
        due.par_iter().with_max_len(1).for_each(|image| {
            if self.work.check_wanted().is_ok() {
                make(image);
                self.work.compiles_done.add(1);
            }
        });
        (self.work.check_wanted()).map_err(|fault| Problem::named("", fault))?;
        for variants in images.chunk_by(|a, b| (a.file.id, &a.arch) == (b.file.id, &b.arch)) {
            let faults: Option<Vec<_>> = variants.iter().map(|it| make(it)).collect();
            if let Some(fault) = faults.and_then(|mut all| all.pop()) {
                return Err(Problem::named(&variants[0].file.path, fault));
            }
        }
        Ok(())
    }
}

impl Inputs {
    /// Adds the assembled images, after all others so that no id depends on whether there is a ptxas.
    pub(super) fn add_assembled(&mut self, assembly: &Assembly) -> Result<(), Problem> {
        let is_off = assembly
            .configurations
            .as_ref()
            .is_some_and(|it| it.is_empty());
        let (lone, mut fatbin_id) = (
            self.lone_ptx(),
            self.images.last().map_or(0, |it| it.fatbin_id),
        );
        if !lone.is_empty() && !is_off {
            self.assemble(&lone, assembly);
        }
        let sources = Vec::from_iter(self.sources().cloned());
        for file in sources {
            let refuse =
                |why: String| Problem::named(&file.path, Fault::new(FaultKind::NotAssembled, why));
            let (programs, path) = (
                Tool::Nvcc.find(),
                &self.artifacts[file.artifact_id as usize - 1].path,
            );
            if is_off {
                return Err(refuse(
                    "it is source, and this command needs the file that you ship".into(),
                ));
            } else if programs.is_empty() {
                return Err(refuse(
                    "no nvcc was found to compile it; `cuxray setup nvcc` installs one".into(),
                ));
            }
            let (input, programs) = (Input::Source(path.clone()), Arc::from(programs));
            let jobs = assembly.jobs_of_source(path).map_err(refuse)?;
            fatbin_id += 1;
            jobs.into_iter()
                .for_each(|job| self.push(&file, fatbin_id, job, &programs, &input));
        }
        Ok(())
    }

    fn assemble(&mut self, lone: &[Arc<Image>], assembly: &Assembly) {
        let programs = Arc::<[_]>::from(Tool::Ptxas.find());
        if programs.is_empty() {
            // PTX that lies beside machine code in a folder is most likely a by-product of it.
            let is_all = lone.len() == self.images.len();
            let files = lone.iter().map(|image| image.file.clone());
            self.unassembled = files.filter(|file| file.is_named || is_all).collect();
            return;
        }
        for ptx in lone {
            let (input, own) = (
                Input::Ptx(ptx.entry.payload.clone()),
                ptx.entry.target.into_iter(),
            );
            for job in own.flat_map(|own| assembly.jobs(assembly.targets_of_ptx(own), None)) {
                self.push(&ptx.file, ptx.fatbin_id, job, &programs, &input);
            }
        }
    }

    fn push(
        &mut self,
        file: &Arc<File>,
        fatbin_id: i64,
        job: Job,
        programs: &Arc<[PathBuf]>,
        input: &Input,
    ) {
        self.images.push(Arc::new(Image {
            id: self.images.len() as i64 + 1,
            fatbin_id,
            file: file.clone(),
            entry: Entry {
                target: Some(job.target),
                ..Entry::bare(ImageKind::Cubin, Packed::plain(0..0))
            },
            arch: Some(job.target.to_string()),
            group: None,
            assembled: Some(Assembled {
                job,
                programs: programs.clone(),
                input: input.clone(),
                cubin: OnceLock::new(),
            }),
        }));
    }

    pub fn sources(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.iter().filter(|it| it.kind == FileKind::Source)
    }

    /// Whether another [`Assembly`] could give other images.
    pub fn depend_on_assembly(&self) -> bool {
        self.sources().next().is_some() || !self.lone_ptx().is_empty()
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
