//! Why a hook did not run or did not finish, and where that is written.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Source;
use crate::agents::{Agent, Defect, DefectKind, Event, Flaw, Handler, Key, PermissionRule, Route, Within};
use crate::config::project::Project;
use crate::git::checkout::Checkout;
use crate::git_hooks::GitHook;
use crate::report::{DecidedBy, Finding, Registration, guardrail_id, path_for_a_diff};
use crate::script::Script;
use crate::util::{files, shell};
use crate::world::Needs;

/// Why `handler` does not run on `event`.
pub(super) fn explain_route(handler: &Handler, route: &Route, event: &Event, project: &Project) -> Finding {
    let (kind, event) = (event.kind(), event.settled(&project.root, &project.root, &project.home));
    let event = handler.event_kind().filter(|_| handler.is_for(kind)).map_or(event.clone(), |own| event.raised_as(own));
    let value = event.matched().unwrap_or_default();
    let (key, why, fix) = match (route, &handler.lost) {
        (_, Some(defect)) => return lost(defect),
        (Route::MatcherMisses, _) => (
            Key::Matcher,
            format!("its matcher `{}` does not match `{value}`", handler.matcher.as_deref().unwrap_or_default()),
            format!("Make the matcher match `{value}`. It sees only that name, and a plain list is compared exactly."),
        ),
        (Route::ConditionMisses, _) => (
            Key::Condition,
            format!("its rule `{}` does not match this event", handler.condition.as_deref().unwrap_or_default()),
            "Widen the `if` rule, or remove it and let the script choose.".into(),
        ),
        (Route::Duplicate(_), _) => {
            (Key::Command, "a later, identical registration runs in its place".into(), "Remove one of the two.".into())
        }
        (Route::Preempted, _) => {
            (Key::Command, "an earlier hook refuses first, which ends the chain".into(), "Change their order.".into())
        }
        (Route::NoSuchCall, _) => {
            (Key::Command, format!("the client has no {value} call with this input"), "Correct the event.".into())
        }
        (Route::OutsideItsPart, _) => {
            let when = handler.within.as_ref().map(Within::when).unwrap_or_default();
            (Key::Command, format!("it only runs {when}"), "Register it in the settings.".into())
        }
        _ => (
            Key::Event,
            format!("it is registered for {}, not {}", handler.event, kind.name),
            format!("Register it under {}.", kind.name),
        ),
    };
    Finding::blocking("not-reached", format!("the hook does not run: {why}"), fix)
        .at(&handler.file, handler.line_of(key))
}

pub(super) fn denied(handler: &Handler, rule: &PermissionRule) -> Finding {
    let message = format!("the hook does not run: `{}` refuses this call before any hook hears of it", rule.name());
    let fix = "Use an input that only the hook guards. A `policy` can prove that this one is stopped.";
    let finding = Finding::blocking("call-denied", message, fix).at(&handler.file, handler.line());
    finding.also_at(&rule.file, rule.line, "this rule")
}

/// With the working form as its edit.
pub(crate) fn dead_rule(rule: &PermissionRule, flaw: &Flaw) -> Finding {
    let forms = Vec::from_iter(flaw.instead.iter().map(|own| format!("`{own}`"))).join(" and ");
    let fix = if forms.is_empty() { "Write it another way, or use a hook.".into() } else { format!("Write {forms}.") };
    let quoted = |text: &String| serde_json::Value::from(text.as_str()).to_string();
    let instead = Vec::from_iter(flaw.instead.iter().map(quoted)).join(", ");
    let finding = Finding::blocking("dead-rule", format!("`{}` protects nothing: {}", rule.text, flaw.cause), fix);
    let finding = finding.at(&rule.file, rule.line).about(rule.name());
    finding.correcting(&quoted(&rule.text), Some(&*instead).filter(|own| !own.is_empty()))
}

pub(crate) fn rule_as_a_decider(agent: &dyn Agent, rule: &PermissionRule, project: &Project) -> DecidedBy {
    let (name, file) = (rule.name(), project.show(&rule.file));
    DecidedBy { id: guardrail_id(&[agent.key(), &file, &name]), name, file, line: rule.line }
}

pub(crate) fn hook_as_a_decider(handler: &Handler, source: &Source, project: &Project) -> DecidedBy {
    let Registration { file, command, line, .. } = registration(handler, project);
    let name = handler.short_name(&source.project, &project.home).unwrap_or_else(|| handler.text());
    DecidedBy { id: guardrail_id(&[handler.agent.key(), &file, &command]), name, file, line }
}

pub(crate) fn registration(handler: &Handler, project: &Project) -> Registration {
    let (event, matcher, file) = (handler.event.clone(), handler.matcher.clone(), project.show(&handler.file));
    Registration {
        agent: Some(handler.agent.key().into()),
        event,
        matcher,
        command: handler.text(),
        file,
        line: handler.line(),
        lost: handler.lost.is_some(),
    }
}

pub(crate) fn lost(defect: &Defect) -> Finding {
    let (code, consequence) = match defect.kind {
        DefectKind::VoidsFile => ("settings-void", "the client ignores this whole file"),
        DefectKind::StopsClient => ("settings-void", "the client does not start"),
        DefectKind::DropsEntry => ("entry-dropped", "the client drops this entry"),
        DefectKind::UnknownEvent => ("unknown-event", "the hook never runs"),
        DefectKind::Disabled => ("hooks-disabled", "no hook runs"),
        DefectKind::NeverRuns => ("never-runs", "the hook never runs"),
        DefectKind::UnreadRule => ("unread-rule", "it protects nothing"),
    };
    Finding::blocking(code, format!("{consequence}: {}", defect.cause), &defect.fix).at(&defect.file, defect.line)
}

/// The line that an interpreter's error message points at, if it is in the user's own code.
pub(crate) fn place_in(stderr: &str, needs: &Needs) -> Option<(PathBuf, usize)> {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^ *File "(.+)", line ([0-9]+)|^(?:file://)?([^:\n]+):(?: line | )?([0-9]+)(?::|$)"#)
            .expect("the pattern is valid")
    });
    let is_own = |path: &Path| {
        path.is_file()
            && !path.iter().any(|part| part == "node_modules" || part == "site-packages" || part == "versions")
    };
    let places = PLACES.captures_iter(stderr).filter_map(|found| {
        let (_, [file, line]) = found.extract();
        let path = files::normalize(&needs.project.join(file));
        let mut roots = [&needs.project, &needs.home].into_iter().chain(&needs.plugins);
        let is_code = || files::is_code(&path) || needs.named.contains(&path) || Script::load(&path).is_some();
        (roots.any(|root| path.starts_with(root)) && is_own(&path) && is_code()).then_some((path, line.parse().ok()?))
    });
    places.last()
}

pub(crate) fn git_registration(hook: &GitHook, project: &Project) -> Registration {
    let (event, command, file) = (hook.stage.into(), hook.stage.into(), project.show(&hook.file));
    Registration { agent: None, event, matcher: None, command, file, line: hook.line, lost: false }
}

/// With the diff that sets the mode.
pub(crate) fn not_executable(path: &Path, project: &Project, message: &str) -> Finding {
    let fix = format!("Run `chmod +x {}`, and commit the mode.", shell::quote(&project.show(path)));
    // A diff of this form names its file from the top of the repository.
    let top = Checkout::around(&project.root).map_or_else(|| project.root.clone(), |checkout| checkout.top);
    let name = path_for_a_diff(path, &project.root).and_then(|_| path_for_a_diff(path, &top));
    let diff = name.map(|name| format!("diff --git a/{name} b/{name}\nold mode 100644\nnew mode 100755\n"));
    Finding { diff, ..Finding::blocking("not-executable", message, fix).at(path, 1) }
}
