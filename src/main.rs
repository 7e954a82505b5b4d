//! The `cuxray` program.

fn main() -> std::process::ExitCode {
    cuxray::main()
}
