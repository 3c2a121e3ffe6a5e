//! mustfire's own fixtures, as a user's test target runs them.

mod support;

fn main() -> std::process::ExitCode {
    support::away_from_home(|| mustfire::Harness::new("fixtures").run())
}
