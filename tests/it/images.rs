//! A container image gives the files that a container of it would see.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::folders::gzip;
use crate::packages::{assert_adds_up, lines, tar_of};
use crate::support::{Done, Scratch, assert_has, command, cuxray, patched, read, rows};

const OLD: &str = "cubins/resources.sm_80.cubin";
const NEW: &str = "cubins/resources.sm_90.cubin";
const SEEN: &str =
    "select distinct regexp_replace(path, '^[^!]*!', '') as name, arch from kernels order by 1, 2";

/// The files of an OCI layout.
#[derive(Default)]
struct Layout(Vec<(String, Vec<u8>)>);

impl Layout {
    fn blob(&mut self, bytes: Vec<u8>) -> Value {
        let digest = String::from_iter(Sha256::digest(&bytes).iter().map(|it| format!("{it:02x}")));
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

    /// As a folder, a tar archive and a compressed one.
    fn write(mut self, folder: &Scratch, manifests: &[Value]) -> [String; 3] {
        let index = json!({"manifests": manifests}).to_string();
        self.0.push(("index.json".into(), index.into()));
        self.0.push(("oci-layout".into(), b"{}".into()));
        for (name, bytes) in &self.0 {
            folder.write(&format!("layout/{name}"), bytes);
        }
        let tar = tar_of(&Vec::from_iter(
            self.0.iter().map(|(name, bytes)| (&**name, &**bytes)),
        ));
        [
            folder.at("layout"),
            folder.write("oci.tar", &tar),
            folder.write("oci.tgz", gzip(&tar)),
        ]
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
