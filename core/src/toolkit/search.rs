//! Finds the tools among toolkits and Python packages.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

/// Where, below a folder of Python packages, the wheels for CUDA 13, CUDA 12 and Triton keep them.
const IN_WHEELS: [&str; 3] = [
    "nvidia/cu13/bin",
    "nvidia/cuda_nvcc/bin",
    "triton/backends/nvidia/bin",
];
const USUAL_TOOLKIT: &str = "/usr/local/cuda";

crate::named! {
    Tool {
        Nvcc = "nvcc",
        Ptxas = "ptxas",
    }
}

impl Tool {
    /// It names the one program to use. Empty, it turns the search off.
    pub fn variable(self) -> String {
        format!("CUXRAY_{}", self.name().to_uppercase())
    }

    /// Every such program, in the order in which they are tried.
    pub fn find(self) -> Vec<PathBuf> {
        match env::var_os(self.variable()) {
            Some(path) if path.is_empty() => Vec::new(),
            Some(path) => vec![path.into()],
            None => self.search(),
        }
    }

    /// The folder of Python packages that `cuxray setup` fills for it.
    pub fn own_packages(self) -> Option<PathBuf> {
        let data = (variable("XDG_DATA_HOME").or_else(|| variable("LOCALAPPDATA")))
            .or_else(|| Some(env::home_dir()?.join(".local/share")))?;
        Some(data.join("cuxray").join(self.name()))
    }

    /// Those that wheels have put in this folder of Python packages.
    pub fn in_packages(self, packages: &Path) -> Vec<PathBuf> {
        // The wheel with ptxas has an nvcc too, which is of no use without those of its front end and headers.
        let is_whole = |bin: &PathBuf| {
            let parts = ["../nvvm/bin", "../include/crt", "../include/cuda_runtime.h"];
            self == Self::Ptxas || parts.iter().all(|part| bin.join(part).exists())
        };
        let bins = IN_WHEELS.iter().map(|bin| packages.join(bin));
        Vec::from_iter(bins.filter(is_whole).flat_map(|bin| self.in_folder(&bin)))
    }

    fn in_folder(self, folder: &Path) -> Vec<PathBuf> {
        let names = match self {
            Self::Nvcc => &["nvcc"][..],
            // Triton's own is too old for Blackwell, so it brings a second.
            Self::Ptxas => &["ptxas", "ptxas-blackwell"],
        };
        let programs = names
            .iter()
            .map(|it| folder.join(format!("{it}{EXE_SUFFIX}")));
        programs.filter(|it| it.is_file()).collect()
    }

    fn search(self) -> Vec<PathBuf> {
        // An empty or relative entry would run a program that lies among the inputs.
        let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect();
        let mut toolkits =
            Vec::from_iter(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable));
        if toolkits.is_empty() {
            toolkits.push(USUAL_TOOLKIT.into());
        }
        let python_prefixes = (["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(variable))
        .chain(
            on_path
                .iter()
                .filter_map(|bin| Some(bin.parent()?.to_owned())),
        )
        .chain(env::home_dir().map(|home| home.join(".local")));
        let packages = (Self::ALL.into_iter().filter_map(Self::own_packages))
            .chain(python_prefixes.flat_map(|prefix| package_folders(&prefix)));
        let bins = (on_path.iter().cloned()).chain(toolkits.iter().map(|root| root.join("bin")));
        let mut found = Vec::new();
        for program in (bins.flat_map(|bin| self.in_folder(&bin)))
            .chain(packages.flat_map(|folder| self.in_packages(&folder)))
        {
            if !found.contains(&program) {
                found.push(program);
            }
        }
        found
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}

/// Where a Python installed at `prefix` keeps its packages.
fn package_folders(prefix: &Path) -> Vec<PathBuf> {
    let mut libraries: Vec<_> = (fs::read_dir(prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten())
    .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python3"))
    .map(|entry| entry.path())
    .collect();
    libraries.sort();
    libraries.push(prefix.join("Lib"));
    let both =
        |library: &PathBuf| ["site-packages", "dist-packages"].map(|name| library.join(name));
    libraries.iter().flat_map(both).collect()
}
