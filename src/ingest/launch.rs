//! What a binary does not record about a launch: its block shape and dynamic shared memory.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::arch::limits::WARP_SIZE;

/// Threads of a block along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockShape(pub [u32; 3]);

impl BlockShape {
    pub fn threads(self) -> u32 {
        self.0.into_iter().fold(1, u32::saturating_mul)
    }
}

impl FromStr for BlockShape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a block shape such as 256 or 32,8");
        let mut shape = [1; 3];
        for (axis, count) in text.split([',', 'x']).enumerate() {
            let count = count.trim().parse().ok().filter(|&count| count > 0);
            *shape.get_mut(axis).ok_or_else(wrong)? = count.ok_or_else(wrong)?;
        }
        Ok(Self(shape))
    }
}

impl fmt::Display for BlockShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x},{y}"),
            [x, y, z] => write!(f, "{x},{y},{z}"),
        }
    }
}

/// What the user says of every launch. It overrides what the inputs say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaunchOptions {
    pub block: Option<BlockShape>,
    pub smem_dynamic: Option<u32>,
    pub carveout_kb: Option<u32>,
    /// For listings, which record neither registers nor static shared bytes.
    pub regs: Option<u8>,
    pub smem: Option<u32>,
}

/// The JSON file that Triton writes beside a cubin.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Sidecar {
    pub num_warps: u32,
    pub num_stages: Option<u32>,
    /// Dynamic shared memory.
    pub shared: u32,
}

impl Sidecar {
    /// Real ones are about a kilobyte.
    pub const MAX_BYTES: u64 = 1 << 20;

    pub fn parse(file: &[u8]) -> Option<Self> {
        serde_json::from_slice(&crate::text::to_utf8(file)).ok()
    }

    pub fn block(self) -> BlockShape {
        BlockShape([self.num_warps.saturating_mul(WARP_SIZE), 1, 1])
    }
}
