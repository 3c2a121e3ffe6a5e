//! What each AI coding agent does with hooks. Each agent is one folder.

pub(crate) mod claude;
