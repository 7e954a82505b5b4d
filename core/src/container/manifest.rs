//! Which layers make up the container images of a `docker save` file, an OCI layout or skopeo's `dir:`.

use std::collections::HashSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Bytes, platform};
use crate::error::{Fault, FaultKind};
use crate::names::file_name;

const DOCKER_MANIFEST: &str = "manifest.json";
const OCI_MARKER: &str = "oci-layout";
const OCI_INDEX: &str = "index.json";
const DIR_MARKER: &str = "version";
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

#[derive(Default)]
pub struct Image {
    pub name: Option<String>,
    /// As in `linux/arm64/v8`.
    pub platform: Option<String>,
    /// The base comes first.
    pub layers: Vec<Layer>,
    /// What is wrong with its configuration. The layers can be read without that.
    pub fault: Option<Fault>,
    /// What is missing of a platform that is listed, but was not saved.
    lacks: Option<String>,
}

pub struct Layer {
    pub path: String,
    pub digest: Option<String>,
    pub command: Option<String>,
}

/// Gives a file of the archive or folder by its name there, or `None` if there is no such file.
pub type Open<'a> = &'a dyn Fn(&str) -> Option<Result<Bytes, Fault>>;

/// Whether [`is_marker`] has to see a file of this name.
pub fn may_be_marker(name: &str) -> bool {
    [DOCKER_MANIFEST, OCI_MARKER, DIR_MARKER].contains(&name)
}

/// Whether the file of this name shows that those beside it are an image.
pub fn is_marker(name: &str, bytes: &[u8]) -> bool {
    match name {
        // Any project may have a file of the name that Docker gives its list.
        DOCKER_MANIFEST => match parse(bytes) {
            Ok(list) => is_saved(&list),
            Err(_) => memchr::memmem::find(bytes, br#""RepoTags""#).is_some(),
        },
        DIR_MARKER => bytes.starts_with(b"Directory Transport Version"),
        _ => name == OCI_MARKER,
    }
}

fn is_saved(list: &Value) -> bool {
    list[0]["Layers"].is_array() && list[0]["Config"].is_string()
}

/// Whether it is the configuration of an image. Beside layers, it shows one that lost its manifest.
pub fn is_config(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{") && parse(bytes).is_ok_and(|it| it["rootfs"]["diff_ids"].is_array())
}

/// The SHA-256 that a file is named after, as in `HEX`, `HEX.json` or `sha256:HEX`.
pub fn digest_in(path: &str) -> Option<&str> {
    let stem = file_name(path).split('.').next()?;
    let hex = stem.strip_prefix("sha256:").unwrap_or(stem);
    (hex.len() == 64 && hex.bytes().all(|it| it.is_ascii_hexdigit())).then_some(hex)
}

/// Whether it is named as a layout names its files, `blobs/ALGORITHM/DIGEST`, or by a bare digest.
pub fn is_blob(path: &str) -> bool {
    is_under_blobs(path) || digest_in(path) == Some(file_name(path))
}

fn is_under_blobs(path: &str) -> bool {
    path.rsplit(['/', '\\', '!']).nth(2) == Some("blobs")
}

/// How many parts of its path lie inside the image, if a file is named as a layer or configuration is.
pub fn depth_in_image(path: &str) -> Option<usize> {
    match file_name(path) {
        "layer.tar" => Some(2),
        _ => digest_in(path).map(|_| if is_under_blobs(path) { 3 } else { 1 }),
    }
}

fn check_digest(hash: &[u8], hex: &str) -> Result<(), Fault> {
    let own = String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")));
    let why = || Fault::corrupt(format!("its content does not have the digest sha256:{hex}"));
    own.eq_ignore_ascii_case(hex).then_some(()).ok_or_else(why)
}

impl Layer {
    /// `hash` is of its file. The configuration has the digest of a layer once it is unpacked.
    pub fn check(&self, hash: &[u8], is_compressed: bool) -> Result<(), Fault> {
        let listed = self.digest.as_deref().filter(|_| !is_compressed);
        let named = || digest_in(&self.path).filter(|_| is_blob(&self.path));
        let expected = listed.and_then(|it| it.strip_prefix("sha256:"));
        (expected.or_else(named)).map_or(Ok(()), |hex| check_digest(hash, hex))
    }
}

fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Fault::too_large("it is larger than 4 MiB"));
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(Fault::corrupt)
}

/// Every image, each for the platform that `wanted` names or else the best one here.
pub fn images(open: Open, wanted: Option<&str>) -> Result<Vec<Image>, Fault> {
    let is_layout = open(OCI_MARKER).is_some() || open(OCI_INDEX).is_some();
    let mut reader = Reader {
        open,
        is_flat: false,
        documents: 0,
        layers: 0,
    };
    let own = match is_layout && open(DOCKER_MANIFEST).is_none() {
        true => Value::Null,
        false => reader.json(DOCKER_MANIFEST)?,
    };
    let indexed = is_layout.then(|| {
        let index = reader.json(OCI_INDEX)?;
        reader.variants(&index)
    });
    let choose_all = |images: Vec<Vec<Image>>| -> Result<Vec<Image>, Fault> {
        images.into_iter().map(|it| choose(it, wanted)).collect()
    };
    let images = match indexed {
        // Docker's list has one platform of each image, but is right where its index has been wrong.
        indexed if is_saved(&own) => {
            let indexed = indexed.and_then(Result::ok).unwrap_or_default();
            let saved = |all: &Vec<Image>| all.iter().filter(|it| it.lacks.is_none()).count();
            let has_choice = indexed.iter().any(|it| saved(it) > 1);
            let chosen = choose_all(indexed)?;
            match has_choice {
                true => chosen,
                false => (list(&own).map(|it| reader.saved(it))).collect::<Result<_, _>>()?,
            }
        }
        Some(indexed) => choose_all(indexed?)?,
        None => {
            reader.is_flat = true;
            vec![choose(reader.platforms(&Value::Null)?, wanted)?]
        }
    };
    match images.is_empty() {
        true => Err(Fault::corrupt("index.json lists no image")),
        false => Ok(images),
    }
}

/// An image that was made for one platform runs there, whatever this machine is.
fn choose(variants: Vec<Image>, wanted: Option<&str>) -> Result<Image, Fault> {
    let unreadable = |why: String| Err(Fault::new(FaultKind::Unreadable, why));
    let has_choice = variants.len() > 1;
    let (mut saved, absent): (Vec<_>, Vec<_>) =
        variants.into_iter().partition(|it| it.lacks.is_none());
    if saved.is_empty() {
        return unreadable(match absent.first() {
            Some(Image {
                name,
                lacks: Some(path),
                ..
            }) => {
                format!(
                    "{path} of {} is missing",
                    name.as_deref().unwrap_or("the image")
                )
            }
            _ => "its manifest lists no image".to_owned(),
        });
    }
    let platforms = saved
        .iter()
        .map(|it| it.platform.as_deref().unwrap_or("unknown"));
    let platforms = Vec::from_iter(platforms);
    let found = platform::best(&platforms, wanted.unwrap_or(platform::NATIVE));
    if let Some(wanted) = wanted.filter(|_| found.is_none() && has_choice) {
        let known = platforms.join(", ");
        return unreadable(format!(
            "DOCKER_DEFAULT_PLATFORM is {wanted}, but the image is for {known}"
        ));
    }
    Ok(saved.swap_remove(found.unwrap_or(0)))
}

struct Reader<'a> {
    open: Open<'a>,
    /// Whether the blobs lie beside the manifest, as in skopeo's `dir:`.
    is_flat: bool,
    documents: usize,
    layers: usize,
}

impl Reader<'_> {
    fn json(&self, name: &str) -> Result<Value, Fault> {
        let read = || {
            let bytes = (self.open)(name).ok_or_else(|| Fault::corrupt("it is missing"))??;
            let document = parse(&bytes)?;
            digest_in(name).map_or(Ok(()), |hex| check_digest(&Sha256::digest(&*bytes), hex))?;
            Ok(document)
        };
        read().map_err(|fault: Fault| fault.at(name))
    }

    fn blob(&self, descriptor: &Value) -> String {
        let digest = text(&descriptor["digest"]).unwrap_or_default();
        match digest.split_once(':') {
            Some((_, hex)) if self.is_flat => hex.to_owned(),
            _ => format!("blobs/{}", digest.replacen(':', "/", 1)),
        }
    }

    /// The images of an index, each with its platforms.
    fn variants(&mut self, index: &Value) -> Result<Vec<Vec<Image>>, Fault> {
        let (mut images, mut seen) = (Vec::<Vec<Image>>::new(), HashSet::new());
        for entry in list(&index["manifests"]) {
            // One image may have several tags.
            if !seen.insert(self.blob(entry)) {
                continue;
            }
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
    /// The first manifest of a flat image has no entry.
    fn platforms(&mut self, entry: &Value) -> Result<Vec<Image>, Fault> {
        let (mut images, mut rest, mut seen) = (Vec::new(), vec![entry.clone()], HashSet::new());
        while let Some(entry) = rest.pop() {
            let path = match self.is_flat {
                true if entry.is_null() => DOCKER_MANIFEST.to_owned(),
                true => format!("{}.{DOCKER_MANIFEST}", self.blob(&entry)),
                false => self.blob(&entry),
            };
            if entry["platform"]["os"] == "unknown" || !seen.insert(path.clone()) {
                continue;
            }
            self.documents += 1;
            if self.documents + rest.len() > MOST_DOCUMENTS {
                return Err(Fault::too_large(format!(
                    "it has over {MOST_DOCUMENTS} manifests"
                )));
            }
            let platform = platform_of(&entry["platform"]);
            let lacking = |path: &str| Image {
                platform: platform.clone(),
                lacks: Some(path.to_owned()),
                ..Image::default()
            };
            if platform.is_some() && (self.open)(&path).is_none() {
                images.push(lacking(&path));
                continue;
            }
            let document = self.json(&path)?;
            if document
                .get("manifests")
                .or(document.get("layers"))
                .is_none()
            {
                return Err(Fault::corrupt("it lists no layers").at(&path));
            }
            rest.extend(list(&document["manifests"]).rev().cloned());
            // The "layers" of a signature or another artifact are plain files.
            let is_tar = |it: &&Value| it["mediaType"].as_str().is_none_or(|it| it.contains("tar"));
            let layers = list(&document["layers"]).filter(is_tar);
            let paths: Vec<_> = layers.map(|it| self.blob(it)).collect();
            if paths.is_empty() {
                continue;
            }
            if platform.is_some() && paths.iter().all(|path| (self.open)(path).is_none()) {
                images.push(lacking(&paths[0]));
                continue;
            }
            let config = self.blob(&document["config"]);
            let mut image = self.image(&config, paths)?;
            image.platform = platform.or(image.platform);
            images.push(image);
        }
        Ok(images)
    }

    fn saved(&mut self, entry: &Value) -> Result<Image, Fault> {
        let path = |value: &Value| text(value).unwrap_or_default();
        let paths = list(&entry["Layers"]).map(path).collect();
        let image = self.image(&path(&entry["Config"]), paths)?;
        let name = text(&entry["RepoTags"][0]);
        Ok(Image { name, ..image })
    }

    fn image(&mut self, config: &str, paths: Vec<String>) -> Result<Image, Fault> {
        self.layers += paths.len().max(1);
        if self.layers > MOST_LAYERS {
            return Err(Fault::too_large(format!(
                "it has over {MOST_LAYERS} layers"
            )));
        }
        let (config, mut fault) = match self.json(config) {
            Ok(document) => (document, None),
            Err(fault) => (Value::Null, digest_in(config).map(|_| fault)),
        };
        let (listed, described) = (paths.len(), list(&config["rootfs"]["diff_ids"]).count());
        if described != 0 && described != listed {
            fault = Some(Fault::corrupt(format!(
                "its configuration has {described} layers, but its manifest lists {listed}"
            )));
        }
        let steps = list(&config["history"]).filter(|it| it["empty_layer"] != true);
        let steps = Some(Vec::from_iter(steps)).filter(|it| it.len() == paths.len());
        let layer = |(nth, path): (usize, String)| Layer {
            digest: text(&config["rootfs"]["diff_ids"][nth]),
            command: steps.as_ref().and_then(|it| text(&it[nth]["created_by"])),
            path,
        };
        Ok(Image {
            name: None,
            fault,
            lacks: None,
            platform: platform_of(&config),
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

fn platform_of(of: &Value) -> Option<String> {
    let variant = text(&of["variant"]).map_or(String::new(), |it| format!("/{it}"));
    Some(format!(
        "{}/{}{variant}",
        text(&of["os"])?,
        text(&of["architecture"])?
    ))
}
