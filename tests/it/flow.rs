//! Source lines and loops agree with what nvdisasm said of `fixtures/flow`.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{fixture, rows};

const BUILDS: [&str; 3] = ["sm_75_rdc", "sm_90", "sm_120"];

fn recorded(build: &str, kind: &str) -> String {
    std::fs::read_to_string(fixture(&format!("flow/{build}.{kind}"))).unwrap()
}

fn select(build: &str, query: &str) -> Vec<Value> {
    rows(["sql", query, &format!("flow/{build}.cubin")])
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).unwrap()
}

/// The source columns of each instruction, from the frames that `nvdisasm -gi` prints above it.
fn recorded_lines(listing: &str) -> Vec<Value> {
    let pattern = r#"\.section\s+\.text\.([^,]+)|//## File "([^"]+)", line (\d+)|/\*(\w{4})\*/"#;
    let (mut found, mut frames, mut name, mut is_used) = (Vec::new(), Vec::new(), "", false);
    for parts in Regex::new(pattern).unwrap().captures_iter(listing) {
        if let Some(section) = parts.get(1) {
            (name, frames) = (section.as_str(), Vec::new());
        } else if let Some(file) = parts.get(2) {
            if std::mem::take(&mut is_used) {
                frames.clear();
            }
            frames.push((file.as_str(), parts[3].parse::<u64>().unwrap()));
        } else {
            let own = frames.iter().find(|frame| frame.0.starts_with("/tmp/"));
            let (inner, outer) = (frames.first(), frames.last());
            found.push(json!({
                "mangled": name, "pc": hex(&parts[4]),
                "source_file": own.map(|it| it.0), "line": own.map(|it| it.1),
                "inner_file": inner.map(|it| it.0), "inner_line": inner.map(|it| it.1),
                "kernel_line": outer.map(|it| it.1),
            }));
            is_used = true;
        }
    }
    found
}

#[test]
fn lines_equal_those_of_nvdisasm() {
    let columns = "mangled, pc, source_file, line, inner_file, inner_line, kernel_line";
    for build in BUILDS {
        let ours = select(build, &format!("select {columns} from instructions"));
        let theirs = recorded_lines(&recorded(build, "sass"));
        assert_eq!(ours.len(), theirs.len(), "{build}");
        assert!(ours.iter().any(|row| row["line"] != row["inner_line"]));
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs, "{build}");
        }
    }
}

/// By first address: how many instructions a block has, and where it leads.
type Graph = BTreeMap<u64, (u64, Vec<u64>)>;

/// A loop is a set of blocks that all reach each other, and nested loops are those that remain
/// without its header. Gives `(header, depth, instructions)`.
fn loops(graph: &Graph, within: &BTreeSet<u64>, depth: u64) -> Vec<(u64, u64, u64)> {
    let reach = |from: u64| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(block) = pending.pop() {
            let next = graph[&block].1.iter();
            pending.extend(next.filter(|&&to| within.contains(&to) && seen.insert(to)));
        }
        seen
    };
    let cycle = |block: &u64| -> BTreeSet<u64> {
        let reached = reach(*block).into_iter();
        reached.filter(|&to| reach(to).contains(block)).collect()
    };
    let mut found = Vec::new();
    for mut body in within.iter().map(cycle).collect::<BTreeSet<_>>() {
        let outside = graph.iter().filter(|(from, _)| !body.contains(from));
        let mut entries = outside.flat_map(|(_, (_, next))| next);
        if let Some(&header) = entries.find(|to| body.contains(to)) {
            found.push((header, depth, body.iter().map(|it| graph[it].0).sum()));
            body.remove(&header);
            found.extend(loops(graph, &body, depth + 1));
        }
    }
    found
}

#[test]
fn loops_equal_those_in_the_graph_of_nvdisasm() {
    for build in BUILDS {
        let (blocks, mut graphs) = (recorded(build, "blocks"), BTreeMap::<_, Graph>::new());
        for line in blocks.lines() {
            let (name, pcs) = line.split_once(' ').unwrap();
            let owner = name.trim_start_matches('$').split('$').next().unwrap();
            let pcs: Vec<_> = pcs.split(' ').map(hex).collect();
            let block = ((pcs[1] - pcs[0]) / 16 + 1, pcs[2..].to_vec());
            graphs.entry(owner).or_default().insert(pcs[0], block);
        }
        let mut theirs = Vec::new();
        for (name, graph) in graphs {
            let mut found = loops(&graph, &graph.keys().copied().collect(), 1);
            found.sort_unstable();
            theirs.extend(found.into_iter().map(|(header, depth, instrs)| {
                json!({"mangled": name, "header_pc": header, "depth": depth, "instrs": instrs})
            }));
        }
        let query = "select mangled, header_pc, depth, instrs from cfg_loops order by 1, 2";
        assert_eq!(select(build, query), theirs, "{build}");
        assert!(theirs.iter().any(|row| row["depth"] == 3), "{build}");
    }
}

#[test]
fn a_join_from_a_few_kernels_decodes_only_those() {
    for table in ["instructions", "cfg_loops", "line_pressure"] {
        let query = format!(
            "select count(*) from kernels k join {table} t on t.function_id = k.function_id
             where k.name = 'nested'"
        );
        let done = crate::support::cuxray(["sql", &query, "flow/sm_90.cubin", "--stats"]);
        assert!(done.stderr.contains(" 1 functions analysed"), "{done:?}");
    }
}
