//! The order of modules in `docs/architecture.md` holds.

use regex::Regex;
use walkdir::WalkDir;

use crate::support::root;

/// The modules in the first column of the page's table, from the top.
fn documented_order() -> Vec<String> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let cells = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let names = cells.flat_map(|cell| cell.split(['`', ',', ' ']));
    names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    let order = documented_order();
    let rank = |module: &str| order.iter().position(|known| known == module);
    let used = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let engine = Regex::new(r"\b(arrow|datafusion|tokio|parquet)::").unwrap();
    let source = root().join("src");
    for entry in WalkDir::new(&source).into_iter().flatten() {
        let file = entry.path().strip_prefix(&source).unwrap();
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let module = file
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("{module} is not documented"));
        let text = std::fs::read_to_string(entry.path()).unwrap();
        for paths in used.captures_iter(&text) {
            for path in paths[1].split(['{', ',', '}']) {
                let other = path.trim().split("::").next().unwrap();
                let is_above = rank(other).is_some_and(|rank| rank <= own);
                assert!(
                    other.is_empty() || is_above,
                    "{} uses {other}",
                    file.display()
                );
            }
        }
        assert!(
            Some(own) >= rank("schema") || !engine.is_match(&text),
            "{} uses the engine",
            file.display()
        );
    }
}
