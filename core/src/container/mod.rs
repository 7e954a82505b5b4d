//! Where images are kept: host binaries, fatbins, archives, packages and their compression.

mod archive;
mod bytes;
mod codec;
mod compression;
mod content;
pub mod cpio;
mod entry;
mod exports;
pub(crate) mod fatbin;
pub mod foreign;
mod held;
mod host;
mod kind;
pub mod manifest;
mod mapped;
mod offload;
mod platform;
pub(crate) mod pool;
pub mod riegeli;
pub mod rpm;
pub mod spool;
pub(crate) mod sqlite;
mod strings;
pub mod tar;
pub mod tree;

pub use archive::{Member, MemberData, ar_members, is_thin, zip_members};
pub use bytes::Bytes;
pub use codec::Codec;
pub use compression::{Compression, Offsets, Packed, most_unpacked};
pub use content::{Content, cubin_length, cubins_in, device_content};
pub use entry::{Entry, ImageKind};
pub use exports::Exports;
pub use held::Held;
pub use kind::FileKind;
pub use mapped::{DiskFile, changed_file};
