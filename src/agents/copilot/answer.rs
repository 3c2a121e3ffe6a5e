//! What the client makes of one hook's exit code and output. The model never sees plain stdout.

use serde_json::Value;

use crate::agents::{Answer, Decision, Event, EventKind, Handler, HowTo, Moment};
use crate::confine::process::{End, Finished};

pub(super) fn how_to(kind: &EventKind) -> HowTo {
    let refuse = match kind.moment {
        Moment::BeforeCall => "Print {\"permissionDecision\": \"deny\", \"permissionDecisionReason\": \"…\"}.",
        Moment::Asking => "Print {\"behavior\": \"deny\", \"message\": \"…\"}.",
        Moment::AfterCall => "Print {\"additionalContext\": \"…\"}, which the model sees.",
        _ => "Print {\"decision\": \"block\", \"reason\": \"…\"}.",
    };
    let tell = match takes_context(kind) {
        true => "Print {\"additionalContext\": \"…\"}, with that key at the top.",
        false => "Copilot CLI passes no text on to the model here.",
    };
    HowTo { refuse, tell }
}

fn takes_context(kind: &EventKind) -> bool {
    !matches!(kind.moment, Moment::Asking | Moment::Stop | Moment::Other) || kind.is_called("subagentStart")
}

pub(super) fn read(handler: &Handler, event: &Event, run: &Finished) -> Answer {
    let kind = handler.event_kind().filter(|_| handler.is_for(event.kind())).unwrap_or(event.kind());
    let is_a_gate = matches!(kind.moment, Moment::BeforeCall | Moment::Asking);
    let failed_closed = |cause: String| Answer { failed_closed: true, failure: Some(cause), ..Answer::refusal("") };
    let json = json_in(&run.stdout);
    match (&run.end, &json) {
        (End::Exit(0), Some(top)) => from_json(kind, top),
        (End::Exit(0), None) if run.stdout.trim().is_empty() => Answer::default(),
        (End::Exit(0), None) if kind.moment == Moment::Asking => failed_closed("stdout is not one JSON object".into()),
        (End::Exit(0), None) if run.stdout.contains("ecision\"") || run.stdout.contains("\"additionalContext\"") => {
            Answer::ignored("stdout is not one JSON value, so it counts as no output")
        }
        (End::Exit(0), None) => Answer::ignored("plain stdout never reaches the model in Copilot CLI"),
        (End::Exit(2), _) => from_exit_2(kind, json.unwrap_or_default(), run),
        (End::Timeout(_), _) => Answer::failed(run.end.to_string(), run),
        _ if is_a_gate => failed_closed(run.end.to_string()),
        _ => Answer::failed(run.end.to_string(), run),
    }
}

/// Lines that report progress do not count.
fn json_in(stdout: &str) -> Option<Value> {
    let is_progress = |line: &&str| {
        line.contains("progress") && serde_json::from_str::<Value>(line).is_ok_and(|own| own["type"] == "progress")
    };
    let rest: String =
        stdout.trim_start_matches('\u{feff}').split_inclusive('\n').filter(|line| !is_progress(line)).collect();
    serde_json::from_str(&rest).ok()
}

/// The keys at the top still count, and cannot lift a refusal.
fn from_exit_2(kind: &EventKind, mut top: Value, run: &Finished) -> Answer {
    if let Some(fields) = top.as_object_mut() {
        fields.shift_remove("hookSpecificOutput");
    }
    let (answer, stderr) = (from_json(kind, &top), run.stderr.trim());
    match kind.moment {
        Moment::BeforeCall | Moment::Asking => Answer { decision: Some(Decision::Deny), rewrite: None, ..answer },
        Moment::AfterFailedCall if !stderr.is_empty() => Answer { context: vec![stderr.into()], ..Answer::default() },
        _ if answer.has_an_effect() && kind.moment != Moment::AfterFailedCall => answer,
        _ => Answer::failed(format!("exit 2, which Copilot CLI takes for a mere warning on {}", kind.name), run),
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

fn from_json(kind: &EventKind, top: &Value) -> Answer {
    // Only this one event, in this spelling, reads the nested form. There it beats the top.
    let nested = if kind.name == "PreToolUse" { &top["hookSpecificOutput"] } else { &Value::Null };
    let field = |key: &str| nested.get(key).unwrap_or(&top[key]);
    let reason = text(&top["reason"]);
    let blocks = top["decision"] == "block";
    let mut answer = match kind.moment {
        Moment::BeforeCall => Answer {
            rewrite: nested.get("updatedInput").or(top.get("modifiedArgs")).filter(|own| !own.is_null()).cloned(),
            ..decided(field("permissionDecision"), text(field("permissionDecisionReason")))
        },
        Moment::Asking => {
            Answer { halts: top["interrupt"] == true, ..decided(&top["behavior"], text(&top["message"])) }
        }
        Moment::AfterCall if blocks => {
            let context = vec![reason.unwrap_or_else(|| "A hook has blocked this result.".into())];
            Answer {
                context,
                hides_result: true,
                ..Answer::ignored(format!("on {} the tool has already run", kind.name))
            }
        }
        Moment::AfterCall => Answer { rewrite: top.get("modifiedResult").cloned(), ..Answer::default() },
        Moment::Stop if blocks => {
            reason.map_or(Answer::ignored("a `block` without a `reason` stops nothing"), |own| Answer::refusal(&own))
        }
        Moment::Stop => Answer { lifts_a_refusal: top["decision"] == "allow", ..Answer::default() },
        Moment::Prompt if blocks => Answer { notice: Vec::from_iter(reason), ..Answer::refusal("") },
        Moment::Prompt => Answer { rewrite: top.get("modifiedPrompt").cloned(), ..Answer::default() },
        _ if kind.name == "userPromptTransformed" => {
            Answer { rewrite: top.get("modifiedTransformedPrompt").cloned(), ..Answer::default() }
        }
        _ => Answer::default(),
    };
    answer.context.extend(text(field("additionalContext")).filter(|_| takes_context(kind)));
    if !answer.has_an_effect() {
        answer.ignored_output = answer.ignored_output.or_else(|| passed_over(kind, top));
    }
    answer
}

fn decided(word: &Value, reason: Option<String>) -> Answer {
    match word.as_str() {
        Some("deny") => Answer::refusal(&reason.unwrap_or_default()),
        Some("ask") => {
            Answer { decision: Some(Decision::Ask), reason: reason.unwrap_or_default(), ..Answer::default() }
        }
        Some("allow") => Answer { decision: Some(Decision::Allow), ..Answer::default() },
        _ => Answer::default(),
    }
}

/// What of `top` another client, or another event, would act on.
fn passed_over(kind: &EventKind, top: &Value) -> Option<String> {
    if top.get("hookSpecificOutput").is_some() && kind.name != "PreToolUse" {
        return Some(format!(
            "Copilot CLI reads `hookSpecificOutput` only under PreToolUse, and not under {}",
            kind.name
        ));
    }
    let keys = ["decision", "permissionDecision", "behavior", "additionalContext", "systemMessage"];
    let key =
        keys.into_iter().find(|key| top.get(key).is_some()).or((top["continue"] == false).then_some("continue"))?;
    Some(format!("Copilot CLI ignores this `{key}` on {}", kind.name))
}
