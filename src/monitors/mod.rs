//! Instruments that run in this process and read what sessions leave behind: mail, claims, numbers, sessions and logs.

pub(crate) mod checks;
pub(crate) mod estate;
pub(crate) mod instrument;
pub(crate) mod ledger;
#[cfg(feature = "cli")]
pub(crate) mod stopping;
