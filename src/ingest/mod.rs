//! The index of the inputs: files and images are listed at once, and opened only on demand.

mod allowance;
mod artifact;
mod assembly;
mod code;
mod file;
mod folder;
mod function;
mod image;
mod inputs;
mod kept;
mod launch;
mod layout;
mod listed;
mod name;
mod predictions;
mod protected;
mod source;
mod twins;
mod walk;
mod work;

pub use artifact::{content_hash, is_export};
pub use assembly::Assembly;
pub use file::{File, Image};
pub use folder::{is_on_network, real_path};
pub use function::{IDS_PER_IMAGE, OpenFunction};
pub use image::OpenImage;
pub use inputs::Inputs;
pub use launch::{BlockShape, LaunchOptions};
pub use protected::is_protected;
pub use work::Work;
