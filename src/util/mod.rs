//! Small parts that know nothing of controls or agents.

pub(crate) mod age;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod lines;
pub(crate) mod shell;
pub(crate) mod site;
pub(crate) mod stats;
pub(crate) mod suggest;
pub(crate) mod syntax;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod yaml;
