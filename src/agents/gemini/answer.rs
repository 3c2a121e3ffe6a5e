//! What the client makes of one hook's exit code and output. It reads stdout, or stderr where stdout is empty.

use serde_json::Value;

use super::tools;
use crate::agents::{Answer, Decision, Event, EventKind, Handler, HowTo, Moment};
use crate::confine::process::{End, Finished};

pub(super) fn how_to(kind: &EventKind) -> HowTo {
    let tell = match takes_context(kind) {
        true => "Print {\"hookSpecificOutput\": {\"additionalContext\": \"…\"}}.",
        false => "Gemini CLI passes no text on to the model here. To show it to the user, send it as `systemMessage`.",
    };
    let refuse =
        "Print {\"decision\": \"deny\", \"reason\": \"…\"}, or exit 2 with the reason on stderr and nothing on stdout.";
    HowTo { refuse, tell }
}

fn takes_context(kind: &EventKind) -> bool {
    matches!(kind.moment, Moment::AfterCall | Moment::Prompt | Moment::Opening)
}

pub(super) fn read(_: &Handler, event: &Event, run: &Finished) -> Answer {
    let code = match run.end {
        End::Exit(code) => code,
        End::Signal(_) => 1,
        _ => return Answer::failed(run.end.to_string(), run),
    };
    let trimmed =
        [&run.stdout, &run.stderr].map(|text| text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let text = trimmed.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
    let json = match serde_json::from_str(text) {
        Ok(Value::String(inner)) => serde_json::from_str(&inner),
        other => other,
    };
    let answer = match json {
        Ok(top) => from_json(event, &top),
        Err(_) if text.is_empty() => Answer::default(),
        Err(_) if code > 1 => return by_exit_code(event.kind(), text, run),
        Err(_) => Answer { shown: vec![text.into()], ..plain_text(event.kind(), trimmed[0]) },
    };
    if code == 0 || answer.has_an_effect() {
        return answer;
    }
    let cause = match code {
        2 if text.is_empty() => "exit 2 with no reason, which stops nothing in Gemini CLI".into(),
        2 => "exit 2 beside JSON that has no `decision`, and Gemini CLI then goes by the JSON alone".into(),
        _ => run.end.to_string(),
    };
    Answer { failure: Some(cause), ..answer }
}

fn plain_text(kind: &EventKind, stdout: &str) -> Answer {
    match stdout {
        "" => Answer::default(),
        _ if stdout.contains("ecision\"") || stdout.contains("\"hookSpecificOutput\"") => {
            Answer::ignored("stdout has other text beside the JSON, so all of it is plain text")
        }
        _ => Answer::ignored(format!("plain stdout does not reach the model on {}", kind.name)),
    }
}

/// Any code above 1 refuses, even the shell's for a script that is missing.
fn by_exit_code(kind: &EventKind, text: &str, run: &Finished) -> Answer {
    let answer = denied(kind, text);
    match answer.decision {
        _ if run.end == End::Exit(2) && answer.has_an_effect() => answer,
        Some(_) => Answer { failure: Some(run.end.to_string()), failed_closed: true, ..answer },
        None => Answer { failure: Some(run.end.to_string()), ..answer },
    }
}

fn denied(kind: &EventKind, reason: &str) -> Answer {
    match kind.moment {
        Moment::AfterCall => Answer {
            context: vec![reason.into()],
            hides_result: true,
            ..Answer::ignored("on AfterTool the tool has already run")
        },
        _ if !kind.refusable => Answer::ignored(format!("{} cannot be refused", kind.name)),
        _ if kind.tells_why => Answer::refusal(reason),
        _ => Answer { notice: vec![reason.into()], ..Answer::refusal("") },
    }
}

/// There is no schema. Only a `decision` at the top refuses.
fn from_json(event: &Event, top: &Value) -> Answer {
    let (kind, specific) = (event.kind(), &top["hookSpecificOutput"]);
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(String::from);
    let reason =
        text(&top["reason"]).or_else(|| text(&top["stopReason"])).unwrap_or_else(|| "No reason provided".into());
    let mut answer = match top["decision"].as_str() {
        _ if top["continue"] == false && (kind.moment != Moment::Other || kind.name.ends_with("Model")) => halted(kind),
        Some("deny" | "block") => denied(kind, &reason),
        Some("ask") if kind.moment == Moment::BeforeCall => {
            Answer { decision: Some(Decision::Ask), ..Answer::default() }
        }
        // Beside another hook's refusal, even this reason reaches the model.
        _ => Answer {
            ignored_output: passed_over(kind, top),
            reason: text(&top["reason"]).unwrap_or_default(),
            ..Answer::default()
        },
    };
    answer.voids_all = specific.is_string();
    answer
        .notice
        .extend(text(&top["systemMessage"]).into_iter().chain(text(&top["stopReason"]).filter(|_| answer.halts)));
    answer.context.extend(text(&specific["additionalContext"]).filter(|_| takes_context(kind)));
    match kind.name {
        "BeforeTool" if specific["tool_input"].is_object() && answer.decision != Some(Decision::Deny) => {
            // It replaces the input, although the client's manual speaks of a merge.
            if tools::accepts(event, &specific["tool_input"]) {
                answer.rewrite = Some(specific["tool_input"].clone());
            } else {
                let failure =
                    Some("`tool_input` replaces all of the input, and lacks a field that the tool needs".into());
                answer = Answer { failure, failed_closed: true, ..Answer::refusal("") };
            }
        }
        _ => {
            let changes = ["tailToolCallRequest", "toolConfig", "llm_request"];
            let key = changes.into_iter().find(|key| specific.get(key).is_some() && !answer.has_an_effect());
            answer.unknown = key.map(|key| format!("what `{key}` does on {} is not modelled", kind.name));
        }
    }
    answer
}

fn halted(kind: &EventKind) -> Answer {
    match kind.moment {
        Moment::Opening => Answer::ignored("SessionStart ignores `continue`"),
        Moment::Stop | Moment::AfterCall => Answer { halts: true, ..Answer::default() },
        _ => Answer { halts: true, ..Answer::refusal("") },
    }
}

/// What of `top` another client would act on.
fn passed_over(kind: &EventKind, top: &Value) -> Option<String> {
    let specific = &top["hookSpecificOutput"];
    let has = |key: &str| top.get(key).or(specific.get(key)).is_some();
    match top["decision"].as_str() {
        _ if has("permissionDecision") => Some("Gemini CLI ignores `permissionDecision`".into()),
        _ if specific.get("decision").is_some() => Some("`decision` counts only at the top of the object".into()),
        _ if specific.get("llm_response").is_some() && kind.name == "BeforeModel" => {
            Some("`llm_response` counts only beside a deny".into())
        }
        _ if has("updatedInput") => Some("Gemini CLI ignores `updatedInput`".into()),
        _ if has("additionalContext") && !takes_context(kind) => {
            Some(format!("{} ignores `additionalContext`", kind.name))
        }
        _ if top.get("additionalContext").is_some() => {
            Some("`additionalContext` counts only inside `hookSpecificOutput`".into())
        }
        Some("allow" | "approve") | None => None,
        Some(other) => Some(format!("`{other}` is no `decision` that counts on {}", kind.name)),
    }
}
