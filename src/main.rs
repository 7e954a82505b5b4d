//! The `cuxray` program.

/// Analyses make and drop many lists on several threads, which costs the system's allocator twice the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // Windows leaves wildcards to the program.
    let code = cuxray::main(wild::args_os().collect()) as i32;
    // At a usual exit the allocator hands its pages back in a thousand calls. All output has been flushed.
    #[cfg(unix)]
    signal_hook::low_level::exit(code);
    #[cfg(not(unix))]
    std::process::exit(code);
}
