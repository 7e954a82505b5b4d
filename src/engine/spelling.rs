//! Finds the name that was meant by one that does not exist.

/// Words of our names, each with other ways to say it. All are in the singular.
const WORDS: [(&str, &[&str]); 9] = [
    ("reg", &["register", "nreg", "gpr"]),
    ("smem", &["shared_memory", "shared_mem", "shmem"]),
    ("instr", &["instruction", "inst", "insn"]),
    ("arch", &["architecture"]),
    ("param", &["parameter"]),
    ("max", &["maximum"]),
    ("pct", &["percent", "percentage"]),
    ("dynamic", &["dyn"]),
    ("function", &["func", "fn"]),
];

/// Words that add nothing to a name.
const FILLERS: [&str; 7] = ["num", "n", "number", "of", "count", "used", "usage"];

/// Whole names, each with what else it is called, in the words above.
const NAMES: [(&str, &str); 18] = [
    ("regs", "reg_per_thread"),
    ("smem", "shared smem_byte smem_size static_smem"),
    (
        "name",
        "kernel kernel_name function function_name demangled",
    ),
    ("mangled", "symbol"),
    ("path", "file filename file_name library"),
    ("arch", "target cc compute_capability"),
    ("threads", "block_size blocksize thread_per_block"),
    ("stack", "stack_size stack_frame local_memory lmem"),
    ("spill_bytes", "spill spilled"),
    ("bank_ways", "bank_conflict conflict"),
    ("opcode", "op mnemonic"),
    ("pc", "address addr offset"),
    ("line", "lineno line_no"),
    ("spill_sites", "spill"),
    ("instructions", "sass"),
    ("ptx_instructions", "ptx"),
    ("findings", "advice"),
    ("images", "cubin"),
];

/// `; did you mean …?` with the known name that is nearest to `wrong`, or nothing if none is near.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, known).map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}

/// A name that says the same in other words comes before a slip of the fingers, and that before a longer or shorter name.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let said = words(&wrong);
    let phrase = said.join("_");
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let (its, edits) = (words(&name), strsim::osa_distance(&wrong, &name));
        let tests = [
            !said.is_empty() && is_within(&said, &its) && is_within(&its, &said),
            (NAMES.iter()).any(|it| it.0 == name && it.1.split(' ').any(|other| other == phrase)),
            edits <= wrong.len().div_ceil(3),
            phrase.len() > 2 && is_within(&said, &its),
            name.len().min(wrong.len()) > 3 && (name.contains(&wrong) || wrong.contains(&name)),
        ];
        Some((tests.iter().position(|&holds| holds)?, edits))
    };
    let near = (known.into_iter()).filter_map(|name| Some((distance(name)?, name)));
    Some(near.min_by_key(|it| it.0)?.1)
}

fn is_within(some: &[String], all: &[String]) -> bool {
    some.iter().all(|word| all.contains(word))
}

/// Those of a name in lower case: in the singular, as we spell them, and without fillers.
fn words(name: &str) -> Vec<String> {
    let singular = |word: &str| match word.strip_suffix('s') {
        Some(stem) if !stem.ends_with('s') => format!("_{stem}_"),
        _ => format!("_{word}_"),
    };
    let mut name: String = name.split(['_', '-', ' ']).map(singular).collect();
    for (ours, others) in WORDS {
        for other in others {
            let other = format!("_{}_", other.replace('_', "__"));
            name = name.replace(&other, &format!("_{ours}_"));
        }
    }
    (name.split('_'))
        .filter(|word| !word.is_empty() && !FILLERS.contains(word))
        .map(String::from)
        .collect()
}
