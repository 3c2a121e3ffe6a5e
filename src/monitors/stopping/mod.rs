//! The stopping rule: when has enough been shown to call a validation run finished?

pub(crate) mod canary;
pub(crate) mod conditions;
pub(crate) mod history;
