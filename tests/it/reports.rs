//! `ls`, `report` and `triton`. Resources are those of `cuobjdump -res-usage`, spills those of `ptxas -v`.

use serde_json::{Value, json};

use crate::support::{Done, command, cuxray, rows};

const DEMO: &str = "containers/demo.fatbin";

fn document(args: &[&str]) -> Value {
    serde_json::from_str(&cuxray([args, &["--json"]].concat()).ok()).unwrap()
}

/// Checks the `required` lists of a JSON Schema, all the way down.
fn assert_described(value: &Value, schema: &Value, root: &Value) {
    if let Some(target) = schema["$ref"].as_str() {
        return assert_described(value, root.pointer(&target[1..]).unwrap(), root);
    }
    for item in value.as_array().into_iter().flatten() {
        assert_described(item, &schema["items"], root);
    }
    let Some(fields) = value.as_object() else {
        return;
    };
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(
            fields.contains_key(name.as_str().unwrap()),
            "no {name} in {value}"
        );
    }
    for (name, field) in fields {
        assert_described(field, &schema["properties"][name], root);
    }
}

#[test]
fn ls_lists_resources_and_names_the_file_only_if_there_are_several() {
    let listed = rows(["ls", DEMO, "--kernel", "doubles"]);
    let facts = listed
        .iter()
        .map(|row| json!([row["arch"], row["regs"], row["stack"]]));
    assert_eq!(
        facts.collect::<Value>(),
        json!([["sm_80", 32, 640], ["sm_90", 32, 648]])
    );
    assert!(!cuxray(["ls", DEMO]).ok().contains(DEMO));
    assert!(cuxray(["ls", DEMO, "triton"]).ok().contains(DEMO));
}

#[test]
fn ls_nests_kernels_in_units() {
    let listed = document(&["ls", DEMO, "--kernel", "doubles"]);
    assert_eq!(listed["artifact"]["path"], DEMO);
    assert_eq!(listed["artifact"]["sha256"].as_str().unwrap().len(), 64);
    assert_eq!(listed["units"][1]["arch"], "sm_90");
    assert_eq!(
        listed["units"][1]["kernels"][0]["resources"],
        json!({"regs": 32, "stack_frame": 648, "shared_section": 0, "smem_static": 0, "local": 0, "constant": 540})
    );
    let bare = document(&["ls", "triton/cache/A7F7MF/product.cubin"]);
    assert_eq!(bare["units"][0]["label"], "product.cubin");
    assert_eq!(bare["units"][0]["cubin_sha256"], bare["artifact"]["sha256"]);
}

#[test]
fn the_schema_describes_the_documents() {
    let schema = document(&["schema"]);
    assert_described(&document(&["ls", DEMO]), &schema, &schema);
    let triton = &schema["$defs"]["triton_document"];
    assert_described(&document(&["triton", "triton/cache"]), triton, &schema);
}

#[test]
fn triton_finds_the_cache_and_says_what_it_left_out() {
    let mut triton = command();
    triton
        .env("TRITON_CACHE_DIR", "triton/cache")
        .args(["triton", "--top", "1"]);
    let text = Done::of(&mut triton).ok();
    assert!(
        text.contains("spills 1.8 KiB") && text.contains("--all"),
        "{text}"
    );
    assert!(!text.contains("triton_poi"), "{text}");
    cuxray(["triton", "no/such/cache"]).refused(&["no/such/cache"]);
}
