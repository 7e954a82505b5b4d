//! A profile among the inputs. It is read when a query first needs it, and then kept.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::folder;
use super::stream::read_head;
use crate::container::{Bytes, Codec, DiskFile, FileKind};
use crate::error::Fault;
use crate::profile::{self, Format, Profile};

pub struct Recording {
    pub format: Format,
    file: Arc<DiskFile>,
    profile: OnceLock<Result<Profile, Fault>>,
}

impl Recording {
    pub(super) fn of(file: &Arc<DiskFile>, bytes: &[u8]) -> Option<Self> {
        let format = may_be_profile(bytes).then(|| profile::identify(bytes))??;
        let (file, profile) = (file.clone(), OnceLock::new());
        Some(Self {
            format,
            file,
            profile,
        })
    }

    pub fn profile(&self) -> Result<&Profile, &Fault> {
        self.profile.get_or_init(|| self.read()).as_ref()
    }

    /// Reads a report at once, since its cubins are images, and hands those over.
    pub(super) fn take_cubins(&mut self) -> Result<Vec<Bytes>, Fault> {
        if self.format != Format::Ncu {
            return Ok(Vec::new());
        }
        let mut profile = self.read()?;
        let cubins = profile.cubins.drain(..).map(|it| it.bytes.into()).collect();
        self.profile = Ok(profile).into();
        Ok(cubins)
    }

    /// Whether it is a report of Nsight Systems, with an export beside it that stands for it.
    pub(super) fn is_exported(&self) -> bool {
        self.format == Format::NsysReport && self.file.path.with_extension("sqlite").is_file()
    }

    fn read(&self) -> Result<Profile, Fault> {
        let sibling = |name: &str| {
            Ok(DiskFile::new(&self.file.path.with_file_name(name))
                .map()?
                .to_vec())
        };
        profile::read(self.format, &self.file.map()?, &sibling)
    }
}

fn may_be_profile(bytes: &[u8]) -> bool {
    matches!(FileKind::of(bytes), FileKind::Other | FileKind::Compressed)
}

fn kind_once_unpacked(bytes: &[u8]) -> FileKind {
    let Some(codec) = Codec::of(bytes) else {
        return FileKind::of(bytes);
    };
    FileKind::of(
        &codec
            .unpack(bytes, usize::MAX, |mut it| read_head(&mut it).0)
            .0,
    )
}

/// Whether a file is a profile, or a folder holds some and no binary.
pub fn is_profile(path: &Path) -> bool {
    let mut has_profile = false;
    for (path, _) in folder::files(path, &mut HashSet::new()) {
        let file = DiskFile::new(&path);
        match file.map() {
            Ok(bytes) if kind_once_unpacked(&bytes) != FileKind::Other => return false,
            Ok(bytes) => has_profile |= Recording::of(&file, &bytes).is_some(),
            Err(_) => {}
        }
    }
    has_profile
}
