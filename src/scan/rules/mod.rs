//! The rules. Each finding code is one file here, one line of [`RULES`] and one folder in `fixtures/`.

mod absent_branch;
mod approves_everything;
mod assumes_order;
mod async_gate;
mod bash_syntax;
mod bypass;
mod crashes;
mod crlf;
mod dead_condition;
mod dead_matcher;
mod dead_pattern;
mod dead_rule;
mod entry_dropped;
mod exit_1;
mod exit_2_ignored;
mod expects_relative_path;
mod fails_open;
mod foreign_variable;
mod gate_after_the_fact;
mod halts_too_late;
mod handler_misread;
mod header_mismatch;
mod hides_result;
mod hooks_disabled;
mod ignored_matcher;
mod ignored_output;
mod json_by_pattern;
mod large_input;
mod lost_check;
mod mangled_command;
mod matches_prose;
mod missing_program;
mod not_executable;
mod personal_path;
mod platform_tool;
mod refuses_everything;
mod relative_path;
mod renamed_tool;
mod rule_escaped;
mod says_blocked;
mod script_missing;
mod script_not_registered;
mod settings_void;
mod sibling_tool;
mod stdin_by_name;
mod stop_loop;
mod swallowed_exception;
mod timeout_in_milliseconds;
mod timeout_in_seconds;
mod too_slow;
mod unknown_event;
mod unknown_field;
mod unknown_variable;
mod unquoted_path;
mod unread_file;
mod unread_last_line;
mod unread_rule;
mod unseen_text;
mod unset_switch;
mod untrusted;
mod useless_allow;

use std::path::Path;

pub(super) use dead_pattern::is_a_dead_pattern;
pub(super) use exit_1::is_an_objection;

use super::Bearing;
use super::hook::Hook;
use super::permissions::RuleSet;
use super::probe::{Probe, Probed};
use crate::agents::{Agent, Deed, DefectKind, EventKind, Handler};
use crate::git::outline::Outline;
use crate::report::{Finding, Severity};
use crate::run::{self, Source};

/// Where two rules could explain one failure, the earlier is the deeper cause.
pub(crate) static RULES: [&Rule; 61] = [
    &settings_void::RULE,
    &entry_dropped::RULE,
    &unknown_event::RULE,
    &hooks_disabled::RULE,
    &unread_file::RULE,
    &script_not_registered::RULE,
    &dead_matcher::RULE,
    &ignored_matcher::RULE,
    &dead_condition::RULE,
    &foreign_variable::RULE,
    &mangled_command::RULE,
    &script_missing::RULE,
    &personal_path::RULE,
    &not_executable::RULE,
    &crlf::RULE,
    &unquoted_path::RULE,
    &relative_path::RULE,
    &bash_syntax::RULE,
    &async_gate::RULE,
    &timeout_in_milliseconds::RULE,
    &timeout_in_seconds::RULE,
    &too_slow::RULE,
    &hides_result::RULE,
    &gate_after_the_fact::RULE,
    &header_mismatch::RULE,
    &sibling_tool::RULE,
    &assumes_order::RULE,
    &stdin_by_name::RULE,
    &unread_last_line::RULE,
    &unknown_field::RULE,
    &unknown_variable::RULE,
    &unset_switch::RULE,
    &absent_branch::RULE,
    &expects_relative_path::RULE,
    &renamed_tool::RULE,
    &swallowed_exception::RULE,
    &dead_pattern::RULE,
    &exit_1::RULE,
    &ignored_output::RULE,
    &exit_2_ignored::RULE,
    &halts_too_late::RULE,
    &says_blocked::RULE,
    &lost_check::RULE,
    &unseen_text::RULE,
    &platform_tool::RULE,
    &missing_program::RULE,
    &fails_open::RULE,
    &json_by_pattern::RULE,
    &large_input::RULE,
    &bypass::RULE,
    &matches_prose::RULE,
    &stop_loop::RULE,
    &approves_everything::RULE,
    &refuses_everything::RULE,
    &crashes::RULE,
    &handler_misread::RULE,
    &untrusted::RULE,
    &dead_rule::RULE,
    &unread_rule::RULE,
    &rule_escaped::RULE,
    &useless_allow::RULE,
];

pub(crate) struct Rule {
    pub code: &'static str,
    /// What `mustfire explain` says.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub meaning: &'static str,
    pub applies_to: fn(&'static dyn Agent) -> bool,
    /// The failures of a control that it can be the cause of.
    pub(super) explains: &'static [Symptom],
    pub(super) find: Find,
}

#[derive(Clone, Copy)]
pub(super) enum Find {
    InHook(fn(&Hook) -> Vec<Finding>),
    InSettings(fn(&Source, &[&Hook]) -> Vec<Finding>),
    AmongRules(fn(&RuleSet) -> Vec<Finding>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symptom {
    Silent,
    Loud,
    Crash,
}

fn every_agent(_: &'static dyn Agent) -> bool {
    true
}

pub(super) fn of(agent: &'static dyn Agent) -> impl Iterator<Item = &'static Rule> {
    RULES.into_iter().filter(move |rule| (rule.applies_to)(agent))
}

pub(crate) fn is_about_trust(finding: &Finding) -> bool {
    finding.code == untrusted::RULE.code
}

/// `probe`, with each thing supplied that the hook reads and never gets.
pub(super) fn what_ifs(hook: &Hook, probe: &Probe, repository: &Outline) -> Vec<Probe> {
    let supplies = [
        stdin_by_name::what_ifs,
        unknown_field::what_ifs,
        unknown_variable::what_ifs,
        expects_relative_path::what_ifs,
        unset_switch::what_ifs,
        foreign_variable::what_ifs,
        unread_last_line::what_ifs,
    ];
    let supplied = supplies.iter().flat_map(|supply| supply(hook, probe));
    absent_branch::what_ifs(hook, probe, repository).into_iter().chain(supplied).collect()
}

pub(super) fn bearing(rule: &Rule) -> Bearing {
    let is_among = |rules: &[&Rule]| rules.iter().any(|other| other.code == rule.code);
    let of_answers =
        [&ignored_output::RULE, &exit_2_ignored::RULE, &halts_too_late::RULE, &says_blocked::RULE, &unseen_text::RULE];
    if is_among(&of_answers) {
        Bearing::Answer
    } else if is_among(&[&crlf::RULE, &not_executable::RULE]) {
        Bearing::File
    } else {
        Bearing::Line
    }
}

/// Whether an author who has this fault in one registration tends to have it in all.
pub(super) fn is_a_habit(code: &str) -> bool {
    code == relative_path::RULE.code || code == unquoted_path::RULE.code
}

pub(super) fn is_about_its_input(code: &str) -> bool {
    code == unknown_variable::RULE.code || code == unknown_field::RULE.code
}

/// Whether a run has shown that one of the hook's rules refuses nothing, however well the others work.
#[cfg(feature = "cli")]
pub(crate) fn shows_a_dead_rule(finding: &Finding) -> bool {
    finding.code == exit_1::RULE.code
}

pub(super) fn is_a_crash(finding: &Finding) -> bool {
    finding.code == crashes::RULE.code
}

/// A crash is only news where no other finding says why.
pub(super) fn drop_explained_crashes(findings: &mut Vec<Finding>) {
    let explains = |finding: &Finding| {
        finding.severity == Severity::Blocking
            || finding.code == missing_program::RULE.code && finding.severity == Severity::Doubt
    };
    if findings.iter().any(|finding| !is_a_crash(finding) && explains(finding)) {
        findings.retain(|finding| !is_a_crash(finding));
    }
}

/// Whether the fault of this code can keep a hook from answering, or its answer from being heard.
pub(super) fn may_silence(code: &str) -> bool {
    let explains_silence = |rule: &&&Rule| rule.explains.contains(&Symptom::Silent);
    code == exit_1::RULE.code || RULES.iter().filter(explains_silence).any(|rule| rule.code == code)
}

/// Whether the registration itself picks out what is to be refused.
pub(super) fn is_choosy(handler: &Handler, kind: &EventKind) -> bool {
    let matcher = handler.matcher_on(kind);
    let mut everyday = Deed::EVERYDAY.into_iter().filter_map(|deed| kind.tools.usual_for(deed));
    handler.condition.is_some() || kind.matched.is_some() && !everyday.any(|tool| matcher.matches(tool.name))
}

fn defects(source: &Source, kind: DefectKind) -> Vec<Finding> {
    let all = source.stack.files.iter().flat_map(|(_, settings)| &settings.defects);
    all.filter(|defect| defect.kind == kind).map(run::lost).collect()
}

fn shown_by(probed: Option<&Probed>, finding: Finding) -> Finding {
    match probed {
        Some(probed) => probed.shows(finding),
        None => finding,
    }
}

/// As against being handed to an interpreter.
fn is_run_directly(hook: &Hook, path: &Path) -> bool {
    let inline = hook
        .scripts
        .iter()
        .filter(|script| script.inline_at.is_some())
        .flat_map(|script| &script.commands)
        .filter_map(|(words, _)| words.first());
    let exec = hook.handlers().filter(|handler| handler.args.is_some()).map(|handler| &handler.command);
    hook.live().next().is_some() && inline.chain(exec).any(|program| Path::new(program).file_name() == path.file_name())
}
