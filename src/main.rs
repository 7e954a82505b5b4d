//! The `cuxray` command.

fn main() {}
