//! Device code that programs and objects hold in other ways than in a fatbin, and what they export.

use crate::packages::{assert_adds_up, lines};
use crate::support::{Scratch, assert_has, cuxray, read, zip_of};

#[test]
fn ptx_that_is_held_as_a_string() {
    let (folder, ptx) = (
        Scratch::new(),
        "triton/cache/XXMZND/triton_poi_fused_add_0.ptx",
    );
    let query = "select name, arch, count(*) from ptx_instructions where name <> 'add_one' group by name, arch";
    let (host, text) = (read("containers/linked.so"), read(ptx));
    let expected = lines(query, ptx);
    assert_eq!(expected.len(), 1);
    for next in ["\0", "the next string; }"] {
        let program = [&host, &text, next.as_bytes()].concat();
        let input = folder.write("program", &program);
        assert_eq!(lines(query, &input), expected);
        assert_adds_up(&input, program.len());
    }
    let cut = [
        &host,
        &text[..memchr::memmem::find(&text, b"ret;").unwrap()],
    ]
    .concat();
    cuxray(["ls", &folder.write("program", cut)]).refused(&["truncated", "PTX at"]);
}

#[test]
fn code_that_is_left_for_the_linker_is_an_opaque_image() {
    for (object, image) in [("offload_lto.o", "lto_ir,80"), ("gcc_lto.o", "unknown,")] {
        let input = format!("programs/{object}");
        assert_eq!(lines("select kind, sm from images", &input), [image]);
        assert_adds_up(&input, read(&input).len());
        let folder = Scratch::new();
        folder.write("k.cubin", read("cubins/resources.sm_80.cubin"));
        folder.write(object, read(&input));
        assert_eq!(
            cuxray(["gate", folder.dir(), "regs<=255"]).code,
            2,
            "{object}"
        );
    }
}

#[test]
fn a_thin_archive_of_an_archive() {
    assert_eq!(
        lines(
            "select distinct path from images order by 1",
            "programs/thin.a"
        ),
        [
            "programs/thin.a!../containers/rdc.o",
            "programs/thin.a!../containers/static.a!plain.o"
        ]
    );
}

#[test]
fn a_file_counts_once_though_thin_archives_name_it() {
    let (folder, thin, object) = (
        Scratch::new(),
        read("containers/thin.a"),
        read("containers/plain.o"),
    );
    let named = [folder.write("a.a", &thin), folder.write("b.a", &thin)];
    let own = folder.write("plain.o", &object);
    let query = "select distinct path from images";
    assert_eq!(lines(query, folder.dir()), [own]);
    assert_adds_up(folder.dir(), 2 * thin.len() + object.len());
    assert_eq!(
        cuxray(["sql", query, &named[0], &named[1], "-f", "csv"]).ok(),
        format!("path\n{}!plain.o\n", named[0])
    );
}

/// `nm -D` lists the kernel in `open.sm_80.so`, and not in `hidden.so`.
#[test]
fn a_kernel_is_exported_if_the_dynamic_linker_sees_it() {
    for (input, expected) in [
        ("programs/open.sm_80.so", "true"),
        ("programs/hidden.so", "false"),
        ("containers/plain.o", "false"),
        ("containers/zstd.fatbin", "false"),
        ("containers/windows.dll", "unknown"),
    ] {
        let query = "select distinct coalesce(cast(is_exported as text), 'unknown') from kernels";
        assert_eq!(lines(query, input), [expected], "{input}");
    }
}

#[test]
fn two_libraries_that_export_one_kernel_clash() {
    let gate = |other: &str| {
        cuxray([
            "gate",
            "programs/open.sm_80.so",
            other,
            "--stock",
            "no_symbol_clashes",
        ])
    };
    let clash = gate("programs/open.sm_90.so");
    assert_eq!(clash.code, 1, "{clash:?}");
    assert_has(&clash.stdout, "also exported by programs/open.sm_90.so");
    gate("programs/hidden.so").ok();
    let (folder, library) = (Scratch::new(), read("programs/open.sm_80.so"));
    gate(&folder.write(
        "k.whl",
        zip_of(&[("libk.so", &library), ("libk.so.1", &library)]),
    ))
    .ok();
    gate("containers/windows.dll").refused(&["exports are not known"]);
}
