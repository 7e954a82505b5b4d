//! The `images` table.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Cell, Rows, Table};
use crate::binary::hex;
use crate::container::ImageKind;
use crate::ingest::OpenImage;

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, ()> {
    rows: |_| vec![()],
    columns: &[
        ("kind", |image, _| image.entry.kind.name().into()),
        ("sm", |image, _| {
            image.entry.target.map(|target| target.sm).into()
        }),
        ("relocatable", |image, _| image.is_relocatable().into()),
        ("compression", |image, _| {
            image.entry.payload.compression.name().into()
        }),
        ("size", |image, _| image.size().into()),
        ("assembled_with", |image, _| {
            image
                .assembled
                .as_ref()
                .map(|made| made.job.to_string())
                .into()
        }),
        ("file_size", |image, _| image.entry.file_size.into()),
        ("file_offset", |image, _| image.entry.file_offset.into()),
        ("host_section", |image, _| {
            image.entry.host_section.as_deref().into()
        }),
        ("toolkit", |image, _| {
            image
                .header()
                .and_then(|header| Some(header.toolkit?.to_string()))
                .into()
        }),
        ("ptx_version", |image, _| ptx_version(image).into()),
        ("virtual_arch", |image, _| {
            virtual_arch(image.header().and_then(|header| header.virtual_sm))
        }),
        ("compiler_options", |image, _| {
            compiler_options(image).into()
        }),
        ("translation_unit", |image, _| {
            image.translation_unit().into()
        }),
        ("has_line_info", |image, _| {
            image
                .cubin()
                .map(|cubin| cubin.elf.find(".debug_line").is_some())
                .into()
        }),
        ("global_size", |image, _| {
            image.cubin().map(|cubin| cubin.global_size()).into()
        }),
        ("sha256", |image, _| {
            image
                .bytes()
                .map(|bytes| hex(&Sha256::digest(bytes)))
                .into()
        }),
        ("elf_flags", |image, _| {
            image.header().map(|header| header.flags).into()
        }),
        ("elf_os_abi", |image, _| {
            image.header().map(|header| header.os_abi).into()
        }),
        ("elf_abi_version", |image, _| {
            image.header().map(|header| header.abi_version).into()
        }),
    ],
});

pub(super) fn virtual_arch(sm: Option<u32>) -> Cell<'static> {
    sm.map(|sm| format!("compute_{sm}")).into()
}

fn ptx_version(image: &OpenImage) -> Option<String> {
    let (major, minor) = image
        .entry
        .version
        .filter(|_| image.entry.kind == ImageKind::Ptx)?;
    Some(format!("{major}.{minor}"))
}

fn compiler_options(image: &OpenImage) -> Option<&str> {
    let noted = image.header().and_then(|header| {
        header
            .note_of("ptxas")
            .or(header.notes.last())?
            .options
            .as_deref()
    });
    noted.or(image.entry.options.as_deref())
}
