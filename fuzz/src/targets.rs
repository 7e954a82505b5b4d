//! One function for each fuzz target.

use std::hint::black_box as used;
use std::io::Write;

use crate::arch::Dim3;
use crate::cubin::Elf;
use crate::cubin::elf::SECTION_HEADER_BYTES;
use crate::facts;
use crate::ingest::{LaunchOptions, OpenFunction};
use crate::profile::{self, Format};
use crate::sass::Word;

/// The cubin into which the targets for one section put their input.
const CUBIN: &[u8] = include_bytes!("../../fixtures/flow/sm_90.cubin");
const SMS: [u8; 11] = [70, 75, 80, 86, 89, 90, 100, 103, 107, 110, 120];
const BLOCKS: [[u32; 3]; 4] = [[256, 1, 1], [16, 16, 1], [3, 5, 7], [1, 1, 1]];

/// Fatbins, host binaries and their archives, with their compression.
pub fn fatbin(data: &[u8]) {
    whole_file("input", data, facts::of_resources);
}

/// Packages and container images. They are tried under gzip too, where the fuzzer could not keep
/// a checksum right, since an archive in a stream is read in another way.
pub fn package(data: &[u8]) {
    for file in [data.to_vec(), gzip(data)] {
        facts::images("input", file)
            .iter()
            .for_each(|it| facts::of_image(it));
    }
}

/// An entry of any JIT cache. Some are known only by their names.
pub fn cache_entry(data: &[u8]) {
    let jax = format!("jit_f-{:064}-cache", 0);
    for (path, file) in [
        ("ComputeCache/0123456789abcd", data.to_vec()),
        ("f.nbc", data.to_vec()),
        (&jax, gzip(data)),
    ] {
        facts::images(path, file)
            .iter()
            .for_each(|it| facts::of_image(it));
    }
}

pub fn cubin(data: &[u8]) {
    whole_file("input.cubin", data, all_facts);
}

pub fn ptx_text(data: &[u8]) {
    whole_file("input.ptx", data, all_facts);
}

pub fn sass_text(data: &[u8]) {
    whole_file("input.sass", data, all_facts);
}

/// The attributes of the module, and of a kernel with an indirect branch.
pub fn nv_info(data: &[u8]) {
    let cubin = with_section(CUBIN, ".nv.info", data);
    let cubin = with_section(&cubin, ".nv.info.switched", data);
    one_function(cubin, "switched", None, all_facts);
}

pub fn line_table(data: &[u8]) {
    let cubin = with_section(CUBIN, ".debug_line", data);
    one_function(cubin, "spilling", None, |function, _| {
        let lines = function.lines();
        for pc in (0..function.code_size() as u32).step_by(Word::SIZE) {
            used(lines.at(pc));
        }
    });
}

/// The first word picks the architecture and the block. The rest is a kernel's code.
pub fn sass_words(data: &[u8]) {
    let Some((&[sm, block, ..], code)) = data.split_first_chunk::<{ Word::SIZE }>() else {
        return;
    };
    const SM_IN_ELF_FLAGS: usize = 49;
    let mut cubin = with_section(CUBIN, ".text.switched", code);
    cubin[SM_IN_ELF_FLAGS] = SMS.into_iter().find(|&it| it >= sm).unwrap_or(SMS[0]);
    let block = BLOCKS.get(usize::from(block % 8)).copied().map(Dim3);
    one_function(cubin, "switched", block, facts::of_code);
}

pub fn torch_trace(data: &[u8]) {
    profile_as(Format::Torch, data);
}

pub fn ncu_report(data: &[u8]) {
    profile_as(Format::Ncu, data);
}

/// The CSV files of both Nsight tools.
pub fn nsight_csv(data: &[u8]) {
    profile_as(Format::NsysCsv, data);
    profile_as(Format::NcuCsv, data);
}

fn gzip(data: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packer
        .write_all(data)
        .and_then(|()| packer.finish())
        .unwrap()
}

fn profile_as(format: Format, data: &[u8]) {
    // The Parquet decoder's panics are caught, but the fuzzer would stop at them.
    if !data.starts_with(b"PAR1") {
        used(profile::identify(data));
    }
    let Ok(profile) = profile::read(format, data, &|_| Ok(Vec::new())) else {
        return;
    };
    assert!(profile.launches.is_sorted_by_key(|launch| launch.start_ns));
    assert!([0, profile.launches.len()].contains(&profile.details.len()));
    for launch in &profile.launches {
        let config = &profile.configs[launch.config as usize];
        used(config.cubin.map(|index| &profile.cubins[index as usize]));
        used(launch.op.map(|index| &profile.ops[index as usize]));
        assert!(launch.count > 0 && launch.duration_ns.is_none_or(|ns| ns >= 0));
    }
}

fn all_facts(function: &OpenFunction, launch: &LaunchOptions) {
    facts::of_name(function);
    facts::of_resources(function, launch);
    facts::of_code(function, launch);
    facts::of_ptx(function);
}

fn whole_file(path: &str, data: &[u8], ask: fn(&OpenFunction, &LaunchOptions)) {
    for image in facts::images(path, data.to_vec()) {
        facts::of_image(&image);
        image
            .functions()
            .iter()
            .for_each(|it| ask(it, &LaunchOptions::default()));
    }
}

fn one_function(
    cubin: Vec<u8>,
    name: &str,
    block: Option<Dim3>,
    ask: fn(&OpenFunction, &LaunchOptions),
) {
    let launch = LaunchOptions {
        block,
        ..LaunchOptions::default()
    };
    for image in facts::images("input.cubin", cubin) {
        facts::of_image(&image);
        let functions = image.functions();
        ask(
            functions.iter().find(|it| it.mangled() == name).unwrap(),
            &launch,
        );
    }
}

/// A copy of `cubin` in which one section holds `data`.
fn with_section(cubin: &[u8], name: &str, data: &[u8]) -> Vec<u8> {
    let elf = Elf::parse(cubin.to_vec().into()).unwrap();
    let header = elf.section_table.start + elf.find(name).unwrap() * SECTION_HEADER_BYTES;
    let offset_and_size = [cubin.len(), data.len()].map(|it| (it as u64).to_le_bytes());
    let mut copy = [cubin, data].concat();
    copy[header + 24..header + 40].copy_from_slice(offset_and_size.as_flattened());
    copy
}
