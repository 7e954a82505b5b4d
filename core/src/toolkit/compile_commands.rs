//! The flags that a build recorded for a source file, in a `compile_commands.json`.
//!
//! The file may come with a stranger's checkout. So only flags that shape the code are taken from it, and
//! none that names a program or an output.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::options::{check_foreign_word, check_word, split_flags};
use crate::arch::{Form, Target};

const NAME: &str = "compile_commands.json";
/// With a value that is a path.
const OF_PATHS: &str = "-I --include-path -isystem --system-include -include --pre-include";
const OF_MACROS: &str = "-D --define-macro -U --undefine-macro";
/// With a value that is a word.
const OF_WORDS: &str = "-std --std -maxrregcount --maxrregcount -ftz --ftz -prec-div --prec-div -prec-sqrt \
    --prec-sqrt -fmad --fmad -rdc --relocatable-device-code -dopt --dopt -Ofc --Ofast-compile";
const ALONE: &str = "-use_fast_math --use_fast_math -G --device-debug -restrict --restrict \
    -expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda \
    -expt-extended-lambda --expt-extended-lambda -extra-device-vectorization --extra-device-vectorization";
const OF_PTXAS: &str = "-O --opt-level -dlcm --def-load-cache -dscm --def-store-cache -maxrregcount \
    --maxrregcount --register-usage-level -regUsageLevel --allow-expensive-optimizations";
const OF_TARGETS: &str = "-arch --gpu-architecture -code --gpu-code -gencode --generate-code";
const OF_FILES: &str = "-optf --options-file";
/// Whose values are for other programs, and may look like ours.
const PASSED_OVER: &str = "-Xlinker --linker-options -Xcudafe -Xnvlink -Xfatbin";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Recorded {
    pub flags: Vec<String>,
    pub targets: Vec<Target>,
}

impl Recorded {
    /// From the file or folder that is given, else from the nearest in a folder above the source, or in its `build`.
    pub fn of(source: &Path, given: Option<&Path>) -> Result<Self, String> {
        let source = source.canonicalize().map_err(|error| error.to_string())?;
        if let Some(given) = given {
            let path = if given.is_dir() {
                given.join(NAME)
            } else {
                given.into()
            };
            let lacks = || format!("{} has no command for it", path.display());
            return Self::in_file(&path, &source)?.ok_or_else(lacks);
        }
        let folders = source
            .ancestors()
            .skip(1)
            .flat_map(|it| [it.into(), it.join("build")]);
        let files = folders
            .map(|it: PathBuf| it.join(NAME))
            .filter(|it| it.is_file());
        let found = files
            .filter_map(|it| Self::in_file(&it, &source).transpose())
            .next();
        found.transpose().map(Option::unwrap_or_default)
    }

    fn in_file(path: &Path, source: &Path) -> Result<Option<Self>, String> {
        let read = || {
            let entries: Vec<Entry> =
                serde_json::from_str(&text(path)?).map_err(|it| it.to_string())?;
            for entry in entries {
                let folder = path.with_file_name("").join(entry.directory);
                if folder
                    .join(entry.file)
                    .canonicalize()
                    .is_ok_and(|it| it == source)
                {
                    let command = || split_flags(&entry.command.unwrap_or_default());
                    let mut recorded = Self::default();
                    recorded.take(&entry.arguments.map_or_else(command, Ok)?, &folder, true)?;
                    return Ok(Some(recorded));
                }
            }
            Ok(None)
        };
        read().map_err(|why: String| format!("{}: {why}", path.display()))
    }

    fn take(&mut self, words: &[String], folder: &Path, reads_files: bool) -> Result<(), String> {
        let is_in = |list: &str, name: &str| list.split_whitespace().any(|it| it == name);
        let is_plain = |it: &str| {
            it.chars()
                .all(|it| it.is_ascii_alphanumeric() || "+-=_".contains(it))
        };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, attached) = match (word.split_at_checked(2), word.split_once('=')) {
                (Some((name @ ("-I" | "-D" | "-U"), rest)), _) if !rest.is_empty() => {
                    (name, Some(rest.trim_start_matches('=')))
                }
                (_, Some((name, value))) => (name, Some(value)),
                _ => word
                    .strip_prefix('@')
                    .map_or((word, None), |file| ("-optf", Some(file))),
            };
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            if is_in(ALONE, name) {
                self.flags.push(name.into());
            } else if is_in(OF_PATHS, name) {
                for path in value().split(',') {
                    // A header that is not in the folder is looked for among the others.
                    let whole = Some(folder.join(path))
                        .filter(|it| it.exists() || !name.ends_with("include"));
                    let path = whole.map_or(path.into(), |it| it.display().to_string());
                    check_foreign_word(&path)?;
                    self.flags.extend([name.into(), path]);
                }
            } else if is_in(OF_MACROS, name) {
                let value = value();
                // nvcc escapes the quotes of a macro, but not its backslashes.
                check_word(value).and(check_foreign_word(
                    &value.replace(r"\,", "").replace('"', ""),
                ))?;
                self.flags.extend([name.into(), value.into()]);
            } else if is_in(OF_WORDS, name) {
                self.flags.extend(
                    Some(value())
                        .filter(|it| is_plain(it))
                        .map(|it| format!("{name}={it}")),
                );
            } else if is_in("-Xptxas --ptxas-options", name) {
                let is_known =
                    |it: &&str| OF_PTXAS.split_whitespace().any(|name| it.starts_with(name));
                let own = value()
                    .split([',', ' '])
                    .filter(is_known)
                    .filter(|it| is_plain(it));
                self.flags.extend(own.map(|it| format!("-Xptxas={it}")));
            } else if is_in(OF_TARGETS, name) {
                let names = value().split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
                let names = names.filter(|it| it.starts_with("sm_") || it.starts_with("compute_"));
                // PTX alone is compiled for its own architecture. Beside machine code, it is only a step.
                let mut targets = Vec::from_iter(names.filter_map(|it| it.parse::<Target>().ok()));
                if targets.iter().any(|it| it.form == Form::Sass) {
                    targets.retain(|it| it.form == Form::Sass);
                }
                let form = Form::Sass;
                (self.targets).extend(targets.into_iter().map(|it| Target { form, ..it }));
            } else if is_in("-Xcompiler --compiler-options", name) {
                // The host's compiler preprocesses device code too.
                let own = value().split([',', ' ']).filter(|it| it.len() > 2);
                let own =
                    own.filter(|it| ["-D", "-U", "-I"].iter().any(|flag| it.starts_with(flag)));
                self.take(&Vec::from_iter(own.map(String::from)), folder, false)?;
            } else if is_in(OF_FILES, name) && reads_files {
                for file in value().split(',').map(|it| folder.join(it)) {
                    let words = text(&file).map_err(|why| format!("{}: {why}", file.display()));
                    self.take(&split_flags(&words?.replace("\r\n", "\n"))?, folder, false)?;
                }
            } else if is_in(PASSED_OVER, name) {
                value();
            }
        }
        Ok(())
    }
}

fn text(path: &Path) -> Result<String, String> {
    match path.is_file().then(|| fs::read(path)) {
        Some(bytes) => Ok(encoding_rs::UTF_8
            .decode(&bytes.map_err(|it| it.to_string())?)
            .0
            .into()),
        None => Err("there is no such file".into()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn taken(command: &str) -> Result<Recorded, String> {
        let mut recorded = Recorded::default();
        recorded.take(&split_flags(command)?, Path::new("/build"), false)?;
        Ok(recorded)
    }

    #[test]
    fn only_what_shapes_the_code_is_taken() {
        let recorded = taken(
            "nvcc -forward-unknown-to-host-compiler -ccbin ./cc -DA=1 -D 'B=\"b\"' -Iinclude -isystem=/usr/x \
             -Xcompiler -fPIC,-DHOST -std=c++20 --use_fast_math -Xptxas -v,-O2,-o=x -maxrregcount 64 \
             '--generate-code=arch=compute_80,code=[compute_80,sm_80]' -gencode arch=compute_90a,code=sm_90a \
             -MD -MF k.d -x cu -c k.cu -o k.o",
        );
        let Recorded { flags, targets } = recorded.unwrap();
        assert_eq!(
            flags.join(" "),
            "-D A=1 -D B=\"b\" -I /build/include -isystem /usr/x -D HOST -std=c++20 --use_fast_math -Xptxas=-O2 -maxrregcount=64"
        );
        assert_eq!(targets, ["sm_80", "sm_90a"].map(|it| it.parse().unwrap()));
        let ptx_alone = taken("nvcc --generate-code=arch=compute_86,code=[compute_86]").unwrap();
        assert_eq!(ptx_alone.targets[0], Target::sass(86));
    }

    #[test]
    fn nothing_that_is_taken_means_anything_to_a_shell() {
        let names = [
            "-D",
            "-I",
            "-include",
            "-std=",
            "-Xptxas=-O",
            "-Xptxas",
            "-U",
            "--fmad",
        ];
        let parts = [
            "a", "$(x)", "`x`", ";", "\"", "\\", " ", ",", "\n", "=", "é",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let value = String::from_iter((0..3).map(|_| random.choice(parts).unwrap()));
            let name = random.choice(names).unwrap();
            let words = match random.bool() {
                true => vec![name.to_owned() + &value],
                false => vec![name.to_owned(), value],
            };
            let mut recorded = Recorded::default();
            if recorded.take(&words, Path::new("/build"), false).is_ok() {
                let all = recorded.flags.concat().replace(r"\,", "");
                assert!(!all.contains(['$', '`', '\n', '\\']), "{words:?}");
                // Only paths and macros are put between quotes.
                assert!(
                    recorded.flags.len() % 2 == 0 || !all.contains([';', ' ']),
                    "{words:?}"
                );
            }
        }
    }
}
