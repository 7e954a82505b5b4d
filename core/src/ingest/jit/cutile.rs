//! cuTile's cache: a SQLite database with a cubin in each row.

use super::{Images, JitCache, in_user_cache, variable};
use crate::container::sqlite::{Database, check_length, fault};
use crate::error::Fault;
use crate::names::file_name;

pub const CACHE: JitCache = JitCache::new("cutile", || {
    let on_windows = || Some(variable("LOCALAPPDATA")?.join("cutile-python"));
    (variable("CUDA_TILE_CACHE_DIR").or_else(on_windows)).or_else(|| in_user_cache("cutile-python"))
})
.with_entries(claims, read);

/// The first page holds the text that made the table. Without that only its folder can tell, since
/// many programs have a `cache.db`.
fn claims(path: &str, head: &[u8]) -> bool {
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    head.starts_with(b"SQLite format 3\0") && has("TABLE cache (") && has("blob_size")
        || file_name(path) == "cache.db" && is_in_own_folder(path)
}

fn is_in_own_folder(path: &str) -> bool {
    let folder = path.rsplit(['/', '\\', '!']).nth(1).unwrap_or_default();
    let moved = variable("CUDA_TILE_CACHE_DIR");
    folder.starts_with("cutile") || moved.is_some_and(|it| it.file_name() == Some(folder.as_ref()))
}

fn read(file: &[u8]) -> Result<Images, Fault> {
    check_length(file)?;
    let database = Database::open(file).map_err(fault)?;
    let columns = database.columns("cache").map_err(fault)?;
    if !columns.iter().any(|it| it == "blob") {
        return Err(Fault::unsupported("its table `cache` has no `blob`"));
    }
    let sql = "select blob from cache not indexed";
    let mut statement = database.connection.prepare(sql).map_err(fault)?;
    let mut rows = statement.query([]).map_err(fault)?;
    let (mut blobs, mut ranges) = (Vec::new(), Vec::new());
    while let Some(row) = rows.next().map_err(fault)? {
        let blob = row
            .get_ref(0)
            .map_err(fault)?
            .as_bytes()
            .unwrap_or_default();
        ranges.push(blobs.len()..blobs.len() + blob.len());
        blobs.extend(blob);
        if blobs.len() + ranges.len() > file.len() {
            return Err(Fault::corrupt("its rows share pages"));
        }
    }
    let unpacked = Some(blobs);
    Ok(Images { unpacked, ranges })
}
