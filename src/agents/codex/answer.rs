//! What the client makes of one hook's exit code and output. A run that it calls failed lets the action go ahead.

use serde_json::Value;

use super::{events, output};
use crate::agents::{Answer, Decision, Event, EventKind, Handler, HowTo, Moment};
use crate::confine::process::{End, Finished};

/// The answer, or why the run has failed.
type Reading = Result<Answer, String>;

pub(super) fn how_to(kind: &EventKind) -> HowTo {
    let tell = match events::takes_context(kind.name) {
        true => "Send it as `additionalContext`, inside `hookSpecificOutput`, beside a `hookEventName`.",
        false => "Codex CLI passes no text on to the model here. To show it to the user, send it as `systemMessage`.",
    };
    HowTo { refuse: "Exit 2, with the reason on stderr.", tell }
}

pub(super) fn read(handler: &Handler, event: &Event, run: &Finished) -> Answer {
    let kind = event.kind();
    let reading = match run.end {
        End::Exit(0) => from_stdout(event, run.stdout.trim()),
        End::Exit(2) => from_exit_2(kind, run.stderr.trim()),
        _ => Err(run.end.to_string()),
    };
    match reading {
        Ok(answer) if handler.background => {
            let context = if answer.hides_result { Vec::new() } else { answer.context };
            Answer { context, ..Answer::ignored("it runs in the background, so it cannot decide anything") }
        }
        Ok(answer) => answer,
        Err(cause) if handler.fails_closed && can_fail_closed(kind) => Answer {
            decision: (kind.moment != Moment::AfterCall).then_some(Decision::Deny),
            failed_closed: kind.moment != Moment::AfterCall,
            ..Answer::failed(cause, run)
        },
        Err(cause) => Answer::failed(cause, run),
    }
}

fn can_fail_closed(kind: &EventKind) -> bool {
    kind.moment != Moment::Other || kind.name.ends_with("Compact")
}

/// Whatever a hook prints there changes nothing.
fn only_reports(kind: &EventKind) -> bool {
    events::is_brief(kind.name) || kind.name.ends_with("ModelRequest")
}

fn from_exit_2(kind: &EventKind, stderr: &str) -> Reading {
    match kind.moment {
        Moment::Opening | Moment::Other => Err(format!("exit 2, and {} cannot be refused that way", kind.name)),
        _ if stderr.is_empty() => Err("exit 2 with no reason on stderr, which Codex CLI takes for a failure".into()),
        _ => Ok(blocked(kind, stderr)),
    }
}

fn blocked(kind: &EventKind, reason: &str) -> Answer {
    match kind.moment {
        Moment::AfterCall => Answer {
            context: vec![reason.into()],
            hides_result: true,
            ..Answer::ignored("on PostToolUse the tool has already run")
        },
        Moment::Prompt => Answer { notice: vec![reason.into()], ..Answer::refusal("") },
        _ => Answer::refusal(reason),
    }
}

fn from_stdout(event: &Event, stdout: &str) -> Reading {
    let kind = event.kind();
    match kind.name {
        _ if stdout.is_empty() => Ok(Answer::default()),
        _ if only_reports(kind) => Ok(Answer::ignored(format!("{} ignores what a hook prints", kind.name))),
        _ if stdout.starts_with(['{', '[']) => from_json(event, &output::parse(kind, stdout)?),
        "Stop" => Err("plain stdout, which Codex CLI takes for a failure on Stop".into()),
        "UserPromptSubmit" | "SessionStart" | "SubagentStart" => {
            Ok(Answer { context: vec![stdout.into()], ..Answer::default() })
        }
        _ if stdout.contains("ecision\"") || stdout.contains("\"hookSpecificOutput\"") => {
            Ok(Answer::ignored("stdout has other text before the JSON, so all of it is plain text"))
        }
        _ => Ok(Answer::ignored(format!("plain stdout does not reach the model on {}", kind.name))),
    }
}

fn from_json(event: &Event, top: &Value) -> Reading {
    let (kind, specific) = (event.kind(), &top["hookSpecificOutput"]);
    let halts = top["continue"] == false;
    let unsupported = match kind.moment {
        Moment::BeforeCall | Moment::Asking => {
            vec![
                ("continue", halts),
                ("stopReason", !top["stopReason"].is_null()),
                ("suppressOutput", top["suppressOutput"] == true),
            ]
        }
        Moment::AfterCall => vec![
            ("suppressOutput", top["suppressOutput"] == true),
            ("updatedToolOutput", !specific["updatedToolOutput"].is_null()),
            ("updatedMCPToolOutput", !specific["updatedMCPToolOutput"].is_null()),
        ],
        _ => Vec::new(),
    };
    if let Some((key, _)) = unsupported.into_iter().find(|(_, is_used)| *is_used) {
        return Err(format!("Codex CLI does not support `{key}` on {}", kind.name));
    }
    let mut answer = match kind.moment {
        Moment::BeforeCall if !specific["permissionDecision"].is_null() => before_a_call(event, specific)?,
        Moment::BeforeCall if !specific["updatedInput"].is_null() => return Err("`updatedInput` needs `allow`".into()),
        Moment::BeforeCall if !specific["permissionDecisionReason"].is_null() => {
            return Err("`permissionDecisionReason` has no decision beside it".into());
        }
        Moment::Asking => at_the_prompt(&specific["decision"])?,
        _ if halts => halted(kind, top["stopReason"].as_str().unwrap_or_default()),
        _ if top["decision"] == "block" => blocked(kind, reason_in(top, "reason")?),
        _ if top["decision"] == "approve" => return Err("Codex CLI does not support `approve` as a `decision`".into()),
        Moment::BeforeCall | Moment::AfterCall if !top["reason"].is_null() => {
            return Err("`reason` has no decision beside it".into());
        }
        _ => Answer::default(),
    };
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
    answer.context.extend(text(&specific["additionalContext"]));
    answer.notice.extend(text(&top["systemMessage"]));
    Ok(answer)
}

fn reason_in<'v>(object: &'v Value, key: &str) -> Result<&'v str, String> {
    let reason = object[key].as_str().filter(|reason| !reason.trim().is_empty());
    reason.ok_or_else(|| format!("its refusal has no `{key}`, so Codex CLI takes it for a failure"))
}

fn halted(kind: &EventKind, reason: &str) -> Answer {
    let notice = Vec::from_iter((!reason.is_empty()).then(|| reason.to_owned()));
    match kind.moment {
        Moment::AfterCall => blocked(kind, if reason.is_empty() { "A hook has stopped this." } else { reason }),
        Moment::Stop => Answer { halts: true, notice, ..Answer::default() },
        _ if kind.name == "SubagentStart" => Answer::ignored("SubagentStart ignores `continue`"),
        _ => Answer { halts: true, notice, ..Answer::refusal("") },
    }
}

fn before_a_call(event: &Event, specific: &Value) -> Reading {
    let input = &specific["updatedInput"];
    match specific["permissionDecision"].as_str() {
        Some("deny") if input.is_null() => Ok(Answer::refusal(reason_in(specific, "permissionDecisionReason")?)),
        Some("deny") => Err("`updatedInput` cancels a deny".into()),
        Some("allow") if input.is_null() => Err("Codex CLI supports `allow` only beside an `updatedInput`".into()),
        Some("allow")
            if event.tool().is_some_and(|tool| tool.subject == "command") && !input["command"].is_string() =>
        {
            let failure = Some("`updatedInput` lacks the `command` that the tool needs".into());
            Ok(Answer { failure, failed_closed: true, ..Answer::refusal("") })
        }
        Some("allow") => Ok(Answer { rewrite: Some(input.clone()), ..Answer::default() }),
        _ => Err("Codex CLI does not support `ask`".into()),
    }
}

fn at_the_prompt(decision: &Value) -> Reading {
    let is_used = |key: &&str| !decision[key].is_null() && decision[key] != false;
    if let Some(key) = ["interrupt", "updatedInput", "updatedPermissions"].into_iter().find(is_used) {
        return Err(format!("Codex CLI does not support `{key}` on PermissionRequest"));
    }
    Ok(match decision["behavior"].as_str() {
        Some("allow") => Answer { decision: Some(Decision::Allow), ..Answer::default() },
        Some(_) => Answer::refusal(decision["message"].as_str().unwrap_or_default()),
        None => Answer::default(),
    })
}
