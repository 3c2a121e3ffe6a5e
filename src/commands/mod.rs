//! What the binary's commands do, beyond proving a suite and scanning.

pub(crate) mod challenge;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod glossary;
pub(crate) mod init;
pub(crate) mod inventory;
pub(crate) mod mutate;
pub(crate) mod replay;
pub(crate) mod scan;
pub(crate) mod trial;
pub(crate) mod watch;
