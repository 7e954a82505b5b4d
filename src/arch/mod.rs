//! What is true of a GPU architecture, whatever the binary: targets, limits, occupancy and load rules.

pub mod cliffs;
pub mod device;
pub mod gpus;
pub mod limits;
pub mod load;
pub mod occupancy;
pub mod target;

pub use device::Device;
pub use gpus::Gpu;
pub use limits::Limits;
pub use occupancy::{Launch, Occupancy, max_block_size, occupancy};
pub use target::{Form, Target, Variant};
