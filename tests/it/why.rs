//! `why`, on kernels whose source marks the line at which an address is lost.

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, cuxray, document, read, rows, words};

const WHY: &str = "why slices/addresses.fatbin --threads 32,8";

fn slices(flags: &str) -> Vec<Value> {
    let found = document(&words(&format!("{WHY} {flags}")));
    let of_kernels = found["results"].as_array().unwrap().iter();
    (of_kernels.flat_map(|it| it["slices"].as_array().unwrap().clone())).collect()
}

fn loss(slice: &Value) -> &Value {
    let chain = slice["chain"].as_array().unwrap();
    let losses = Vec::from_iter(chain.iter().filter(|it| it["degrades_here"] == true));
    assert_eq!(losses.len(), 1, "{slice}");
    assert_eq!(losses[0]["addr"], slice["first_degradation"]);
    losses[0]
}

#[test]
fn knowledge_is_lost_on_the_marked_line() {
    let source = String::from_utf8(read("slices/addresses.cu")).unwrap();
    let (mut kernel, mut marks) = ("", 0);
    for (number, line) in (1..).zip(source.lines()) {
        if let Some(rest) = line.strip_prefix("KERNEL(") {
            kernel = rest.split(')').next().unwrap();
        }
        let Some((_, cause)) = line.split_once("// lost: ") else {
            continue;
        };
        let found = slices(&format!("--kernel ^{kernel}$"));
        assert_eq!(found.len(), 3, "{kernel} has one for each target");
        for slice in &found {
            assert_eq!(
                (&slice["cause"], &loss(slice)["line"]),
                (&json!(cause), &json!(number)),
                "{kernel}"
            );
            assert_eq!(slice["is_complete"], kernel != "long_chain");
        }
        marks += 1;
    }
    assert_eq!(marks, 5);
}

/// The Python cuxray 0.6.0 gives these addresses for the kernel `stride`.
#[test]
fn the_chain_runs_back_from_the_access() {
    let slice = &slices("--kernel stride --arch sm_90")[0];
    let chain = slice["chain"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(chain.iter().map(|it| &it["addr"])),
        [112, 80, 48, 32, 16]
    );
    assert_eq!(
        (&slice["target"]["addr"], &slice["target"]["mem"]),
        (&json!(128), &json!("R2.64"))
    );
    assert_eq!(
        loss(slice)["sources"],
        json!({"R5": "threadIdx.x", "UR4": "arg2"})
    );
}

#[test]
fn a_value_is_named_only_after_an_argument_that_it_is() {
    let query =
        "select value from slices where value like $$%byte%$$ and text not like $$%c[0x0]%$$";
    assert_eq!(
        rows(["sql", query, "slices/addresses.fatbin"]),
        [Value::Null; 0]
    );
}

#[test]
fn a_load_that_only_steers_a_loop_is_in_the_slice() {
    for slice in slices("--kernel paths") {
        assert_eq!(loss(&slice)["opcode"], "LDG.E");
    }
}

#[test]
fn a_known_address_is_written_as_in_the_source() {
    let known = format!("{WHY} --kernel known --arch sm_90");
    assert_has(&cuxray(words(&known)).ok(), "is known");
    let store = rows(words(
        "sql 'select pc from accesses' slices/addresses.fatbin --kernel known --arch sm_90",
    ));
    let pc = store[0]["pc"].as_u64().unwrap();
    for addr in [format!("{pc:#x}"), format!("{pc:04x}")] {
        let said = cuxray(words(&format!("{known} --addr {addr}"))).ok();
        assert_has(&said, "4 * threadIdx.x + 256 * threadIdx.y + arg0");
        assert_has(&said, "a request takes 4.0 sectors");
    }
}

#[test]
fn text_marks_the_loss_and_says_what_settles_it() {
    let said = cuxray(words(&format!("{WHY} --kernel stride --arch sm_90"))).ok();
    let marked = said.lines().find(|it| it.contains("lost here")).unwrap();
    assert_has(marked, "IMAD R5, R5, UR4, RZ");
    assert_has(&said, "R5 = threadIdx.x and UR4 = arg2");
    assert_has(
        &cuxray(words("why slices/addresses.fatbin --kernel known")).ok(),
        "--threads X,Y",
    );
    assert_has(
        &cuxray(words(&format!("{WHY} --top 1"))).ok(),
        "17 more are not shown",
    );
}

#[test]
fn what_cannot_be_explained_is_refused() {
    for format in ["table", "json", "csv"] {
        cuxray(words(&format!("{WHY} --addr 0x0 -f {format}"))).refused(&["access at --addr"]);
    }
    cuxray(words(&format!("{WHY} --addr here"))).refused(&["hexadecimal"]);
    cuxray(words(&format!("{WHY} --kernel nosuch"))).refused(&["no function matches"]);
    cuxray(["why", "tune/pressure.ptx"]).refused(&["machine code"]);
    let folder = Scratch::new();
    cuxray([
        "export",
        "slices/addresses.fatbin",
        "--to",
        folder.dir(),
        "--tables",
        "all",
    ])
    .ok();
    cuxray(["why", folder.dir()]).refused(&["needs the binary itself"]);
}
