//! The ways in which clients differ that decide what is a fault. One agent's fault is another's correct form.

use crate::confine::process::Streams;

pub(crate) struct Conventions {
    /// A registration's command runs under `/bin/sh`, which need not be bash.
    pub runs_commands_with_sh: bool,
    /// It replaces variables in a command's text before any shell sees that.
    pub expands_commands: bool,
    pub streams: Streams,
    pub ends_its_event_with_a_newline: bool,
    /// A hook starts in a folder below the project if the session is there.
    pub starts_hooks_below_the_project: bool,
    /// The path of a call's file is always absolute.
    pub sends_absolute_paths: bool,
    pub counts_timeouts_in_milliseconds: bool,
    pub runs_hooks_at_once: bool,
    pub has_background_hooks: bool,
    /// A handler can have its own rule on which calls it gets.
    pub has_conditions: bool,
    pub has_rules: bool,
    /// An answer in JSON goes inside `hookSpecificOutput`, beside a `hookEventName`.
    pub nests_answers: bool,
    /// It runs no hook of a project until the user has trusted that.
    pub needs_trust: bool,
}

/// What a hook has to do on one event, as sentences for a finding's fix.
pub(crate) struct HowTo {
    pub refuse: &'static str,
    /// To give the model text.
    pub tell: &'static str,
}
