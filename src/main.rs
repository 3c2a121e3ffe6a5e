//! The `mustfire` binary.

fn main() -> std::process::ExitCode {
    mustfire::cli::main()
}
