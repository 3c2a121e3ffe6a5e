//! The `mustfire` binary.

fn main() -> std::process::ExitCode {
    mustfire::main(Vec::new())
}
