//! mustfire's own fixtures, through the snippet that users write.

fn main() -> std::process::ExitCode {
    mustfire::Harness::new("fixtures").run()
}
