//! A query pays for what it reads. Lost pushdown changes no row, so these tests count the work.

use crate::support::cuxray;

/// Two cubins, for sm_80 and sm_90, of six kernels each; and one of four for sm_80.
const INPUTS: [&str; 2] = ["containers/demo.fatbin", "cubins/resources.sm_80.cubin"];

/// Images read and functions analysed.
#[track_caller]
fn work(query: &str, flags: &[&str]) -> (u32, u32) {
    let done = cuxray([&["sql", query, "--stats"], &INPUTS[..], flags].concat());
    assert_eq!(done.code, 0, "{}", done.stderr);
    let numbers: Vec<_> = done
        .stderr
        .split(' ')
        .filter_map(|word| word.parse().ok())
        .collect();
    (numbers[0], numbers[1])
}

#[test]
fn a_projection_skips_what_it_does_not_name() {
    assert_eq!(work("select spill_bytes from kernels", &[]), (3, 16));
    assert_eq!(
        work("select name, regs, stack, occupancy_pct from kernels", &[]),
        (3, 0)
    );
    assert_eq!(
        work("select arch, size, compression from images", &[]),
        (0, 0)
    );
    assert_eq!(work("select * from files", &[]), (0, 0));
}

#[test]
fn a_filter_on_path_or_arch_unpacks_no_other_image() {
    assert_eq!(
        work("select spill_bytes from kernels where arch = 'sm_90'", &[]),
        (1, 6)
    );
    assert_eq!(
        work(
            "select spill_bytes from kernels where path like '%.cubin'",
            &[]
        ),
        (1, 4)
    );
    assert_eq!(
        work("select spill_bytes from kernels", &["--arch", "sm_90"]),
        (1, 6)
    );
    assert_eq!(
        work("select * from attributes where arch = 'sm_90'", &[]),
        (1, 0)
    );
}

#[test]
fn a_join_on_two_keys_unpacks_no_image_between_those_that_it_names() {
    let query = "select spill_bytes from (values (1, 1000000), (3, 3000000)) v(i, f) \
        join kernels on image_id = i and function_id = f";
    assert_eq!(work(query, &[]), (2, 2));
}

#[test]
fn a_filter_on_a_cheap_column_analyses_no_other_function() {
    assert_eq!(
        work(
            "select 1 from kernels where spill_bytes > 0 and name ~ 'doubles'",
            &[]
        ),
        (3, 2)
    );
    assert_eq!(
        work("select * from spill_sites", &["--kernel", "doubles"]),
        (3, 2)
    );
    assert_eq!(
        work("select spill_bytes from kernels where smem > 0", &[]),
        (3, 1)
    );
}

#[test]
fn a_table_about_machine_code_unpacks_no_ptx() {
    let with_ptx = ["containers/zstd.fatbin"];
    assert_eq!(work("select regs from kernels", &with_ptx), (5, 0));
    assert_eq!(work("select regs from functions", &with_ptx), (6, 0));
}

#[test]
fn a_limit_stops_early() {
    assert_eq!(work("select spill_bytes from kernels limit 1", &[]).0, 1);
}

#[test]
fn a_join_analyses_only_the_kernels_that_it_matches() {
    for query in [
        "select pc from spill_sites s join kernels k using (function_id) where k.stack > 600",
        "select pc from kernels k join spill_sites s using (function_id) where k.stack > 600",
        "select pc from spill_sites where function_id in (select function_id from kernels order by stack desc limit 2)",
    ] {
        assert_eq!(work(query, &[]).1, 2, "{query}");
    }
}
