//! Matches the platforms of container images, such as `linux/arm64/v8`, in any usual spelling.

pub const NATIVE: &str = match cfg!(target_arch = "aarch64") {
    true => "linux/arm64",
    false => "linux/amd64",
};

/// The first with the wanted variant, else the first where one of the two names no variant.
pub fn best(platforms: &[&str], wanted: &str) -> Option<usize> {
    let (machine, variant) = normal(wanted);
    let known = Vec::from_iter(platforms.iter().map(|it| normal(it)));
    let find =
        |fits: &dyn Fn(&str) -> bool| (known.iter()).position(|it| it.0 == machine && fits(&it.1));
    find(&|it| it == variant).or_else(|| find(&|it| it.is_empty() || variant.is_empty()))
}

/// The system with the processor, and the variant unless that is the processor's first.
fn normal(platform: &str) -> (String, String) {
    let platform = platform.to_ascii_lowercase();
    let (os, rest) = platform.split_once('/').unwrap_or(("linux", &platform));
    let (processor, variant) = rest.split_once('/').unwrap_or((rest, ""));
    let (processor, variant) = match (processor, variant.trim_start_matches('v')) {
        ("amd64" | "x86_64" | "x86-64", "1") => ("amd64", ""),
        ("x86_64" | "x86-64", variant) => ("amd64", variant),
        ("arm64" | "aarch64", "8" | "8.0") => ("arm64", ""),
        ("aarch64", variant) => ("arm64", variant),
        ("armhf", _) | ("arm", "") => ("arm", "7"),
        ("armel", _) => ("arm", "6"),
        ("i386", _) => ("386", ""),
        other => other,
    };
    (format!("{os}/{processor}"), variant.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_has_several_spellings() {
        let known = [
            "linux/amd64/v3",
            "linux/amd64",
            "linux/arm64",
            "linux/arm/v7",
        ];
        for (wanted, expected) in [
            ("linux/amd64", Some(1)),
            ("Linux/x86_64/v1", Some(1)),
            ("linux/amd64/v2", Some(1)),
            ("linux/amd64/v3", Some(0)),
            ("linux/arm64/v8", Some(2)),
            ("aarch64", Some(2)),
            ("linux/arm", Some(3)),
            ("linux/arm/v6", None),
            ("windows/amd64", None),
        ] {
            assert_eq!(best(&known, wanted), expected, "{wanted}");
        }
    }
}
