//! How the client applies permission rules. A handler's `if` has a matcher of its own, which sees less.

mod command;
#[cfg(test)]
mod conformance;
mod example;
mod flaws;
mod line;
mod paths;
mod programs;
pub(super) mod read;
mod review;
mod shell;
mod syntax;
mod tools;

use line::Line;
pub(super) use review::{overriding, review};
use syntax::Rule;

use crate::agents::{Event, Permissions, Ruling, Surroundings};
use crate::report::Permission::{self, Allow, Ask, Deny};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Default,
    AcceptEdits,
    DontAsk,
    Bypass,
    /// A model decides what no rule does.
    Judged,
}

/// Whether any rule of one list holds. It has that rule's index.
enum Match {
    Yes(usize),
    Unknown(usize, String),
    No,
}

/// What becomes of a call that no deny or ask rule holds for.
enum Standing {
    /// With the allow rule that it needs, if it needs one.
    Runs(Option<usize>),
    Prompts,
    /// It writes where no allow rule counts.
    Protected,
    Unknown,
}

struct Judge<'a> {
    permissions: &'a Permissions,
    /// Those that the client applies.
    rules: Vec<Rule<'a>>,
    around: Surroundings<'a>,
    mode: Mode,
}

/// `event` must be settled. `None` where it is no call.
pub(super) fn rule_on(permissions: &Permissions, event: &Event, around: Surroundings) -> Option<Ruling> {
    let tool = event.tool_name()?;
    let judge = Judge::new(permissions, event.text("permission_mode"), around);
    if let Some(rule) = judge.denied_unheard(tool, event) {
        return Some(Ruling { permission: Some(Deny), rule: Some(rule), doubt: None, is_before_hooks: true });
    }
    let is_a_shell = matches!(tool, "Bash" | "Monitor");
    let line = is_a_shell.then(|| Line::read(event.input("command").unwrap_or_default(), around.home));
    let mut ruling = Ruling::default();
    for list in [Deny, Ask] {
        let of_its_subject = || match &line {
            Some(line) => judge.rule_for_a_line(list, line),
            None => judge.rule_for_a_tool(list, tool, event).map_or(Match::No, Match::Yes),
        };
        match judge.rule_for_any_call(list, tool, event).map_or_else(of_its_subject, Match::Yes) {
            Match::Yes(rule) => return Some(judge.in_its_mode(list, Ruling { rule: Some(rule), ..ruling })),
            Match::Unknown(rule, why) => _ = ruling.doubt.get_or_insert((rule, why)),
            Match::No => {}
        }
    }
    let standing = line.map_or_else(|| judge.standing_of_a_tool(tool, event), |line| judge.standing_of_a_line(&line));
    let (permission, rule) = match (standing, judge.rule_for_the_tool(Allow, tool)) {
        (Standing::Runs(rule), _) => (Allow, rule),
        _ if judge.mode == Mode::Bypass => (Allow, None),
        (Standing::Prompts | Standing::Unknown, Some(rule)) => (Allow, Some(rule)),
        (Standing::Unknown, None) => return Some(ruling),
        (Standing::Prompts | Standing::Protected, _) => (Ask, None),
    };
    Some(judge.in_its_mode(permission, Ruling { rule, ..ruling }))
}

impl<'a> Judge<'a> {
    fn new(permissions: &'a Permissions, mode: Option<&str>, around: Surroundings<'a>) -> Self {
        let mode = match mode.or(permissions.mode.as_deref()) {
            Some("acceptEdits") => Mode::AcceptEdits,
            Some("dontAsk") => Mode::DontAsk,
            Some("bypassPermissions") if !permissions.forbids_bypass => Mode::Bypass,
            Some("auto" | "plan") => Mode::Judged,
            _ => Mode::Default,
        };
        let applied = permissions.rules.iter().enumerate().filter(|(_, rule)| rule.lost.is_none());
        Self { permissions, rules: applied.map(|(index, rule)| Rule::new(index, rule)).collect(), around, mode }
    }

    fn rules_in(&self, list: Permission) -> impl Iterator<Item = &Rule<'a>> {
        self.rules.iter().filter(move |rule| rule.written.list == list)
    }

    fn in_its_mode(&self, permission: Permission, ruling: Ruling) -> Ruling {
        let permission = match (permission, self.mode) {
            (Ask, Mode::DontAsk) => Deny,
            (Ask | Allow, Mode::Judged) if permission == Allow || ruling.rule.is_none() => {
                return Ruling { rule: None, ..ruling };
            }
            _ => permission,
        };
        match permission == Deny || ruling.doubt.is_none() {
            true => Ruling { permission: Some(permission), doubt: None, ..ruling },
            false => Ruling { rule: None, ..ruling },
        }
    }
}
