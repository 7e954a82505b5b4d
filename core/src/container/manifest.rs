//! Which layers make up the container images of a `docker save` file or an OCI layout.

use std::collections::HashSet;

use serde_json::Value;

use super::Bytes;
use crate::error::{Fault, FaultKind};

pub const DOCKER_MANIFEST: &str = "manifest.json";
pub const OCI_MARKER: &str = "oci-layout";
/// Registries refuse a larger manifest.
pub const MOST_BYTES: u64 = 4 << 20;
const MOST_DOCUMENTS: usize = 1024;
/// Of all the images together. One image may have 127.
const MOST_LAYERS: usize = 4096;
const MOST_TEXT_CHARS: usize = 1024;
const NAMES: [&str; 2] = [
    "io.containerd.image.name",
    "org.opencontainers.image.ref.name",
];

pub struct Image {
    pub name: Option<String>,
    /// As in `linux/arm64/v8`.
    pub platform: Option<String>,
    /// The base comes first.
    pub layers: Vec<Layer>,
}

pub struct Layer {
    pub path: String,
    pub digest: Option<String>,
    pub command: Option<String>,
}

/// Gives a file of the archive or folder by its name there, or `None` if there is no such file.
pub type Open<'a> = &'a dyn Fn(&str) -> Option<Result<Bytes, Fault>>;

/// Whether the file of this name shows that those beside it are an image.
pub fn is_marker(name: &str, bytes: &[u8]) -> bool {
    // Any project may have a file of the name that Docker gives its list.
    let is_saved = || match parse(bytes) {
        Ok(list) => list[0]["Layers"].is_array() && list[0]["Config"].is_string(),
        Err(_) => memchr::memmem::find(bytes, br#""RepoTags""#).is_some(),
    };
    name == OCI_MARKER || name == DOCKER_MANIFEST && is_saved()
}

fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Fault::too_large("it is larger than 4 MiB"));
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(Fault::corrupt)
}

/// Every image, each for the platform that `wanted` names or else the best one here.
/// `None` if the files are no image.
pub fn images(open: Open, wanted: Option<&str>) -> Result<Option<Vec<Image>>, Fault> {
    let mut reader = Reader {
        open,
        seen: HashSet::new(),
        layers: 0,
    };
    let saved = open(DOCKER_MANIFEST).and_then(Result::ok);
    let saved = saved.filter(|bytes| is_marker(DOCKER_MANIFEST, bytes));
    let saved = saved.map(|_| reader.json(DOCKER_MANIFEST)).transpose()?;
    let indexed = open(OCI_MARKER).map(|_| {
        let index = reader.json("index.json")?;
        reader.variants(&index)
    });
    // Docker's list has one platform of each image, but is right where its index has been wrong.
    let images = match (saved, indexed) {
        (_, Some(Ok(images))) if images.iter().any(|it| it.len() > 1) => images,
        (Some(saved), _) => list(&saved)
            .map(|it| reader.saved(it))
            .collect::<Result<_, _>>()?,
        (None, Some(images)) => images?,
        (None, None) => return Ok(None),
    };
    if images.is_empty() {
        return Err(Fault::corrupt("index.json lists no image that is there"));
    }
    let chosen = images.into_iter().map(|variants| choose(variants, wanted));
    chosen.collect::<Result<_, _>>().map(Some)
}

/// The first match wins. An image for one platform runs there, whatever this machine is.
fn choose(mut variants: Vec<Image>, wanted: Option<&str>) -> Result<Image, Fault> {
    let native = match std::env::consts::ARCH {
        "aarch64" => "linux/arm64",
        _ => "linux/amd64",
    };
    let prefix = format!("{}/", wanted.unwrap_or(native));
    let platforms = variants
        .iter()
        .map(|it| it.platform.as_deref().unwrap_or("unknown"));
    let found = (platforms.clone()).position(|it| format!("{it}/").starts_with(&prefix));
    if let Some(wanted) = wanted.filter(|_| found.is_none() && variants.len() > 1) {
        let known = Vec::from_iter(platforms).join(", ");
        let why = format!("DOCKER_DEFAULT_PLATFORM is {wanted}, but the image is for {known}");
        return Err(Fault::new(FaultKind::Unreadable, why));
    }
    Ok(variants.swap_remove(found.unwrap_or(0)))
}

struct Reader<'a> {
    open: Open<'a>,
    seen: HashSet<String>,
    layers: usize,
}

impl Reader<'_> {
    fn json(&self, name: &str) -> Result<Value, Fault> {
        let bytes = (self.open)(name).unwrap_or_else(|| Err(Fault::corrupt("it is missing")));
        (bytes.and_then(|it| parse(&it))).map_err(|fault| fault.at(name))
    }

    /// The images of an index, each with its platforms.
    fn variants(&mut self, index: &Value) -> Result<Vec<Vec<Image>>, Fault> {
        let mut images: Vec<Vec<Image>> = Vec::new();
        for entry in list(&index["manifests"]) {
            let name = NAMES
                .iter()
                .find_map(|key| text(&entry["annotations"][key]));
            let mut variants = self.platforms(entry)?;
            variants.iter_mut().for_each(|it| it.name = name.clone());
            let is_sibling = |known: &&mut Vec<Image>| {
                let is_new = |it: &Image| known.iter().all(|known| known.platform != it.platform);
                known[0].name == name && variants.iter().all(is_new)
            };
            match images.iter_mut().find(is_sibling) {
                Some(known) => known.append(&mut variants),
                None => images.extend((!variants.is_empty()).then_some(variants)),
            }
        }
        Ok(images)
    }

    /// Indexes nest. A saved one may list platforms that were never pulled, and attestations.
    fn platforms(&mut self, entry: &Value) -> Result<Vec<Image>, Fault> {
        let (mut images, mut rest) = (Vec::new(), vec![entry.clone()]);
        while let Some(entry) = rest.pop() {
            let (path, is_variant) = (blob(&entry), entry["platform"].is_object());
            let is_absent = is_variant && (self.open)(&path).is_none();
            if is_absent || entry["platform"]["os"] == "unknown" || !self.seen.insert(path.clone())
            {
                continue;
            }
            let document = self.json(&path)?;
            rest.extend(list(&document["manifests"]).rev().cloned());
            if self.seen.len() + rest.len() > MOST_DOCUMENTS {
                return Err(Fault::too_large(format!(
                    "it has over {MOST_DOCUMENTS} manifests"
                )));
            }
            // The "layers" of a signature or another artifact are plain files.
            let is_tar = |it: &&Value| it["mediaType"].as_str().is_none_or(|it| it.contains("tar"));
            let paths: Vec<_> = list(&document["layers"]).filter(is_tar).map(blob).collect();
            let is_pulled = paths.iter().any(|path| (self.open)(path).is_some());
            if is_pulled || !is_variant && !paths.is_empty() {
                let mut image = self.image(&blob(&document["config"]), paths)?;
                image.platform = platform(&entry["platform"]).or(image.platform);
                images.push(image);
            }
        }
        Ok(images)
    }

    fn saved(&mut self, entry: &Value) -> Result<Vec<Image>, Fault> {
        let path = |value: &Value| text(value).unwrap_or_default();
        let paths = list(&entry["Layers"]).map(path).collect();
        let image = self.image(&path(&entry["Config"]), paths)?;
        let name = text(&entry["RepoTags"][0]);
        Ok(vec![Image { name, ..image }])
    }

    /// The configuration only describes the layers, so an image can do without.
    fn image(&mut self, config: &str, paths: Vec<String>) -> Result<Image, Fault> {
        self.layers += paths.len().max(1);
        if self.layers > MOST_LAYERS {
            return Err(Fault::too_large(format!(
                "it has over {MOST_LAYERS} layers"
            )));
        }
        let config = self.json(config).unwrap_or_default();
        let steps = list(&config["history"]).filter(|it| it["empty_layer"] != true);
        let steps = Some(Vec::from_iter(steps)).filter(|it| it.len() == paths.len());
        let layer = |(nth, path): (usize, String)| Layer {
            digest: text(&config["rootfs"]["diff_ids"][nth]),
            command: steps.as_ref().and_then(|it| text(&it[nth]["created_by"])),
            path,
        };
        Ok(Image {
            name: None,
            platform: platform(&config),
            layers: paths.into_iter().enumerate().map(layer).collect(),
        })
    }
}

fn list(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// It is repeated for every file of a layer.
fn text(value: &Value) -> Option<String> {
    Some(value.as_str()?.chars().take(MOST_TEXT_CHARS).collect())
}

fn blob(descriptor: &Value) -> String {
    let digest = text(&descriptor["digest"]).unwrap_or_default();
    format!("blobs/{}", digest.replacen(':', "/", 1))
}

fn platform(of: &Value) -> Option<String> {
    let variant = text(&of["variant"]).map_or(String::new(), |it| format!("/{it}"));
    Some(format!(
        "{}/{}{variant}",
        text(&of["os"])?,
        text(&of["architecture"])?
    ))
}
