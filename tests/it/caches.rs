//! The caches of JIT compilers. `fixtures/caches/README.md` says where the expected values are from.

use serde_json::json;
use walkdir::WalkDir;

use crate::folders::gzip;
use crate::packages::{assert_adds_up, lines, tar_of};
use crate::support::{Done, Scratch, assert_has, command, cuxray, fixture, read};

const CUBIN: &str = "triton/cache/A7F7MF/product.cubin";
const OTHER: &str = "triton/cache/XXMZND/triton_poi_fused_add_0.cubin";
const REGS: &str = "select regs from kernels order by regs";

/// The name and bytes of each file of a cache.
pub fn files(cache: &str) -> Vec<(String, Vec<u8>)> {
    let entries = WalkDir::new(fixture(cache))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let file = |it: walkdir::DirEntry| {
        Some((
            it.file_name().to_str()?.into(),
            std::fs::read(it.path()).ok()?,
        ))
    };
    entries.filter_map(file).collect()
}

/// It would create the file `ran`, if anything ran it.
fn pickle(cubins: &[&str]) -> Vec<u8> {
    let mut pickle = b"\x80\x04\x8c\x07torch._0cbuiltins\nopen\n(Vran\nVw\ntR".to_vec();
    for cubin in cubins.iter().map(|it| read(it)) {
        pickle.extend([b"B", &(cubin.len() as u32).to_le_bytes()[..], &cubin].concat());
    }
    [pickle, b".".into()].concat()
}

#[test]
fn each_cache_gives_its_kernels_as_a_folder_and_as_a_package() {
    let folder = Scratch::new();
    for (cache, regs) in [
        ("caches/cupy", "8 28"),
        ("caches/numba", "10"),
        ("caches/driver", "8 8 10 16 28 28 32 32 32"),
        ("caches/jax", "25 31 32"),
        ("caches/cutile", "12 39"),
    ] {
        let files = files(cache);
        let packed = gzip(&tar_of(&Vec::from_iter(
            files.iter().map(|(name, bytes)| (&**name, &**bytes)),
        )));
        let package = folder.write("cache.tgz", &packed);
        for input in [cache, &package] {
            assert_eq!(lines(REGS, input).join(" "), regs, "{cache}");
            assert_eq!(lines("from problems", input), [""; 0]);
        }
        assert_adds_up(cache, files.iter().map(|(_, bytes)| bytes.len()).sum());
        assert_adds_up(&package, packed.len());
    }
}

#[test]
fn an_entry_that_is_cut_is_a_problem() {
    let (folder, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    for (name, bytes) in files("caches")
        .into_iter()
        .filter(|(_, bytes)| bytes.len() > 2000)
    {
        for copy in 0..10 {
            let cut = &bytes[..random.usize(bytes.len() / 4..bytes.len() - 1)];
            folder.write(&format!("{copy}/{name}"), cut);
        }
    }
    let query = "select count(*), count(message) from files left join problems using (path)";
    assert_eq!(lines(query, folder.dir()), ["70,70"]);
}

#[test]
fn an_entry_that_was_never_written_is_a_problem() {
    let (folder, jax) = (Scratch::new(), format!("jit_f-{}-cache", "0a".repeat(32)));
    let entries = [
        &jax,
        "5/e/51c23f1745265a",
        "cutile-python/cache.db",
        "f.1.nbc",
        "fxgraph/ab/c/d",
        "cute_dsl_f.mlir",
    ];
    for size in [0, 4096] {
        for name in entries
            .iter()
            .chain(&["browser/cache.db", "objects/51c23f1745265a"])
        {
            folder.write(&format!("size{size}/{name}"), vec![0; size]);
        }
    }
    let query = "select count(*), count(*) filter (where path ~ 'browser|objects') from problems";
    assert_eq!(lines(query, folder.dir()), ["12,0"]);
}

#[test]
fn inductors_pickles_repeat_no_cubin_and_are_never_run() {
    let folder = Scratch::new();
    folder.write("fxgraph/ab/c/first", pickle(&[CUBIN, OTHER]));
    folder.write("fxgraph/ab/c/second", pickle(&[OTHER]));
    folder.write("triton/0/A/product.cubin", read(CUBIN));
    folder.write(
        "triton/0/A/product.json",
        read(&CUBIN.replace("cubin", "json")),
    );
    let query = "select path, regs, threads from kernels";
    assert_eq!(
        folder.run(["sql", query, ".", "-f", "csv"]).ok(),
        "path,regs,threads\nfxgraph/ab/c/first,12,128\ntriton/0/A/product.cubin,39,128\n"
    );
    assert!(!folder.path().join("ran").exists());
}

#[test]
fn a_sidecar_counts_before_or_after_its_cubin_in_a_stream() {
    let (cubin, sidecar) = (read(CUBIN), read(&CUBIN.replace("cubin", "json")));
    let members = [
        ("a.json", &*sidecar),
        ("a.cubin", &cubin),
        ("b.cubin", &cubin),
        ("b.json", &sidecar),
    ];
    let folder = Scratch::new();
    let input = folder.write("cache.tgz", gzip(&tar_of(&members)));
    assert_eq!(
        lines("select smem_dynamic from kernels", &input),
        ["4096"; 2]
    );
}

#[test]
fn caches_lists_those_at_home_and_those_that_variables_name() {
    let home = Scratch::new();
    let caches = |args: &[&str]| {
        let mut command = command();
        command
            .env("HOME", home.path())
            .env("USERPROFILE", home.path());
        command.env("TMPDIR", home.path()).env("USER", "me");
        Done::of(
            command
                .env("CUPY_CACHE_DIR", home.at("elsewhere"))
                .arg("caches")
                .args(args),
        )
        .ok()
    };
    assert_has(&caches(&[]), "No JIT cache was found.");
    assert_eq!(caches(&["-f", "jsonl"]), "");

    let (library, cubin) = (read("containers/linked.so"), read(CUBIN));
    let cupy = files("caches/cupy").remove(0).1;
    let mut expected = String::new();
    for (cache, folder, file, bytes, kernels, archs) in [
        ("cupy", "elsewhere", "a.cubin", cupy, 1, Some("sm_90")),
        (
            "inductor",
            "torchinductor_me",
            "triton/0/A/k.cubin",
            cubin.clone(),
            1,
            Some("sm_80"),
        ),
        (
            "vllm",
            ".cache/vllm",
            "torch_compile_cache/a/rank_0_0/artifact_shape_None_subgraph_0",
            pickle(&[CUBIN, OTHER]),
            2,
            Some("sm_80"),
        ),
        (
            "flashinfer",
            ".cache/flashinfer",
            "0.5/90a/cached_ops/k/k.so",
            library,
            2,
            Some("sm_80 sm_90"),
        ),
        (
            "deep_gemm",
            ".deep_gemm",
            "cache/kernel.k.0/kernel.cubin",
            cubin,
            1,
            Some("sm_80"),
        ),
        ("warp", ".cache/warp", "log", b"text".into(), 0, None),
    ] {
        home.write(&format!("{folder}/{file}"), &bytes);
        let row = json!([cache, home.at(folder), kernels, archs, bytes.len()]);
        expected += &format!("{row}\n");
    }
    let shown = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        format!(
            "{}\n",
            json!(["cache", "path", "kernels", "archs", "file_size"].map(|key| &row[key]))
        )
    };
    assert_eq!(
        String::from_iter(caches(&["-f", "jsonl"]).lines().map(shown)),
        expected
    );
    assert_has(&caches(&[]), "22.9 KiB");
}

#[test]
fn doctor_names_the_caches_that_it_finds() {
    let home = Scratch::new();
    home.write("jax/entry", "");
    let mut command = command();
    command.env("HOME", home.path()).env("TMPDIR", home.path());
    command.env("JAX_COMPILATION_CACHE_DIR", home.at("jax"));
    let said = Done::of(command.args(["doctor", "-f", "csv"])).ok();
    assert_eq!(
        Vec::from_iter(said.lines().filter(|it| it.starts_with("cache,"))),
        [format!("cache,jax,found,{}", home.at("jax"))]
    );
}

#[test]
fn no_output_replaces_an_entry() {
    let (folder, (name, bytes)) = (Scratch::new(), files("caches/cupy").remove(0));
    cuxray(["ls", CUBIN, "-o", &folder.write(&name, &bytes)]).refused(&[&name]);
    assert!(std::fs::read(folder.at(&name)).unwrap() == bytes);
}
