//! Makes one file system of the layers of a container image, which were read as plain archives.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::allowance::check_count;
use super::file::{Layer, Whole};
use super::folder::real_path;
use super::found::Found;
use super::source::{Origin, WorkingSet};
use crate::container::FileKind;
use crate::container::manifest::{self, Image};
use crate::container::tree::{Fate, Node, Tree, confined};
use crate::error::{Fault, FaultKind};
use crate::names::file_name;

/// Gives the member that a name in a manifest stands for.
type Locate<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// The folders that hold an image, whole or not, among files at these paths.
fn image_folders(files: &[(&Path, &Found)]) -> BTreeSet<PathBuf> {
    let around = |path: &Path| {
        let depth = manifest::depth_in_image(path.to_str()?)?;
        Some(path.ancestors().nth(depth)?.to_owned())
    };
    let tars = files.iter().filter(|(_, it)| it.kind == FileKind::Tar);
    let with_layers: HashSet<_> = tars.filter_map(|(path, _)| around(path)).collect();
    let in_use = WorkingSet::default();
    let shown_by = |&(path, file): &(&Path, &Found)| {
        let (name, read) = (file_name(&file.path), || {
            file.source.read_once(&in_use).ok()
        });
        if manifest::may_be_marker(name) {
            let is_marker = manifest::is_marker(name, &read()?);
            return path.parent().filter(|_| is_marker).map(Path::to_owned);
        }
        let folder = around(path).filter(|it| with_layers.contains(it))?;
        (file.kind == FileKind::Other && manifest::is_config(&read()?)).then_some(folder)
    };
    files.iter().filter_map(shown_by).collect()
}

/// If an archive is a saved image, the image's files take the place of its layers.
pub fn mount_archive(archive: &mut Found) {
    let start = archive.path.len() + 1;
    let files = archive
        .members
        .iter()
        .map(|it| (Path::new(&it.path[start..]), it));
    let files = Vec::from_iter(files);
    let folders = image_folders(&files);
    // A layout may have been packed with its folder.
    let whole = (folders.first())
        .filter(|folder| files.iter().all(|(path, _)| path.starts_with(folder)))
        .filter(|_| matches!(archive.kind, FileKind::Tar | FileKind::Zip));
    let Some(folder) = whole else {
        return flag_layers(archive, &folders);
    };
    let mut tree = Tree::default();
    let node = |it: &Found| (it.path[start..].to_owned(), Node::File);
    match archive.kind {
        FileKind::Tar => tree.add_layer(&archive.nodes),
        _ => tree.add_layer(&Vec::from_iter(archive.members.iter().map(node))),
    }
    let folder = confined(&folder.to_string_lossy());
    mount(archive, &|name| tree.file(&format!("{folder}/{name}")));
}

/// An archive's members must stay as they are, since it may be a layer itself.
fn flag_layers(archive: &mut Found, folders: &BTreeSet<PathBuf>) {
    let start = archive.path.len() + 1;
    for file in &mut archive.members {
        let name = &file.path[start..];
        if file.kind == FileKind::Tar
            && manifest::depth_in_image(name).is_some()
            && Path::new(name).ancestors().any(|it| folders.contains(it))
            && file.any(|content| !content.entries.is_empty())
        {
            file.content.faults.push(Fault::unsupported(
                "it is a layer of an image that is packed with other files, so files that the image deletes still count; unpack the archive",
            ));
        }
    }
}

/// Among the sorted files under `root`, makes one file of those of each image.
pub fn mount_folders(root: &Path, files: &mut Vec<Found>) {
    let on_disk = |file: &Found| Some(file.disk_file()?.path.clone());
    let placed = files
        .iter()
        .filter_map(|it| Some((it.disk_file()?.path.as_path(), it)));
    let mut folders = image_folders(&Vec::from_iter(placed));
    folders.retain(|folder| folder.starts_with(root));
    for folder in folders {
        let is_under = |file: &Found| on_disk(file).is_some_and(|it| it.starts_with(&folder));
        // A folder inside another image has gone with that.
        let Some(start) = files.iter().position(is_under) else {
            continue;
        };
        let end = start + files[start..].iter().take_while(|it| is_under(it)).count();
        let mut image = Found::new(shown(&folder), Origin::Passed);
        image.members = files.drain(start..end).collect();
        image.size = image.members.iter().map(|it| it.size).sum();
        image.store_at(0..image.size as usize);
        let paths: Vec<_> = image.members.iter().map(on_disk).collect();
        // Only files that the folder's own listing has are ever read.
        mount(&mut image, &|name| {
            let (root, path) = (real_path(&folder), folder.join(relative(name)?));
            let unlinked = real_path(&path)
                .strip_prefix(root)
                .map(|it| folder.join(it));
            let find = |path: &Path| paths.iter().position(|it| it.as_deref() == Some(path));
            find(&path).or_else(|| find(&unlinked.ok()?))
        });
        image.add_up_members();
        files.insert(start, image);
    }
}

fn relative(name: &str) -> Option<String> {
    let name = confined(name);
    (!cfg!(windows) || !name.contains(['\\', ':'])).then_some(name)
}

fn shown(folder: &Path) -> String {
    let short = folder
        .strip_prefix(".")
        .ok()
        .filter(|it| it.iter().next().is_some());
    short.unwrap_or(folder).display().to_string()
}

fn mount(archive: &mut Found, locate: Locate) {
    let in_use = WorkingSet::default();
    let open = |name: &str| Some(archive.members[locate(name)?].source.read_once(&in_use));
    let platform = std::env::var("DOCKER_DEFAULT_PLATFORM").ok();
    let images = match manifest::images(&open, platform.as_deref().filter(|it| !it.is_empty())) {
        Ok(images) => images,
        Err(fault) => {
            archive.content.faults.push(fault);
            Vec::new()
        }
    };
    let layers = images.iter().flat_map(|image| &image.layers);
    let mut uses: Vec<_> = layers.map(|layer| locate(&layer.path)).collect();
    let layers: HashSet<_> = uses.iter().flatten().copied().collect();
    let mut blobs = std::mem::take(&mut archive.members);
    archive.kind = FileKind::Container;
    archive.nodes = Vec::new();
    // A layer that several images share is listed for each, so this too can multiply.
    let listed: usize = uses.iter().flatten().map(|&it| blobs[it].nodes.len()).sum();
    if let Err(fault) = check_count(listed) {
        return archive.content.faults.push(fault);
    }
    let hash = |&blob: &usize| Some((blob, sha256(&blobs[blob])?));
    let hashes: HashMap<_, _> = layers.par_iter().filter_map(hash).collect();
    uses.reverse();
    let mut files = Vec::new();
    for (number, image) in (1..).zip(&images) {
        let root = match &image.name {
            _ if images.len() == 1 => archive.path.clone(),
            Some(name) => format!("{}!{name}", archive.path),
            None => format!("{}!image {number}", archive.path),
        };
        let take = |_| {
            let blob = uses.pop().flatten()?;
            let taken = Found::new(String::new(), Origin::Passed);
            Some(match uses.contains(&Some(blob)) {
                true => (blob, blobs[blob].copy()),
                false => (blob, std::mem::replace(&mut blobs[blob], taken)),
            })
        };
        let layers = image.layers.iter().map(take).collect();
        files.extend(stack(
            &root,
            image,
            layers,
            &hashes,
            &mut archive.content.faults,
        ));
    }
    // The bytes of a shared file count once: for the first image that sees it, if any does.
    let mut owners = HashMap::new();
    for wants_hidden in [false, true] {
        for (nth, (id, file)) in files.iter().enumerate() {
            if file.hidden_by.is_some() == wants_hidden {
                owners.entry(*id).or_insert(nth);
            }
        }
    }
    for (nth, (id, mut file)) in files.into_iter().enumerate() {
        if owners[&id] != nth {
            file.take_no_bytes();
        }
        archive.members.push(file);
    }
    // The layers of other platforms are no part of what runs.
    let is_foreign =
        |it: &Found| it.kind == FileKind::Tar && manifest::is_blob(&it.path) && !images.is_empty();
    let rest = blobs.into_iter().enumerate();
    let rest = rest.filter(|(index, it)| !layers.contains(index) && !is_foreign(it));
    archive.members.extend(rest.map(|(_, file)| file));
}

fn sha256(file: &Found) -> Option<[u8; 32]> {
    if let Some(Whole::Sha256(hash)) = file.whole {
        return Some(hash);
    }
    let source = Whole::source(&file.whole, &file.source);
    let bytes = source.read_once(&WorkingSet::default()).ok()?;
    Some(Sha256::digest(&*bytes).into())
}

/// The files of one image, under `root`. Each comes with its blob and its place in that.
fn stack(
    root: &str,
    image: &Image,
    layers: Vec<Option<(usize, Found)>>,
    hashes: &HashMap<usize, [u8; 32]>,
    faults: &mut Vec<Fault>,
) -> Vec<((usize, usize), Found)> {
    faults.extend(image.fault.clone());
    let (mut tree, mut files) = (Tree::default(), Vec::new());
    for ((number, described), blob) in (1..).zip(&image.layers).zip(layers) {
        let mut own = faults_of(blob.as_ref().map(|(_, it)| it), &described.path);
        if let Some((blob, file)) = blob.as_ref().filter(|_| own.is_empty())
            && let Some(hash) = hashes.get(blob)
        {
            own.extend(described.check(hash, file.is_compressed).err());
        }
        faults.extend(
            own.into_iter()
                .map(|it| it.at(format_args!("layer {number}"))),
        );
        let Some((blob, tar)) = blob.filter(|(_, it)| it.kind == FileKind::Tar) else {
            tree.add_layer(&[]);
            continue;
        };
        tree.add_layer(&tar.nodes);
        let layer = Arc::new(Layer {
            container: root.to_owned(),
            number,
            digest: described.digest.clone(),
            command: described.command.clone(),
            platform: image.platform.clone(),
        });
        let names = tar.nodes.into_iter().filter(|it| it.1 == Node::File);
        for (nth, ((name, _), file)) in names.zip(tar.members).enumerate() {
            files.push(((blob, nth), name, file, layer.clone()));
        }
    }
    let mut stacked = Vec::new();
    for ((id, own_name, mut file, layer), fate) in files.into_iter().zip(tree.into_fates()) {
        let path = match fate {
            Fate::Whiteout => continue,
            Fate::Visible(name) => format!("{root}!{name}"),
            Fate::Hidden(by) => {
                file.hide(by as u32 + 1);
                format!("{root}!layer {}!{own_name}", layer.number)
            }
        };
        let old = file.path.len();
        file.each(&mut |it| {
            it.path.replace_range(..old, &path);
            it.layer = Some(layer.clone());
        });
        file.store_at(file.stored.clone());
        stacked.push((id, file));
    }
    stacked
}

fn faults_of(layer: Option<&Found>, path: &str) -> Vec<Fault> {
    match layer {
        None => vec![Fault::new(
            FaultKind::Unreadable,
            format!("{path} is missing"),
        )],
        Some(it) if it.kind != FileKind::Tar && it.content.faults.is_empty() => {
            vec![Fault::unsupported("it is no tar archive")]
        }
        Some(it) => it.content.faults.clone(),
    }
}
