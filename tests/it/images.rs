//! A container image gives the files that a container of it would see.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::folders::gzip;
use crate::packages::{assert_adds_up, lines, tar_of};
use crate::support::{Done, Scratch, assert_has, command, cuxray, patched, read, rows, zip_of};

const OLD: &str = "cubins/resources.sm_80.cubin";
const NEW: &str = "cubins/resources.sm_90.cubin";
const SEEN: &str =
    "select distinct regexp_replace(path, '^[^!]*!', '') as name, arch from kernels order by 1, 2";

fn sha256(bytes: &[u8]) -> String {
    String::from_iter(Sha256::digest(bytes).iter().map(|it| format!("{it:02x}")))
}

type Files = Vec<(String, Vec<u8>)>;

fn borrowed(files: &Files) -> Vec<(&str, &[u8])> {
    Vec::from_iter(files.iter().map(|(name, bytes)| (&**name, &**bytes)))
}

/// As a folder, a tar archive, a compressed one and a zip archive.
fn in_each_form(folder: &Scratch, files: &Files) -> [String; 4] {
    for (name, bytes) in files {
        folder.write(&format!("image/{name}"), bytes);
    }
    let tar = tar_of(&borrowed(files));
    [
        folder.at("image"),
        folder.write("image.tar", &tar),
        folder.write("image.tgz", gzip(&tar)),
        folder.write("image.zip", zip_of(&borrowed(files))),
    ]
}

/// What `docker save` writes of an image whose second layer deletes `old`: the layers, the
/// configuration, and the manifest.
fn saved_files() -> Files {
    let layers = [
        tar_of(&[("old", &read(OLD)), ("new", &read(NEW))]),
        tar_of(&[(".wh.old", b"")]),
    ];
    let ids = layers.each_ref().map(|it| format!("sha256:{}", sha256(it)));
    let config = json!({"rootfs": {"diff_ids": ids}}).to_string();
    let (name, paths) = (
        format!("{}.json", sha256(config.as_bytes())),
        ["a/layer.tar", "b/layer.tar"],
    );
    let manifest = json!([{"Config": name, "RepoTags": ["k:1"], "Layers": paths}]);
    let mut files = Vec::from_iter(paths.map(String::from).into_iter().zip(layers));
    files.push((name, config.into()));
    files.push(("manifest.json".into(), manifest.to_string().into()));
    files
}

/// The files of an OCI layout.
#[derive(Default)]
struct Layout(Files);

impl Layout {
    fn blob(&mut self, bytes: Vec<u8>) -> Value {
        let digest = sha256(&bytes);
        let name = format!("blobs/sha256/{digest}");
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, bytes));
        json!({"digest": format!("sha256:{digest}")})
    }

    fn image(&mut self, architecture: &str, layers: &[&[(&str, &[u8])]]) -> Value {
        let layers = Vec::from_iter(layers.iter().map(|it| self.blob(gzip(&tar_of(it)))));
        let platform = json!({"os": "linux", "architecture": architecture});
        let config = self.blob(platform.to_string().into());
        let mut entry = self.blob(
            json!({"config": config, "layers": layers})
                .to_string()
                .into(),
        );
        entry["platform"] = platform;
        entry
    }

    fn write(mut self, folder: &Scratch, manifests: &[Value]) -> [String; 4] {
        let index = json!({"manifests": manifests}).to_string();
        self.0.push(("index.json".into(), index.into()));
        self.0.push(("oci-layout".into(), b"{}".into()));
        in_each_form(folder, &self.0)
    }

    fn remove(&mut self, entry: &Value) {
        let digest = entry["digest"].as_str().unwrap();
        self.0.retain(|(name, _)| !name.ends_with(&digest[7..]));
    }
}

#[test]
fn what_the_real_tools_save_says_which_layer_brought_each_file() {
    let folder = Scratch::new();
    let packed = folder.write("saved.tar.gz", gzip(&read("packages/saved.tar")));
    for input in ["packages/layout", "packages/saved.tar", &packed] {
        let query = "select regexp_replace(path, '^[^!]*!', ''), layer, layer_command, left(layer_digest, 7), hidden_by,
                       (select count(*) from images where images.file_id = files.file_id)
                     from files where platform = 'linux/amd64' order by file_id";
        assert_eq!(
            lines(query, input),
            [
                "layer 1!lib/gone.fatbin,1,COPY lib /lib,sha256:,2,0",
                "lib/kept.fatbin,1,COPY lib /lib,sha256:,,3",
                "layer 1!lib/replaced.fatbin,1,COPY lib /lib,sha256:,2,0",
                "lib/replaced.fatbin,2,RUN upgrade,sha256:,,1",
            ]
        );
        assert_eq!(lines("from problems", input), [""; 0]);
    }
}

#[test]
fn size_shows_the_device_code_that_lower_layers_hold_in_vain() {
    let (input, fatbin) = ("packages/saved.tar", read("containers/zstd.fatbin").len());
    let size = assert_adds_up(input, read(input).len());
    let hidden = |name| json!({"path": format!("{input}!layer 1!lib/{name}.fatbin"), "hidden_by": 2, "device_size": fatbin, "wasted_file_size": fatbin});
    assert_eq!(size["hidden"], json!([hidden("gone"), hidden("replaced")]));
    assert_eq!(size["device_file_size"], fatbin + read(NEW).len());
    assert_has(&cuxray(["size", input]).ok(), "Hidden by later layers");
}

#[test]
fn whiteouts_and_links_act_as_in_a_container() {
    let (folder, mut layout, old, new) = (Scratch::new(), Layout::default(), read(OLD), read(NEW));
    let outside = format!("out>{}", folder.write("outside", &old));
    let base: &[(&str, &[u8])] = &[
        ("emptied/a", &old),
        ("gone/deep/a", &old),
        ("usr/lib/a", &old),
        ("lib>usr/lib", b""),
        ("first", &old),
        ("second=first", b""),
        ("damaged.so", b"no library"),
        (&outside, b""),
    ];
    let top: &[(&str, &[u8])] = &[
        ("emptied/b", &new),
        ("emptied/.wh..wh..opq", b""),
        (".wh.gone", b""),
        (".wh.first", b""),
        (".wh.damaged.so", b""),
        ("lib/a", &new),
    ];
    let image = layout.image("amd64", &[base, &[], top]);
    for input in layout.write(&folder, &[image]) {
        assert_eq!(
            lines(SEEN, &input),
            ["emptied/b,sm_90", "second,sm_80", "usr/lib/a,sm_90"]
        );
        assert_eq!(lines("from problems", &input), [""; 0]);
    }
}

#[test]
fn one_platform_of_an_image_is_read() {
    let (folder, mut layout) = (Scratch::new(), Layout::default());
    let manifests = [
        json!({"digest": "sha256:00", "platform": {"os": "linux", "architecture": "s390x"}}),
        layout.image("arm64", &[&[("arm", &read(OLD))]]),
        layout.image("amd64", &[&[("x86", &read(NEW))]]),
    ];
    let index = layout.blob(json!({"manifests": manifests}).to_string().into());
    for input in layout.write(&folder, &[index]) {
        let on = |platform: &str| {
            let args = ["sql", SEEN, &input, "-f", "csv"];
            Done::of(
                command()
                    .env("DOCKER_DEFAULT_PLATFORM", platform)
                    .args(args),
            )
        };
        let native = if cfg!(target_arch = "aarch64") {
            "arm,sm_80"
        } else {
            "x86,sm_90"
        };
        assert_eq!(lines(SEEN, &input), [native]);
        assert_eq!(on("linux/arm64").ok(), "name,arch\narm,sm_80\n");
        assert_eq!(on("linux/arm64/v8").ok(), "name,arch\narm,sm_80\n");
        assert_has(
            &on("linux/s390x").stderr,
            "the image is for linux/arm64, linux/amd64",
        );
    }
}

#[test]
fn images_that_share_a_layer_each_have_its_files_but_count_its_bytes_once() {
    let (folder, old, new) = (Scratch::new(), read(OLD), read(NEW));
    let image = |tag, layers| json!({"Config": "none", "RepoTags": [tag], "Layers": layers});
    let manifest = json!([
        image("k:1", json!(["a/layer.tar"])),
        image("k:2", json!(["b/layer.tar", "c/layer.tar"]))
    ]);
    let saved = tar_of(&[
        ("a/layer.tar", &tar_of(&[("x", &old), ("y", &old)])),
        ("b/layer.tar>../a/layer.tar", b""),
        ("c/layer.tar", &tar_of(&[("x", &new)])),
        ("manifest.json", manifest.to_string().as_bytes()),
    ]);
    let input = folder.write("saved.tar", &saved);
    assert_eq!(
        lines(SEEN, &input),
        ["k:1!x,sm_80", "k:1!y,sm_80", "k:2!x,sm_90", "k:2!y,sm_80"]
    );
    let size = assert_adds_up(&input, saved.len());
    assert_eq!(size["device_file_size"], 2 * old.len() + new.len());
}

#[test]
fn no_gate_passes_on_an_image_with_a_layer_that_is_missing_or_cut() {
    for (kept, cause) in [(0, "is missing"), (1000, "truncated")] {
        let (folder, mut layout) = (Scratch::new(), Layout::default());
        let image = layout.image("amd64", &[&[("a", &read(OLD))], &[("b", &read(NEW))]]);
        layout.0[1].1.truncate(kept);
        layout.0.retain(|(_, bytes)| !bytes.is_empty());
        for input in layout.write(&folder, &[image]) {
            cuxray(["gate", &input, "regs<=255"]).refused(&["layer 2", cause]);
        }
    }
}

#[test]
fn a_manifest_names_no_file_outside_its_image_and_another_projects_is_no_image() {
    let folder = Scratch::new();
    let outside = folder.write("outside.tar", tar_of(&[("a", &read(OLD))]));
    let manifest = json!([{"Config": "", "Layers": ["../outside.tar", outside]}]);
    folder.write("image/manifest.json", manifest.to_string());
    let counts =
        "select (select count(*) from images) as images, count(*) as problems from problems";
    assert_eq!(
        rows(["sql", counts, &folder.at("image")]),
        [json!({"images": 0, "problems": 2})]
    );

    folder.write("app/manifest.json", r#"{"name": "app"}"#);
    folder.write("app/k.cubin", read(OLD));
    assert_eq!(
        lines("select kind from files", &folder.at("app")),
        ["cubin", "other"]
    );
}

#[test]
fn a_damaged_manifest_does_not_bring_deleted_files_back_unsaid() {
    let (folder, saved) = (Scratch::new(), read("packages/saved.tar"));
    let input = folder.write("saved.tar", patched(saved, b"\"Layers\":", b"\"Layers\","));
    cuxray(["ls", &input]).refused(&["manifest.json: corrupt"]);
}

#[test]
fn no_gate_passes_on_a_saved_image_whose_parts_disagree() {
    type Damage = fn(&mut Files);
    let cases: [(Damage, &str); 8] = [
        (|it| it[3].1.clear(), "manifest.json: corrupt"),
        (|it| it[3].1.truncate(30), "manifest.json: corrupt"),
        (|it| it[3].1 = b"[]".into(), "lists no layers"),
        (|it| it.truncate(3), "it is missing"),
        (|it| it[2].1.push(b' '), "does not have the digest"),
        (
            |it| it[1].1 = tar_of(&[("x", b"")]),
            "does not have the digest",
        ),
        (|it| drop(it.remove(2)), "it is missing"),
        (
            |it| it[3].1 = patched(it[3].1.clone(), b",\"b/layer.tar\"", &[b' '; 14]),
            "has 2 layers, but its manifest lists 1",
        ),
    ];
    let whole = Scratch::new();
    for input in in_each_form(&whole, &saved_files()) {
        assert_eq!(lines(SEEN, &input), ["new,sm_90"]);
        assert_eq!(lines("from problems", &input), [""; 0]);
    }
    for (damage, cause) in cases {
        let (folder, mut files) = (Scratch::new(), saved_files());
        damage(&mut files);
        for input in in_each_form(&folder, &files) {
            cuxray(["gate", &input, "regs<=255"]).refused(&[cause]);
        }
    }
}

#[test]
fn a_compressed_layer_must_have_the_digest_that_names_it() {
    let (folder, mut layout) = (Scratch::new(), Layout::default());
    let image = layout.image("amd64", &[&[("a", &read(OLD))]]);
    layout.0[0].1 = gzip(&tar_of(&[("a", &read(NEW))]));
    for input in layout.write(&folder, &[image]) {
        cuxray(["gate", &input, "regs<=255"]).refused(&["layer 1", "does not have the digest"]);
    }
}

#[test]
fn a_tag_whose_manifest_or_layers_are_missing_is_a_problem() {
    for lacks_manifest in [true, false] {
        let (folder, mut layout) = (Scratch::new(), Layout::default());
        let mut images = [OLD, NEW].map(|it| layout.image("amd64", &[&[("k", &read(it))]]));
        for (image, tag) in images.iter_mut().zip(["first", "second"]) {
            image["annotations"] = json!({"org.opencontainers.image.ref.name": tag});
        }
        match lacks_manifest {
            true => layout.remove(&images[0]),
            false => drop(layout.0.remove(0)),
        }
        for input in layout.write(&folder, &images) {
            cuxray(["gate", &input, "regs<=255"]).refused(&["of first is missing"]);
        }
    }
}

#[test]
fn no_other_platform_stands_in_for_one_that_was_asked_for() {
    let (folder, mut layout) = (Scratch::new(), Layout::default());
    let images =
        [("arm64", OLD), ("amd64", NEW)].map(|(on, it)| layout.image(on, &[&[("k", &read(it))]]));
    layout.remove(&images[1]);
    let index = layout.blob(json!({"manifests": images}).to_string().into());
    for input in layout.write(&folder, &[index]) {
        assert_eq!(lines(SEEN, &input), ["k,sm_80"]);
        let asked = Done::of(
            command()
                .env("DOCKER_DEFAULT_PLATFORM", "linux/amd64")
                .args(["gate", &input, "regs<=255"]),
        );
        asked.refused(&["the image is for linux/arm64"]);
    }
}

/// `skopeo copy oci:layout dir:FOLDER` writes these files.
#[test]
fn skopeos_folder_is_an_image() {
    let mut files = crate::caches::files("packages/layout/blobs");
    let is_manifest = |it: &&mut (String, Vec<u8>)| it.1.starts_with(b"{\"schemaVersion");
    files.iter_mut().find(is_manifest).unwrap().0 = "manifest.json".into();
    files.push((
        "version".into(),
        b"Directory Transport Version: 1.1\n".into(),
    ));
    let folder = Scratch::new();
    for input in in_each_form(&folder, &files) {
        assert_eq!(lines(SEEN, &input), lines(SEEN, "packages/layout"));
        assert_eq!(lines("from problems", &input), [""; 0]);
    }
}

#[test]
fn an_image_that_is_packed_with_other_files_is_a_problem() {
    let (folder, mut files) = (Scratch::new(), saved_files());
    files.iter_mut().for_each(|it| it.0.insert_str(0, "saved/"));
    let alone = folder.write("alone.tar", tar_of(&borrowed(&files)));
    assert_eq!(lines(SEEN, &alone), ["new,sm_90"]);
    files.push(("README".into(), Vec::new()));
    let input = folder.write("mixed.tar", tar_of(&borrowed(&files)));
    cuxray(["gate", &input, "regs<=255"]).refused(&["saved/a/layer.tar", "unpack the archive"]);
}

#[test]
fn libraries_clash_only_inside_one_image() {
    let [a, b] = [80, 90].map(|sm| read(&format!("programs/open.sm_{sm}.so")));
    let first: &[(&str, &[u8])] = &[("a.so", &a)];
    let second: &[(&str, &[u8])] = &[("b.so", &b)];
    for (layers, code) in [(vec![second], 0), (vec![first, second], 1)] {
        let (folder, mut layout) = (Scratch::new(), Layout::default());
        let images = [
            layout.image("amd64", &[first]),
            layout.image("amd64", &layers),
        ];
        let [input, ..] = layout.write(&folder, &images);
        let done = cuxray(["gate", &input, "--stock", "no_symbol_clashes"]);
        assert_eq!(done.code, code, "{done:?}");
        assert!(!done.stdout.contains("image 1"), "{done:?}");
    }
}
