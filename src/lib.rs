//! Proves that the hooks, gates and monitors around an AI coding agent can fire.
//!
//! A guardrail that stays silent looks the same whether nothing went wrong or it is dead. With
//! [`Harness`], every fixture directory becomes a test in which an instrument must fire or must stay
//! quiet, and an instrument without both kinds fails.
//!
//! ```no_run
//! // tests/controls.rs, with `harness = false`
//! fn main() -> std::process::ExitCode {
//!     mustfire::Harness::new("fixtures").run()
//! }
//! ```
//!
//! An instrument is a Claude Code hook, any command, or a Rust type that implements [`Instrument`].

mod agents;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod commands;
mod config;
mod confine;
mod diagnosis;
#[cfg(all(test, feature = "cli"))]
mod fuzz;
mod git;
mod git_hooks;
mod harness;
mod monitors;
mod report;
mod run;
mod scan;
mod script;
mod suite;
mod trace;
mod util;
mod world;

#[cfg(feature = "cli")]
pub use cli::main;
pub use harness::Harness;
pub use monitors::instrument::{Instrument, Subject};
pub use report::{Finding, Receipt, Summary, Verdict};
pub use suite::corpus::Corpus;
pub use util::error::{Error, Malformed};
