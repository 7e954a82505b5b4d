//! What tells one variant of a kernel from the others.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::ingest::Image;

/// Triton's IR of the largest kernels has a few megabytes.
const MOST_IR_BYTES: u64 = 32 << 20;

impl Image {
    /// Each as `NAME=VALUE`: the macros that it was compiled with here, or what its cache or its path says.
    pub fn defines(&self) -> Vec<String> {
        if let Some(assembled) = &self.assembled {
            return assembled.job.configuration.defines.clone();
        }
        let mut labels = in_path(&self.file.path);
        if labels.is_empty() && self.file.sidecar.is_some() && self.file.parent_id.is_none() {
            labels = tiles(&ir_beside(Path::new(&self.file.path)).unwrap_or_default());
        }
        let launch = (self.file.sidecar.iter()).flat_map(|it| {
            [
                ("num_warps", Some(it.num_warps)),
                ("num_stages", it.num_stages),
            ]
        });
        for (name, value) in launch.filter_map(|(name, value)| Some((name, value?))) {
            labels.retain(|it| it.0 != name);
            labels.push((name.into(), value.to_string()));
        }
        Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}={value}")))
    }
}

/// As in `BM=64,BN=128.cubin`, or in a folder of such a name.
fn in_path(path: &str) -> Vec<(String, String)> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([A-Za-z_]\w*)=([\w.-]+)$").unwrap());
    let stem = path.rsplit_once('.').map_or(path, |it| it.0);
    let labels = |part: &str| -> Option<Vec<_>> {
        let label = |it| LABEL.captures(it).map(|it| (it[1].into(), it[2].into()));
        part.split(',').map(label).collect()
    };
    stem.rsplit(['/', '\\', '!'])
        .take(2)
        .find_map(labels)
        .unwrap_or_default()
}

/// The earlier stage comes first, since the later one merges ranges of the same length.
fn ir_beside(cubin: &Path) -> Option<String> {
    let is_small = |path: &&std::path::PathBuf| {
        path.metadata()
            .is_ok_and(|it| it.is_file() && it.len() <= MOST_IR_BYTES)
    };
    let stages = ["source", "ttir"].map(|it| cubin.with_extension(it));
    fs::read_to_string(stages.iter().find(is_small)?).ok()
}

/// A cache does not keep the values of `constexpr` parameters, but its IR has the length of each `tl.arange`,
/// under the variable that it went into.
fn tiles(ir: &str) -> Vec<(String, String)> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%(\w+?)(?:_\d+)? = tt\.make_range .*: tensor<(\d+)x").unwrap()
    });
    let mut tiles = Vec::<(String, String)>::new();
    for range in RANGE.captures_iter(ir) {
        let name = match &range[1] {
            "xindex" => "XBLOCK",
            "yindex" => "YBLOCK",
            "zindex" => "ZBLOCK",
            "r0_base" | "r0_index" => "R0_BLOCK",
            unnamed if unnamed.starts_with(|it: char| it.is_ascii_digit()) => "tile",
            name => name,
        };
        let numbered = (2..).map(|nth| format!("{name}{nth}"));
        let mut names = [name.to_owned()].into_iter().chain(numbered);
        let free = names.find(|name| tiles.iter().all(|it| it.0 != *name));
        tiles.extend(free.map(|name| (name, range[2].into())));
    }
    tiles
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(labels: Vec<(String, String)>) -> String {
        Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    #[test]
    fn ranges_are_named_after_their_variables() {
        let range = |name, end| {
            format!(
                "%{name} = tt.make_range {{end = {end} : i32, start = 0 : i32}} : tensor<{end}xi32> loc(#loc5)\n"
            )
        };
        let ranges = [
            ("rows_3", 64),
            ("rows_9", 64),
            ("xindex", 8),
            ("12", 32),
            ("15", 16),
        ];
        let ir = String::from_iter(ranges.map(|(name, end)| range(name, end)));
        assert_eq!(
            spelled(tiles(&ir)),
            "rows=64 rows2=64 XBLOCK=8 tile=32 tile2=16"
        );
    }

    #[test]
    fn only_a_whole_name_is_a_list_of_labels() {
        assert_eq!(spelled(in_path("out/BM=64,T=half.cubin")), "BM=64 T=half");
        assert_eq!(spelled(in_path("out/BM=64/gemm.cubin")), "BM=64");
        assert_eq!(spelled(in_path("a=1/b/c,d=2.cubin")), "");
    }
}
