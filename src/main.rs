//! The `cuxray` program.

/// Analyses make and drop many lists on several threads, which costs the system's allocator twice the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Windows leaves wildcards to the program.
    (cuxray::main(wild::args_os().collect()) as u8).into()
}
