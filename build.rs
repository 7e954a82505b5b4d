//! `include_dir!` cannot tell Cargo to watch the folders that it embeds.

fn main() {
    println!("cargo::rerun-if-changed=schema");
    println!("cargo::rerun-if-changed=queries");
    println!("cargo::rerun-if-changed=page/src");
}
