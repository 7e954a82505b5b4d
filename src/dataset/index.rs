//! The whole artifacts of some exports.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::AsArray;
use rayon::prelude::*;

use super::read::{batches, damaged, footer, footer_value};
use super::{ARTIFACTS, ArtifactKey, Counts, IdShift, LABELS, Manifest, Narrowing, PROBLEMS};
use crate::error::{Error, Fault, FaultKind, Problem};
use crate::ingest::{Inputs, is_export, real_path};
use crate::schema;

#[derive(Debug, Default)]
pub struct Dataset {
    /// Export by export; within one, by path and then by labels.
    pub(super) artifacts: Vec<Artifact>,
    /// Those met when the artifacts were exported, and one for each export that did not finish.
    pub problems: Vec<Problem>,
    pub has_launches: bool,
}

#[derive(Debug)]
pub(super) struct Artifact {
    pub export: Arc<Path>,
    pub key: ArtifactKey,
    pub path: String,
    pub shift: IdShift,
    pub narrowing: Option<Narrowing>,
}

impl Dataset {
    /// Ids go on from `taken`, those of the binaries that are open beside the exports.
    pub fn open(exports: &[PathBuf], mut taken: Counts) -> Result<Self, Error> {
        let (mut dataset, mut found, mut seen) = (Self::default(), Vec::new(), BTreeSet::new());
        for export in exports {
            let mut whole = dataset.list(export)?;
            whole.retain(|key| seen.insert(*key));
            let export: Arc<Path> = export.as_path().into();
            let read = |key: ArtifactKey| {
                Ok((
                    manifest(&key.file(&export, ARTIFACTS))?,
                    key,
                    export.clone(),
                ))
            };
            let mut artifacts = whole
                .into_par_iter()
                .map(read)
                .collect::<Result<Vec<_>, Error>>()?;
            // A binary that lies in the export's own folder is read as it is now, and not as it was.
            // With labels, though, its export records one build among many.
            let folder = real_path(&export);
            let is_here = |path: PathBuf| {
                path.starts_with(&folder) && (path.is_file() || Inputs::are_in(&path))
            };
            artifacts.retain(|(Manifest { path, labels, .. }, ..)| {
                !labels.is_empty() || !Path::new(path).canonicalize().is_ok_and(is_here)
            });
            artifacts.sort_by(|(a, ..), (b, ..)| (&a.path, &a.labels).cmp(&(&b.path, &b.labels)));
            found.append(&mut artifacts);
        }
        let mut twins = HashMap::<_, Vec<_>>::new();
        for (manifest, key, _) in &found {
            twins
                .entry(key.origin())
                .or_default()
                .push(manifest.narrowing.clone());
        }
        for (manifest, key, export) in found {
            // Beside an export of the same artifact that has all its rows, it would count them twice.
            let own = manifest.narrowing.as_ref();
            let is_wider =
                |it: &Option<Narrowing>| it.as_ref() != own && Narrowing::covers(it.as_ref(), own);
            if twins[&key.origin()].iter().any(is_wider) {
                continue;
            }
            let shift = IdShift::to_read(key, taken);
            if manifest.problems > 0 {
                dataset.read_problems(&key.file(&export, PROBLEMS), shift)?;
            }
            dataset.has_launches |= manifest.counts.launches > 0;
            taken = taken + manifest.counts;
            dataset.artifacts.push(Artifact {
                export,
                key,
                path: manifest.path,
                shift,
                narrowing: manifest.narrowing,
            });
        }
        Ok(dataset)
    }

    pub fn is_empty(&self) -> bool {
        self.artifacts.is_empty()
    }

    /// Whether every artifact has this table.
    pub fn has(&self, table: &str) -> bool {
        (self.artifacts.iter()).all(|artifact| artifact.key.file(&artifact.export, table).is_file())
    }

    /// Each export in which an artifact may lack some of these targets, with the `--arch` that it was given.
    pub fn lacking(&self, wanted: Option<&Narrowing>) -> BTreeSet<(String, String)> {
        let lacking = |artifact: &Artifact| {
            let held = artifact
                .narrowing
                .as_ref()
                .filter(|it| !Narrowing::covers(Some(it), wanted))?;
            Some((artifact.export.display().to_string(), held.flag.clone()))
        };
        self.artifacts.iter().filter_map(lacking).collect()
    }

    /// The whole artifacts of one export. The others become problems.
    fn list(&mut self, export: &Path) -> Result<BTreeSet<ArtifactKey>, Error> {
        // In this order, an export that finishes meanwhile is not taken for one that was cut off.
        let (begun, whole) = (keys(&export.join(LABELS))?, keys(&export.join(ARTIFACTS))?);
        if whole.is_empty() {
            let message =
                "the export holds no finished artifact; run `cuxray export` again".to_owned();
            return Err(Error::Input {
                path: export.display().to_string(),
                message,
            });
        }
        self.problems
            .extend(begun.difference(&whole).map(|key| Problem {
                path: key.file(export, LABELS).display().to_string(),
                fault: Fault::truncated(
                    "the export of this artifact did not finish, so it is left out; run it again",
                ),
                in_named_input: false,
            }));
        Ok(whole)
    }

    fn read_problems(&mut self, file: &Path, shift: IdShift) -> Result<(), Error> {
        let columns = schema::table(PROBLEMS).expect("the schema has it").arrow();
        for batch in batches(file, PROBLEMS, columns, shift)? {
            let batch = batch?;
            let [path, kind, message] =
                ["path", "kind", "message"].map(|name| batch[name].as_string_view());
            self.problems
                .extend((0..batch.num_rows()).map(|row| Problem {
                    path: path.value(row).to_owned(),
                    fault: Fault::new(FaultKind::named(kind.value(row)), message.value(row)),
                    in_named_input: false,
                }));
        }
        Ok(())
    }
}

/// The path as it was given, except that an export of one artifact goes by that artifact's path.
pub fn name_of_input(input: &Path) -> String {
    let only = || {
        let keys = Vec::from_iter(keys(&input.join(ARTIFACTS)).ok()?);
        let [key] = keys[..] else { return None };
        Some(manifest(&key.file(input, ARTIFACTS)).ok()?.path)
    };
    (is_export(input).then(only).flatten()).unwrap_or_else(|| input.display().to_string())
}

/// The exports of the same artifact with another `--arch`, or with none.
pub fn twins(
    export: &Path,
    key: ArtifactKey,
) -> Result<Vec<(ArtifactKey, Option<Narrowing>)>, Error> {
    let all = keys(&export.join(ARTIFACTS))
        .unwrap_or_default()
        .into_iter();
    (all.filter(|it| *it != key && it.origin() == key.origin()))
        .map(|it| Ok((it, manifest(&it.file(export, ARTIFACTS))?.narrowing)))
        .collect()
}

fn keys(table: &Path) -> Result<BTreeSet<ArtifactKey>, Error> {
    let names = std::fs::read_dir(table)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let names: Vec<_> = names.map_err(|error| Error::Input {
        path: table.display().to_string(),
        message: Fault::from(error).message,
    })?;
    Ok(names
        .iter()
        .filter_map(|name| ArtifactKey::of_file(name.to_str()?))
        .collect())
}

fn manifest(file: &Path) -> Result<Manifest, Error> {
    let (_, metadata) = footer(file)?;
    let text = footer_value(&metadata, Manifest::KEY).unwrap_or_default();
    serde_json::from_str(text).map_err(|error| damaged(file, format_args!("its manifest: {error}")))
}
