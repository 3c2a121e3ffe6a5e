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

// Parts of the engine serve only the binary. The build that has it reports what nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod age;
mod challenge;
mod checks;
mod claude;
#[cfg(feature = "cli")]
mod cli;
mod confine;
mod corpus;
mod engine;
mod error;
mod estate;
mod explain;
mod files;
mod fixture;
#[cfg(test)]
mod fuzz;
mod git;
mod harness;
mod init;
mod instrument;
mod job;
mod ledger;
mod lines;
mod live;
mod mutate;
mod project;
mod prove;
#[cfg(feature = "cli")]
mod render;
mod replay;
mod report;
mod run;
mod scan;
mod script;
mod shell;
mod site;
mod stats;
mod stopping;
mod suggest;
mod syntax;
mod text;
mod time;
mod trial;
mod world;
mod yaml;

#[cfg(feature = "cli")]
pub use cli::main;
pub use corpus::Corpus;
pub use error::{Error, Malformed};
pub use harness::Harness;
pub use instrument::{Instrument, Subject};
pub use report::{Finding, Receipt, Summary, Verdict};
