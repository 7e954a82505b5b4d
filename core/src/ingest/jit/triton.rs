//! Triton's cache: cubins, each with a JSON file that says how it is launched.

use serde_json::Value;

use super::{JitCache, Sidecar, Sidecars, variable};
use crate::error::Fault;

/// Real ones are about a kilobyte.
const MAX_BYTES: usize = 1 << 20;

pub const CACHE: JitCache = JitCache {
    sidecars: Some(Sidecars {
        extension: "json",
        parse,
        lacks,
    }),
    ..JitCache::new("triton", || {
        let home = || variable("TRITON_HOME").or_else(std::env::home_dir);
        variable("TRITON_CACHE_DIR").or_else(|| Some(home()?.join(".triton/cache")))
    })
};

/// Triton gives this name to the dynamic shared memory of a kernel that has any.
fn lacks(cubin: &[u8]) -> Option<Fault> {
    memchr::memmem::find(cubin, b"global_smem").map(|_| damaged("it has no `num_warps`"))
}

/// `None` for a file that shows no sign of being one, such as the report of another tool.
fn parse(file: &[u8]) -> Result<Option<Sidecar>, Fault> {
    if file.is_empty() || file.len() > MAX_BYTES {
        return Ok(None);
    }
    let fields: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(file).0)
        .map_err(|error| damaged(&error.to_string()))?;
    if ["num_warps", "num_stages", "shared"].map(|key| fields.get(key)) == [None; 3] {
        return Ok(None);
    }
    let required = |key, least| {
        let why = format!("`{key}` is {}, not a count from {least}", fields[key]);
        (count(&fields[key]).filter(|&count| count >= least)).ok_or_else(|| damaged(&why))
    };
    Ok(Some(Sidecar {
        num_warps: required("num_warps", 1)?,
        num_stages: count(&fields["num_stages"]),
        shared: required("shared", 0)?,
    }))
}

fn damaged(why: &str) -> Fault {
    Fault::corrupt(format!(
        "it does not give the launch of the cubin beside it: {why}"
    ))
}

/// Triton writes options as its caller gave them, so 4 may also be `4.0` or `"4"`.
fn count(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    Some(number as u32).filter(|&count| f64::from(count) == number)
}
