//! One build output: which functions it holds, and which source files they came from.
//!
//! No code is decoded for this, and the file is not kept open, since Windows would then keep a linker from replacing it.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;

use crate::arch::Target;
use crate::container::FileKind;
use crate::error::{FaultKind, Problem};
use crate::ingest::{Assembly, Cache, Inputs, OpenFunction, OpenImage, Reader};
use crate::names::{Outline, file_name, unversioned_file_name};

const EXTENSIONS: [&str; 11] = [
    "a", "cubin", "dll", "exe", "fatbin", "lib", "nbc", "o", "obj", "pyd", "so",
];

pub struct Output {
    pub path: PathBuf,
    pub stamp: Stamp,
    pub is_in_cache: bool,
    pub images: i64,
    /// Those with line tables.
    pub functions: Vec<Function>,
    /// The last parts of their files' paths, in lower case.
    pub file_names: HashSet<String>,
    /// The bare names of the kernels without line tables, each with the names of the `.cu` files that are known to hold one.
    pub unlined: HashMap<String, HashSet<Option<String>>>,
    /// Whether it is one of the variants that Triton compiles of a kernel.
    pub is_variant: bool,
    pub problem: Option<String>,
    /// While it has a problem, the last build of it that had none.
    pub former: Option<Arc<Output>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub modified: SystemTime,
    size: u64,
}

pub struct Function {
    /// Its id, were the output the only input.
    pub id: i64,
    pub target: Target,
    pub match_key: String,
    pub template: String,
    pub bare_name: String,
    /// As the line table spells them. The first holds the function itself.
    pub files: Vec<Arc<str>>,
    pub first_line: u32,
    /// Its stack frame and registers, which say where trouble is likeliest.
    pub weight: (Option<u32>, Option<u32>),
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            modified: file.modified().ok()?,
            size: file.len(),
        })
    }
}

/// Whether a file's name or mode is that of a binary.
pub fn may_be_output(path: &Path) -> bool {
    let name = unversioned_file_name(&path.to_string_lossy()).to_ascii_lowercase();
    let is_named = (name.rsplit_once('.')).is_some_and(|it| EXTENSIONS.contains(&it.1));
    #[cfg(unix)]
    let is_named = is_named
        || (path.metadata()).is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o100 != 0);
    is_named
}

impl Output {
    pub fn read(path: PathBuf, stamp: Stamp, is_in_cache: bool, former: Option<Arc<Self>>) -> Self {
        let mut output = Self {
            path,
            stamp,
            is_in_cache,
            images: 0,
            functions: Vec::new(),
            file_names: HashSet::new(),
            unlined: HashMap::new(),
            is_variant: false,
            problem: None,
            former: None,
        };
        output.problem = match catch_unwind(AssertUnwindSafe(|| output.fill())) {
            Ok(Err(problem)) if problem.fault.kind != FaultKind::NoCuda => {
                Some(problem.fault.message)
            }
            Ok(_) => None,
            Err(_) => Some("its reader failed".into()),
        };
        if output.problem.is_some() {
            output.former = former.map(|it| it.former.clone().unwrap_or(it));
        }
        output
    }

    pub fn is_current(&self) -> bool {
        Stamp::of(&self.path) == Some(self.stamp)
    }

    fn fill(&mut self) -> Result<(), Problem> {
        if holds_other_files(&self.path) {
            return Ok(());
        }
        let no_tools = Assembly {
            configurations: Some([].into()),
            ..Assembly::default()
        };
        let paths = std::slice::from_ref(&self.path);
        let inputs = Inputs::open(paths, &no_tools, Cache::new(None), &Default::default())?;
        let reader = Reader::new(inputs, Arc::default());
        self.images = reader.images.len() as i64;
        self.is_variant = reader.files.iter().any(|it| it.sidecar.is_some());
        let images = OpenImage::all(&reader, Default::default()).into_par_iter();
        let unit =
            |image: &OpenImage| unit_name(&image.cubin().and_then(|_| image.translation_unit())?);
        let read = |image: Arc<OpenImage>| (unit(&image), functions_of(image));
        for (unit, (functions, unlined)) in images.map(read).collect::<Vec<_>>() {
            let files = functions.iter().flat_map(|it| &it.files);
            (self.file_names).extend(files.map(|it| file_name(it).to_lowercase()));
            self.functions.extend(functions);
            for name in unlined {
                self.unlined.entry(name).or_default().insert(unit.clone());
            }
        }
        reader.problems().into_iter().next().map_or(Ok(()), Err)
    }
}

/// Packages are slow to unpack and are no build's direct output. A thin archive's members are found by themselves.
fn holds_other_files(path: &Path) -> bool {
    let mut head = Vec::new();
    let most = FileKind::HEAD_BYTES as u64;
    let _ = File::open(path).and_then(|it| it.take(most).read_to_end(&mut head));
    match FileKind::of(&head) {
        FileKind::Archive => crate::container::is_thin(&head),
        kind => kind.has_members(),
    }
}

/// The name of a `.cu` file or of its object, as nvcc writes it into symbols.
pub fn unit_name(path: &str) -> Option<String> {
    let name = file_name(path)
        .trim_end_matches(".o")
        .trim_end_matches(".obj");
    Some((name.strip_suffix(".cu")?).replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// Those with lines, and the bare names of the kernels without.
fn functions_of(image: Arc<OpenImage>) -> (Vec<Function>, Vec<String>) {
    let (mut functions, mut unlined, mut paths) = (Vec::new(), Vec::new(), HashSet::new());
    let Some(target) = image.entry.target.filter(|_| image.cubin().is_some()) else {
        return (functions, unlined);
    };
    for function in image.functions().iter().filter(|it| it.is_final_sass()) {
        let name = function.name();
        let bare_name = Outline::of(&name.demangled).base().to_owned();
        match sources_of(function, &mut paths) {
            Some((files, first_line)) => functions.push(Function {
                id: function.id(),
                target,
                match_key: name.match_key().to_owned(),
                template: crate::names::match_key(name.template()),
                bare_name,
                files,
                first_line,
                weight: (function.info().and_then(|it| it.frame), function.regs()),
            }),
            None if function.is_kernel() => unlined.push(bare_name),
            None => {}
        }
    }
    (functions, unlined)
}

/// Its files, and the line on which it starts. `paths` holds each path once.
fn sources_of(
    function: &OpenFunction,
    paths: &mut HashSet<Arc<str>>,
) -> Option<(Vec<Arc<str>>, u32)> {
    let lines = function.lines();
    let next = |&pc: &u32| Some(lines.same_until(pc)).filter(|&it| it > pc && it < u32::MAX);
    let sources = std::iter::successors(Some(0), next).filter_map(|pc| lines.at(pc));
    let (mut files, mut first_line) = (Vec::<Arc<str>>::new(), None);
    for place in sources.flat_map(|it| [it.outer, it.own]) {
        first_line.get_or_insert(place.line);
        if !files.iter().any(|it| **it == *place.file) {
            let path = (paths.get(place.file).cloned()).unwrap_or_else(|| place.file.into());
            paths.insert(path.clone());
            files.push(path);
        }
    }
    Some((files, first_line?))
}
