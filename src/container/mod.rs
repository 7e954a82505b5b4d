//! Where images are kept: host binaries, fatbins, archives and their compression.

mod archive;
mod bytes;
mod compression;
mod content;
mod entry;
mod fatbin;
mod host;
mod kind;
mod pool;

pub use archive::{Member, MemberData, ar_members, zip_members};
pub use bytes::Bytes;
pub use compression::{Compression, Packed};
pub use content::{Content, device_content};
pub use entry::{Entry, ImageKind};
pub use kind::FileKind;
