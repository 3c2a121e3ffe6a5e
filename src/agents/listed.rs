//! A guardrail that mustfire finds and cannot run. It is listed, so that no report looks more complete than it is.

use std::path::PathBuf;

use crate::report::{Finding, GuardrailKind};

pub(crate) struct Listed {
    pub kind: GuardrailKind,
    pub agent: Option<&'static str>,
    /// The command of a hook, or the text of a rule. It is empty for a whole file.
    pub text: String,
    pub file: PathBuf,
    pub line: usize,
    pub why: String,
    /// What is certainly wrong with it.
    pub fault: Option<Finding>,
}
