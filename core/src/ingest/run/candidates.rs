//! The kernels among the inputs that each name in a profile may mean.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::arch::load::{Rule, rule};
use crate::arch::{Declared, Variant};
use crate::container::ImageKind;
use crate::fingerprint::Sameness;
use crate::ingest::sidecar::Sidecar;
use crate::ingest::{Image, OpenFunction, OpenImage, Reader, ScanProgress};
use crate::names::{Outline, demangle};
use crate::profile::{Config, Format};
use crate::ptx::Directive;

/// The driver raises a kernel that calls into it to this many, as measured on an H100 with driver 580.
const REGS_OF_DRIVER: u32 = 32;

/// A kernel, with all that tells it from its namesakes.
pub struct Kernel {
    pub id: i64,
    pub symbol: String,
    pub image: Arc<Image>,
    /// The compute capabilities for which the driver picks its image.
    pub picked_by: Vec<u32>,
    /// Once it is loaded.
    pub regs: Option<u32>,
    pub smem: Option<u32>,
    /// The same, or for PTX the arrays that its body declares.
    pub least_smem: Option<u32>,
    pub uses_smem_dynamic: Option<bool>,
    pub barriers: u32,
    pub declared: Declared,
    pub sidecar: Option<Sidecar>,
    pub code_hash: Option<u64>,
    pub callee_ids: Vec<i64>,
    /// The function and offset of each symbol in its code and its callees'.
    pub routines: HashMap<String, (i64, u32)>,
}

/// A kernel as one kind of profile names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reported<'a> {
    name: &'a str,
    symbol: Option<&'a str>,
    format: Format,
}

impl<'a> Reported<'a> {
    pub fn of(config: &'a Config, format: Format) -> Self {
        let (name, symbol) = (&*config.name, config.symbol.as_deref());
        Self {
            name,
            symbol,
            format,
        }
    }
}

/// How a kernel answers to a name. Only those that answer best are candidates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Symbol,
    Name,
    Outline,
}

pub type Candidates<'a> = HashMap<Reported<'a>, Vec<(Likeness, Arc<Kernel>)>>;

struct Wanted<'a> {
    reported: Reported<'a>,
    name: String,
    outline: Outline,
}

/// `gpus` are the compute capabilities that ran them, with `None` for one that is not known.
pub fn find<'a>(
    reader: &Arc<Reader>,
    names: HashSet<Reported<'a>>,
    gpus: &HashSet<Option<u32>>,
) -> Candidates<'a> {
    let mut by_base = HashMap::<_, Vec<_>>::default();
    let mut by_symbol = HashMap::<_, Vec<_>>::default();
    for reported in names {
        let symbol = reported.symbol.unwrap_or(reported.name);
        by_symbol.entry(symbol).or_default().push(reported);
        let name = demangle(symbol);
        let outline = Outline::of(&name);
        let namesakes = by_base.entry(outline.base().to_owned()).or_default();
        namesakes.push(Wanted {
            reported,
            name,
            outline,
        });
    }
    let answers = |function: &OpenFunction| {
        let exact = by_symbol.get(&*function.mangled()).into_iter().flatten();
        let mut answers = Vec::from_iter(exact.map(|&it| (it, Likeness::Symbol)));
        let template = function.name().template();
        let base = template
            .trim_end_matches("<…>")
            .rsplit(':')
            .next()
            .unwrap_or_default();
        if let Some(namesakes) = by_base.get(base) {
            let name = &function.name().demangled;
            let outline = Outline::of(name);
            answers.extend(
                namesakes
                    .iter()
                    .filter_map(|it| Some((it.reported, it.likeness(name, &outline)?))),
            );
        }
        answers
    };
    let images = loaded(reader, gpus);
    let progress = ScanProgress::new(reader, images.iter().map(|it| it.0.entry.size()).sum());
    let in_image = |(image, picked_by): (Arc<Image>, Vec<u32>)| {
        let (size, mut found) = (image.entry.size(), Vec::new());
        for function in
            OpenImage::new(reader.clone(), image.clone(), Default::default()).functions()
        {
            let answers = Some(&function)
                .filter(|it| it.is_kernel() && !it.is_twin())
                .map(answers);
            if let Some(answers) = answers.filter(|it| !it.is_empty()) {
                let kernel = Arc::new(Kernel::of(&function, image.clone(), picked_by.clone()));
                found.extend(
                    answers
                        .into_iter()
                        .map(|(name, how)| (name, (how, kernel.clone()))),
                );
            }
        }
        progress.advance(size);
        found
    };
    let found: Vec<_> = images
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(in_image)
        .collect();
    let mut candidates = Candidates::default();
    for (name, kernel) in found {
        candidates.entry(name).or_default().push(kernel);
    }
    candidates
}

impl Wanted<'_> {
    fn likeness(&self, name: &str, outline: &Outline) -> Option<Likeness> {
        let Reported { symbol, format, .. } = self.reported;
        // Both tools can be asked for bare names in their CSV.
        let may_be_short =
            matches!(format, Format::NsysCsv | Format::NcuCsv) && self.outline.is_bare();
        let is_alike = || match self.outline.is_bare() {
            true => may_be_short,
            false => self.outline.may_mean(outline, format == Format::NcuCsv),
        };
        match self.name == name {
            true => Some(Likeness::Name),
            false => (symbol.is_none() && is_alike()).then_some(Likeness::Outline),
        }
    }
}

/// Of each fatbin, the image that each GPU would load: machine code before PTX, and the newest
/// target first. Where none fits, the newest still shows what the fatbin holds.
fn loaded(reader: &Reader, gpus: &HashSet<Option<u32>>) -> Vec<(Arc<Image>, Vec<u32>)> {
    let is_shipped = |it: &&Arc<Image>| {
        it.assembled.is_none()
            && matches!(
                it.entry.kind,
                ImageKind::Cubin | ImageKind::Ptx | ImageKind::Sass
            )
    };
    let images = Vec::from_iter(reader.images.iter().filter(is_shipped));
    let mut loaded = Vec::new();
    for fatbin in images.chunk_by(|a, b| a.fatbin_id == b.fatbin_id) {
        let pick = |sm: u32| {
            let rank = |image: &Image| {
                let target = image.entry.target?;
                let fit = match rule(target, sm) {
                    Rule::Native | Rule::NotGuaranteed => 2,
                    other => u8::from(other == Rule::Jit),
                };
                Some((
                    fit,
                    target.sm,
                    target.variant == Variant::Specific,
                    target.variant == Variant::Family,
                    -image.id,
                ))
            };
            let best = fatbin.iter().max_by_key(|it| rank(it))?;
            Some((best.id, rank(best).is_none_or(|it| it.0 > 0).then_some(sm)))
        };
        let picks = Vec::from_iter(gpus.iter().filter_map(|sm| pick((*sm)?)));
        for &image in fatbin {
            let own = Vec::from_iter(picks.iter().filter(|it| it.0 == image.id));
            if !own.is_empty() || gpus.contains(&None) {
                loaded.push((image.clone(), own.iter().filter_map(|it| it.1).collect()));
            }
        }
    }
    loaded
}

fn declared_smem(directives: &[Directive]) -> u32 {
    let bytes = |it: &Directive| {
        it.value
            .split_once(".b8 ")?
            .1
            .split(['[', ']'])
            .nth(1)?
            .parse()
            .ok()
    };
    let shared = directives.iter().filter(|it| it.name == "shared");
    shared.filter_map(bytes).fold(0, u32::saturating_add)
}

impl Kernel {
    fn of(function: &OpenFunction, image: Arc<Image>, picked_by: Vec<u32>) -> Self {
        let callees = &function.callees().functions;
        let least_regs = u32::from(function.callees().include_driver) * REGS_OF_DRIVER;
        let mut routines = HashMap::default();
        if let Some(cubin) = function.image.cubin() {
            for &index in callees.iter().chain([&function.index]) {
                let own = &cubin.functions[index];
                for symbol in own
                    .callees
                    .iter()
                    .chain([&own.symbol])
                    .filter_map(|&it| cubin.elf.symbols.get(it))
                {
                    let place = (function.image.function_id(index), symbol.value as u32);
                    routines.insert(cubin.elf.symbol_name(symbol).into_owned(), place);
                }
            }
        }
        Self {
            id: function.id(),
            symbol: function.mangled().into_owned(),
            regs: function
                .regs()
                .filter(|_| !function.callees().needs_linking)
                .map(|it| it.max(least_regs)),
            smem: (function
                .smem()
                .filter(|_| !function.callees().needs_linking))
            .and_then(|it| it.try_into().ok()),
            least_smem: function
                .ptx_directives()
                .map(declared_smem)
                .or(function.smem().map(|it| it as u32)),
            uses_smem_dynamic: function.uses_smem_dynamic(),
            barriers: function.barriers().unwrap_or(0),
            declared: function.declared(),
            sidecar: image.file.sidecar,
            code_hash: function.code_hash(Sameness::Exact),
            callee_ids: callees
                .iter()
                .map(|&it| function.image.function_id(it))
                .collect(),
            routines,
            picked_by,
            image,
        }
    }

    pub fn is_ptx(&self) -> bool {
        self.image.entry.kind == ImageKind::Ptx
    }
}
