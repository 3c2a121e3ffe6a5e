//! The files that users write: `mustfire.yaml` and the fixtures.

pub(crate) mod fixture;
pub(crate) mod project;
