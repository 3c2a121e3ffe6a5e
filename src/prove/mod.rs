//! Finds the controls, runs them and writes the cards. Both front ends call this.

mod adopt;
mod builtin;
mod code;
pub(crate) mod command;
mod coverage;
mod exemptions;
mod first;
mod hook;
mod judge;
mod neighbours;
mod observation;
mod records;
mod rule;
mod suite;
mod target;
mod variation;

pub(crate) use adopt::{Adopter, NEEDS_THE_SECRET, NewControl};
pub(crate) use exemptions::exempted;
pub(crate) use hook::Hook;
pub(crate) use suite::{STACK, Suite};
pub(crate) use target::{Control, Kind, Target};
pub(crate) use variation::{Patch, Tweak};
