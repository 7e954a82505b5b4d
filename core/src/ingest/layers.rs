//! Makes one file system of the layers of a container image, which were read as plain archives.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::allowance::check_count;
use super::file::Layer;
use super::folder::real_path;
use super::found::Found;
use super::source::{Origin, WorkingSet};
use crate::container::FileKind;
use crate::container::manifest::{self, DOCKER_MANIFEST, Image, OCI_MARKER};
use crate::container::tree::{Fate, Node, Tree, normal_name};
use crate::error::{Fault, FaultKind};
use crate::names::file_name;

/// Gives the member that a name in a manifest stands for.
type Locate<'a> = &'a dyn Fn(&str) -> Option<usize>;

fn is_marker(path: &str) -> bool {
    [DOCKER_MANIFEST, OCI_MARKER].contains(&file_name(path))
}

/// If a tar archive is a saved image, the image's files take the place of its layers.
pub fn mount_archive(archive: &mut Found) {
    let names = || archive.nodes.iter().map(|(name, _)| name);
    let Some(marker) = names().filter(|it| is_marker(it)).min_by_key(|it| it.len()) else {
        return;
    };
    // A layout may have been packed with its folder.
    let folder = marker[..marker.len() - file_name(marker).len()].to_owned();
    let mut files = archive.nodes.iter().filter(|(_, node)| *node == Node::File);
    if files.all(|(name, _)| name.starts_with(&folder)) {
        let mut tree = Tree::default();
        tree.add_layer(&archive.nodes);
        mount(archive, &|name| tree.file(&format!("{folder}{name}")));
    }
}

/// Among the sorted files of a folder, makes one file of those of each image.
pub fn mount_folders(files: &mut Vec<Found>) {
    let on_disk = |file: &Found| Some(file.disk_file()?.path.clone());
    let in_use = WorkingSet::default();
    let markers = files.iter().filter(|it| is_marker(&it.path)).filter(|it| {
        let bytes = it.source.read_once(&in_use);
        bytes.is_ok_and(|bytes| manifest::is_marker(file_name(&it.path), &bytes))
    });
    let folders: Vec<_> = markers
        .filter_map(|it| Some(on_disk(it)?.parent()?.to_owned()))
        .collect();
    for folder in folders {
        let is_under = |file: &Found| on_disk(file).is_some_and(|it| it.starts_with(&folder));
        let start = files.iter().position(is_under).unwrap_or(files.len());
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
        match image.kind {
            FileKind::Container => files.insert(start, image),
            _ => _ = files.splice(start..start, image.members),
        }
    }
}

fn relative(name: &str) -> Option<String> {
    let name = normal_name(name.as_bytes()).ok()?;
    (!name.contains(['\\', ':'])).then_some(name)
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
        Ok(None) => return,
        Ok(Some(images)) => images,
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
        files.extend(stack(&root, image, layers, &mut archive.content.faults));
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
    let is_foreign = |it: &Found| it.kind == FileKind::Tar && is_blob(&it.path);
    let rest = blobs.into_iter().enumerate();
    let rest = rest.filter(|(index, it)| !layers.contains(index) && !is_foreign(it));
    archive.members.extend(rest.map(|(_, file)| file));
}

/// Whether it is named as a layout names its files: `blobs/ALGORITHM/DIGEST`.
pub fn is_blob(path: &str) -> bool {
    path.rsplit(['/', '\\', '!']).nth(2) == Some("blobs")
}

/// The files of one image, under `root`. Each comes with its blob and its place in that.
fn stack(
    root: &str,
    image: &Image,
    layers: Vec<Option<(usize, Found)>>,
    faults: &mut Vec<Fault>,
) -> Vec<((usize, usize), Found)> {
    let (mut tree, mut files) = (Tree::default(), Vec::new());
    for ((number, described), blob) in (1..).zip(&image.layers).zip(layers) {
        let own = faults_of(blob.as_ref().map(|(_, it)| it), &described.path);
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
