//! Whether a launch works. `fixtures/launch` holds what an H100 said to each kind of launch.

use std::fmt;
use std::str::FromStr;

use super::limits::{Limits, MAX_REGS_PER_THREAD, MAX_THREADS_PER_BLOCK};
use super::occupancy::{Resource, max_block_size, occupancy};

const LARGEST_BLOCK: Dim3 = Dim3([1024, 1024, 64]);
const LARGEST_GRID: Dim3 = Dim3([i32::MAX as u32, 65_535, 65_535]);
const FIRST_SM_WITH_CLUSTERS: u32 = 90;
/// With non-portable sizes opted in, as dynamic shared memory is taken to be.
const LARGEST_CLUSTER: u32 = 16;

/// The extent of a block, cluster or grid along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3(pub [u32; 3]);

/// What each block of a launch asks for. Dynamic shared memory counts as opted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// Registers per thread.
    pub regs: u32,
    pub threads: u32,
    /// Static plus dynamic shared bytes, without the driver's reserve.
    pub smem_total: u32,
    pub barriers: u32,
    /// The preferred size of the SM's shared memory. `None` is the largest.
    pub carveout_kb: Option<u32>,
    pub declared: Declared,
    /// How the threads are laid out, if that is known.
    pub block: Option<Dim3>,
    pub grid: Option<Dim3>,
}

/// What a kernel's binary demands of every launch. As text it is `kernels.launch_limits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub max_threads: Option<u32>,
    pub threads: Option<u32>,
    pub block: Option<Dim3>,
    pub cluster: Option<Dim3>,
    /// Under `__block_size__`, a grid counts clusters and not blocks.
    pub grid_of_clusters: bool,
    /// Its share of an SM's 128 parts.
    pub tensor_memory: Option<u32>,
}

impl Launch {
    /// Why the driver would refuse it on this architecture.
    pub fn error(self, arch: &Limits) -> Option<String> {
        let Self { threads, regs, .. } = self;
        self.broken_limit(arch).or_else(|| {
            let fit = Some(occupancy(arch, self)).filter(|fit| fit.blocks == 0)?;
            Some(match fit.limiter {
                Resource::Registers if regs > MAX_REGS_PER_THREAD => {
                    format!("{regs} registers, but a thread has at most {MAX_REGS_PER_THREAD}")
                }
                Resource::Registers => format!(
                    "{threads} threads, but at most {} fit with {regs} registers each",
                    max_block_size(arch, regs)
                ),
                Resource::SharedMemory => format!(
                    "{} bytes of shared memory, but sm_{} gives a block {}",
                    self.smem_total,
                    arch.sm,
                    arch.smem_per_block()
                ),
                other => format!("one block needs more {} than an SM has", other.name()),
            })
        })
    }

    /// The reasons that have nothing to do with running out of a resource.
    pub(super) fn broken_limit(self, arch: &Limits) -> Option<String> {
        self.block_error().or_else(|| self.grid_error(arch))
    }

    fn block_error(self) -> Option<String> {
        let (threads, declared) = (self.threads, self.declared);
        if let Some((block, required)) = self.block.zip(declared.block)
            && block != required
        {
            return Some(format!("a block of {block}, but it must be {required}"));
        }
        let required = declared.threads.or(declared.block.map(Dim3::count));
        if let Some(required) = required.filter(|&required| required != threads) {
            return Some(format!("{threads} threads, but it must have {required}"));
        }
        if let Some(most) = declared.max_threads.filter(|&most| threads > most) {
            return Some(format!(
                "{threads} threads, but its launch bounds allow {most}"
            ));
        }
        if !(1..=MAX_THREADS_PER_BLOCK).contains(&threads) {
            return Some(format!(
                "{threads} threads, but a block has 1 to {MAX_THREADS_PER_BLOCK}"
            ));
        }
        self.block?.excess("block", LARGEST_BLOCK)
    }

    fn grid_error(self, arch: &Limits) -> Option<String> {
        if let Some(grid) = self.grid.filter(|it| it.0.contains(&0)) {
            return Some(format!("a grid of {grid}, which has no block"));
        }
        let excess = self.grid.and_then(|grid| grid.excess("grid", LARGEST_GRID));
        let Some(cluster) = self.declared.cluster.filter(|_| excess.is_none()) else {
            return excess;
        };
        if arch.sm < FIRST_SM_WITH_CLUSTERS {
            return Some(format!("it runs in clusters, which sm_{} lacks", arch.sm));
        }
        if let blocks = cluster.count()
            && blocks > LARGEST_CLUSTER
        {
            return Some(format!(
                "a cluster of {blocks} blocks, but at most {LARGEST_CLUSTER} are allowed"
            ));
        }
        let grid = self.grid.filter(|_| !self.declared.grid_of_clusters)?;
        let divides = (grid.0.iter().zip(cluster.0)).all(|(all, part)| all.is_multiple_of(part));
        (!divides)
            .then(|| format!("a grid of {grid}, which its cluster of {cluster} does not divide"))
    }
}

/// The blocks that a whole GPU holds at once.
///
/// A cluster's blocks lie on different SMs of one GPC. The GPCs are known only for the 132 SMs of an
/// H100 or H200, where 8 more SMs stand in pairs; for other GPUs, every SM is taken to be usable.
pub fn blocks_per_wave(arch: &Limits, sm_count: u32, blocks_per_sm: u32, cluster: u32) -> u64 {
    let gpcs = match (arch.sm, sm_count) {
        (90, 132) => &[18, 18, 16, 16, 16, 16, 16, 8, 2, 2, 2, 2][..],
        _ => &[sm_count],
    };
    let (blocks_per_sm, size) = (u64::from(blocks_per_sm), u64::from(cluster.max(1)));
    let usable = gpcs.iter().filter(|&&sms| sms >= cluster);
    (usable.map(|&sms| u64::from(sms) * blocks_per_sm / size * size)).sum()
}

impl Dim3 {
    /// The product of the three, or as near as a `u32` comes.
    pub fn count(self) -> u32 {
        self.0.into_iter().fold(1, u32::saturating_mul)
    }

    /// The product of the three, up to what SQL can count.
    pub fn blocks(self) -> u64 {
        (self
            .0
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul))
        .min(1 << 62)
    }

    fn excess(self, what: &str, most: Self) -> Option<String> {
        let axis = (0..3).find(|&axis| self.0[axis] > most.0[axis])?;
        let (name, most) = (["x", "y", "z"][axis], most.0[axis]);
        Some(format!("a {what} of {self}, but {name} is at most {most}"))
    }
}

impl FromStr for Dim3 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a shape such as 256 or 32,8");
        let mut shape = [1; 3];
        for (axis, count) in text.split([',', 'x']).enumerate() {
            let count = count.trim().parse().ok().filter(|&count| count > 0);
            *shape.get_mut(axis).ok_or_else(wrong)? = count.ok_or_else(wrong)?;
        }
        Ok(Self(shape))
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x},{y}"),
            [x, y, z] => write!(f, "{x},{y},{z}"),
        }
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            self.max_threads.map(|it| format!("max_threads={it}")),
            self.threads.map(|it| format!("threads={it}")),
            self.block.map(|it| format!("block={it}")),
            self.cluster.map(|it| format!("cluster={it}")),
            self.grid_of_clusters.then(|| "grid=clusters".into()),
            self.tensor_memory.map(|it| format!("tensor_memory={it}")),
        ];
        f.write_str(&Vec::from_iter(words.into_iter().flatten()).join(" "))
    }
}

impl FromStr for Declared {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut declared = Self::default();
        for word in text.split_whitespace() {
            let wrong = || format!("`{word}` is not a launch limit such as max_threads=128");
            let (key, value) = word.split_once('=').ok_or_else(wrong)?;
            let number = || value.parse().map(Some).map_err(|_| wrong());
            match key {
                "max_threads" => declared.max_threads = number()?,
                "threads" => declared.threads = number()?,
                "block" => declared.block = Some(value.parse()?),
                "cluster" => declared.cluster = Some(value.parse()?),
                "grid" if value == "clusters" => declared.grid_of_clusters = true,
                "tensor_memory" => declared.tensor_memory = number()?,
                _ => return Err(wrong()),
            }
        }
        Ok(declared)
    }
}
