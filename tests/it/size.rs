//! `cuxray size`. Its queries have their expected rows in `tests/sql/size.slt`.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{cuxray, fixture, rows};

const DEMO: &str = "containers/demo.fatbin";

fn document(args: &[&str]) -> Value {
    serde_json::from_str(&cuxray([&["size", "--json"], args].concat()).ok()).unwrap()
}

fn sum(list: &Value, field: &str) -> u64 {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].as_u64().unwrap()).sum()
}

#[test]
fn the_parts_of_a_wheel_add_up_to_its_size() {
    let mut wheel = zip::ZipWriter::new(tempfile::NamedTempFile::new().unwrap());
    for member in [DEMO, "cubins/spills.sm_90a.cubin", "src/spills.cu"] {
        let options = zip::write::SimpleFileOptions::default();
        wheel.start_file(member, options).unwrap();
        wheel
            .write_all(&std::fs::read(fixture(member)).unwrap())
            .unwrap();
    }
    let wheel = wheel.finish().unwrap();
    let length = wheel.as_file().metadata().unwrap().len();
    let size = document(&[wheel.path().to_str().unwrap()]);
    let device = size["device_file_size"].as_u64().unwrap();
    assert_eq!(size["file_size"], length);
    assert_eq!(size["host_file_size"], length - device);
    assert_eq!(sum(&size["categories"], "file_size"), device);
    // Only one fatbin's header is in no component.
    assert!((device - 24..=device).contains(&sum(&size["components"], "file_size")));
    assert_eq!(size["libraries"].as_array().unwrap().len(), 2);
}

#[test]
fn each_image_is_unpacked_once() {
    let images = rows(["sql", "select 1 from images", DEMO]).len();
    for format in ["table", "json"] {
        let told = cuxray(["size", DEMO, "--stats", "-f", format]).stderr;
        assert!(told.contains(&format!(" {images} images read")), "{told}");
    }
}

#[test]
fn filters_pick_functions_and_leave_the_totals() {
    let (all, some) = (document(&[DEMO]), document(&[DEMO, "-r", "ARRAY_ONLY"]));
    assert_eq!(some["total_kernels"], 1);
    assert_eq!(some["categories"], all["categories"]);
    assert_eq!(document(&[DEMO, "-k", "array_only"]), some);
    let one = document(&[DEMO, "-a", "sm_80"]);
    assert_eq!(
        one["architectures"],
        json!({"sm_80": all["architectures"]["sm_80"]})
    );
    assert_eq!(
        one["architectures"]["sm_80"]["file_size"],
        sum(&one["categories"], "file_size")
    );
}

#[test]
fn the_shown_sql_gives_the_same_rows() {
    let flags = ["-s", "stack", "-n", "3", "-a", "sm_90"];
    let sql = cuxray([&["size", DEMO, "--show-sql", "-f", "csv"], &flags[..]].concat()).ok();
    let listed = rows([&["size", DEMO], &flags[..]].concat());
    assert_eq!(listed[0]["stack"], 648);
    assert_eq!(rows(["sql", &sql, DEMO]), listed);
}

#[test]
fn an_unknown_gpu_is_refused() {
    cuxray(["size", DEMO, "-d", "H1000"]).refused(&["H1000", "H100"]);
}
