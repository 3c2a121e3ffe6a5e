//! The one table of what each hook event carries and what a hook's answer does there.

use std::sync::LazyLock;
use std::time::Duration;

use crate::agents::{CallFields, Event, EventKind, Moment, json};

/// What exit 2 or `decision: block` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnBlock {
    /// The action is refused and the model is told why.
    Refuses,
    /// The action is refused and the model hears nothing.
    RefusesUnseen,
    /// The action has happened; the model is told.
    Tells,
    Error,
    Ignored,
}

/// What `additionalContext` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnContext {
    Seen,
    SeenAndRefuses,
    Unseen,
    /// It breaks the schema.
    Invalid,
}

/// What `continue: false` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnHalt {
    /// The model is not asked again.
    Halts,
    /// The call still runs, and the turn ends after it.
    HaltsAfterwards,
    /// The stop goes ahead, whatever another hook said.
    BeatsBlock,
    Ignored,
}

/// How much of the session's state the payload repeats. Each holds all of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Detail {
    Session,
    Prompt,
    Mode,
    Model,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub block: OnBlock,
    /// Plain stdout with exit 0 reaches the model.
    pub text_seen: bool,
    pub context: OnContext,
    pub halt: OnHalt,
}

#[derive(Debug)]
pub(super) struct Facts {
    pub name: &'static str,
    /// The event's own fields with ordinary values, as JSON.
    pub fields: &'static str,
    /// Fields that only some of its payloads have.
    pub sometimes: &'static [&'static str],
    pub detail: Detail,
    /// The field that a matcher is tested against. Without one, matchers are ignored.
    pub matched: Option<&'static str>,
    /// Every value of that field, where they are a closed set.
    pub values: &'static [&'static str],
    /// `None` where no experiment has shown what an answer does.
    pub rules: Option<Rules>,
    /// It stands before an action, so a hook there is taken to be a gate.
    pub refusable: bool,
    /// One malformed entry under it voids the whole file.
    pub strict: bool,
    pub timeout: Duration,
}

impl Facts {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        EVENTS.iter().find(|facts| facts.name == name)
    }

    pub(super) fn of(event: &Event) -> &'static Self {
        Self::named(event.kind().name).expect("each kind is made from this table")
    }

    /// Whether the model is asked again after a refusal, and so can be told the reason.
    pub(super) fn tells_why(&self) -> bool {
        self.rules.is_some_and(|rules| rules.block != OnBlock::RefusesUnseen)
    }

    pub(super) fn is_stop(&self) -> bool {
        self.rules.is_some_and(|rules| rules.context == OnContext::SeenAndRefuses)
    }

    /// What the rest of mustfire knows of it.
    fn kind(&self) -> EventKind {
        let shared = [
            (Detail::Session, "session_id transcript_path cwd hook_event_name agent_id agent_type"),
            (Detail::Prompt, "prompt_id"),
            (Detail::Mode, "permission_mode"),
            (Detail::Model, "effort model context_window"),
        ];
        let shared = shared.into_iter().filter(|(detail, _)| *detail <= self.detail);
        let others = shared.flat_map(|(_, names)| names.split(' ')).chain(self.sometimes.iter().copied());
        let usual = json::constant(self.fields);
        let call = CallFields { tool: "tool_name", input: "tool_input", response: "tool_response" };
        EventKind {
            name: self.name,
            twin: None,
            tools: &super::tools::TOOLS,
            moment: match self.name {
                "SessionStart" => Moment::Opening,
                "UserPromptSubmit" => Moment::Prompt,
                "PreToolUse" => Moment::BeforeCall,
                "PermissionRequest" => Moment::Asking,
                "PostToolUse" => Moment::AfterCall,
                "PostToolUseFailure" => Moment::AfterFailedCall,
                _ if self.is_stop() => Moment::Stop,
                _ => Moment::Other,
            },
            fields: usual.keys().cloned().chain(others.map(String::from)).collect(),
            call: (self.matched == Some(call.tool)).then_some(call),
            text: ["prompt", "last_assistant_message"].into_iter().find(|field| usual.contains_key(*field)),
            optional: match self.detail {
                Detail::Model if self.matched == Some(call.tool) => {
                    json::constant(r#"{"agent_type":"helper","permission_mode":"default"}"#)
                }
                Detail::Mode | Detail::Model => json::constant(r#"{"permission_mode":"default"}"#),
                Detail::Session | Detail::Prompt => json::constant("{}"),
            },
            usual,
            matched: self.matched,
            values: self.values,
            refusable: self.refusable,
            tells_why: self.tells_why(),
            is_modelled: self.rules.is_some(),
            timeout: self.timeout,
        }
    }
}

pub(super) static KINDS: LazyLock<Vec<EventKind>> = LazyLock::new(|| EVENTS.iter().map(Facts::kind).collect());

const fn rules(block: OnBlock, text_seen: bool, context: OnContext, halt: OnHalt) -> Option<Rules> {
    Some(Rules { block, text_seen, context, halt })
}

const fn event(name: &'static str, fields: &'static str) -> Facts {
    Facts {
        name,
        fields,
        sometimes: &[],
        detail: Detail::Prompt,
        matched: None,
        values: &[],
        rules: None,
        refusable: false,
        strict: false,
        timeout: Duration::from_secs(600),
    }
}

const fn tool_event(name: &'static str, fields: &'static str) -> Facts {
    Facts { sometimes: &["mcp_server"], detail: Detail::Model, matched: Some("tool_name"), ..event(name, fields) }
}

const fn matched_on(field: &'static str, values: &'static [&'static str], base: Facts) -> Facts {
    Facts { matched: Some(field), values, ..base }
}

const MODEL_SWITCH: &str = r#"{"from_model":"claude-opus-5-6","to_model":"claude-haiku-5-5","requested_model":"haiku",
    "source":"command","context_tokens":2,"prompt_cache_warm":true,"cache_ttl":"5m","estimated_cache_write_usd":0,
    "pricing":"catalog"}"#;
const TASK: &str = r#"{"task_id":"1","task_subject":"A task","task_description":"Do the task."}"#;

pub(super) static EVENTS: [Facts; 35] = {
    use OnBlock as B;
    use OnContext as C;
    use OnHalt as H;
    [
        Facts {
            rules: rules(B::Refuses, false, C::Seen, H::HaltsAfterwards),
            refusable: true,
            strict: true,
            ..tool_event("PreToolUse", r#"{"tool_name":"","tool_input":{},"tool_use_id":""}"#)
        },
        Facts {
            rules: rules(B::Tells, false, C::Seen, H::Halts),
            ..tool_event(
                "PostToolUse",
                r#"{"tool_name":"","tool_input":{},"tool_response":{},"tool_use_id":"","duration_ms":12}"#,
            )
        },
        Facts {
            rules: rules(B::Tells, false, C::Seen, H::Ignored),
            ..tool_event(
                "PostToolUseFailure",
                r#"{"tool_name":"","tool_input":{},"tool_use_id":"","error":"Exit code 1","is_interrupt":false,
                    "duration_ms":12}"#,
            )
        },
        Facts {
            detail: Detail::Model,
            rules: rules(B::RefusesUnseen, false, C::Seen, H::Halts),
            ..event("PostToolBatch", r#"{"tool_calls":[]}"#)
        },
        Facts {
            rules: rules(B::Ignored, false, C::Invalid, H::Ignored),
            refusable: true,
            strict: true,
            ..tool_event("PermissionRequest", r#"{"tool_name":"","tool_input":{},"permission_suggestions":[]}"#)
        },
        Facts {
            rules: rules(B::Refuses, false, C::Unseen, H::Ignored),
            refusable: true,
            strict: true,
            ..tool_event(
                "PreSkillShellCommand",
                r#"{"tool_name":"","tool_input":{},"tool_use_id":"","command_name":"greet",
                    "command_source":"projectSettings","invoked_by":"user"}"#,
            )
        },
        Facts {
            detail: Detail::Mode,
            rules: rules(B::RefusesUnseen, true, C::Seen, H::Halts),
            refusable: true,
            timeout: Duration::from_secs(30),
            ..event("UserPromptSubmit", r#"{"prompt":"Do the task."}"#)
        },
        Facts {
            detail: Detail::Mode,
            matched: Some("command_name"),
            rules: rules(B::RefusesUnseen, true, C::Seen, H::Halts),
            refusable: true,
            ..event(
                "UserPromptExpansion",
                r#"{"expansion_type":"slash_command","command_name":"greet","command_args":"",
                    "command_source":"projectSettings","prompt":"/greet"}"#,
            )
        },
        Facts {
            detail: Detail::Model,
            rules: rules(B::Refuses, false, C::SeenAndRefuses, H::BeatsBlock),
            refusable: true,
            ..event(
                "Stop",
                r#"{"stop_hook_active":false,"last_assistant_message":"All done.","background_tasks":[],
                    "session_crons":[]}"#,
            )
        },
        Facts {
            detail: Detail::Model,
            matched: Some("agent_type"),
            rules: rules(B::Refuses, false, C::SeenAndRefuses, H::BeatsBlock),
            refusable: true,
            ..event(
                "SubagentStop",
                r#"{"agent_id":"a5f0c2d19e7b34a68","agent_type":"general-purpose","stop_hook_active":false,
                    "agent_transcript_path":"","last_assistant_message":"All done.","background_tasks":[],
                    "session_crons":[]}"#,
            )
        },
        Facts {
            matched: Some("agent_type"),
            rules: rules(B::Error, false, C::Seen, H::Ignored),
            ..event("SubagentStart", r#"{"agent_id":"a5f0c2d19e7b34a68","agent_type":"general-purpose"}"#)
        },
        Facts {
            sometimes: &[
                "prompt_id",
                "model",
                "seconds_since_last_response",
                "context_tokens",
                "prompt_cache_likely_expired",
                "estimated_cache_write_usd",
            ],
            detail: Detail::Session,
            rules: rules(B::Error, true, C::Seen, H::Ignored),
            ..matched_on(
                "source",
                &["startup", "resume", "clear", "compact", "fork"],
                event("SessionStart", r#"{"source":"startup"}"#),
            )
        },
        Facts {
            rules: rules(B::Ignored, false, C::Invalid, H::Ignored),
            timeout: Duration::from_millis(1500),
            ..matched_on(
                "reason",
                &["other", "clear", "resume", "logout", "prompt_input_exit"],
                event("SessionEnd", r#"{"reason":"other"}"#),
            )
        },
        Facts {
            rules: rules(B::RefusesUnseen, true, C::Unseen, H::Ignored),
            refusable: true,
            ..matched_on(
                "trigger",
                &["manual", "auto"],
                event("PreCompact", r#"{"trigger":"manual","custom_instructions":null}"#),
            )
        },
        matched_on(
            "trigger",
            &["manual", "auto"],
            event("PostCompact", r#"{"trigger":"manual","compact_summary":"All done."}"#),
        ),
        Facts {
            detail: Detail::Session,
            ..matched_on("trigger", &["init", "maintenance"], event("Setup", r#"{"trigger":"init"}"#))
        },
        Facts {
            sometimes: &["effort", "model", "context_window", "error_details"],
            matched: Some("error"),
            ..event("StopFailure", r#"{"error":"unknown","last_assistant_message":"API Error: 400"}"#)
        },
        Facts { detail: Detail::Model, ..event("Interrupt", r#"{"source":"system","reason":"permission_denied"}"#) },
        Facts { sometimes: &["teammate_name", "team_name"], ..event("TaskCreated", TASK) },
        Facts { sometimes: &["teammate_name", "team_name"], ..event("TaskCompleted", TASK) },
        Facts { timeout: Duration::from_secs(30), ..event("PreModelSwitch", MODEL_SWITCH) },
        Facts { timeout: Duration::from_secs(30), ..event("PostModelSwitch", MODEL_SWITCH) },
        Facts { matched: Some("source"), ..event("ConfigChange", r#"{"source":"local_settings","file_path":""}"#) },
        Facts {
            detail: Detail::Session,
            matched: Some("load_reason"),
            sometimes: &["prompt_id", "globs", "trigger_file_path", "parent_file_path"],
            ..event("InstructionsLoaded", r#"{"file_path":"","memory_type":"Project","load_reason":"session_start"}"#)
        },
        event("CwdChanged", r#"{"old_cwd":"","new_cwd":""}"#),
        event("FileChanged", r#"{"file_path":"","event":"change"}"#),
        Facts {
            timeout: Duration::from_secs(10),
            ..event("MessageDisplay", r#"{"turn_id":"","message_id":"","index":0,"final":true,"delta":"All done."}"#)
        },
        event("WorktreeCreate", r#"{"name":"demo"}"#),
        event("WorktreeRemove", r#"{"worktree_path":""}"#),
        // The rest are only documented; no payload of theirs has been captured.
        Facts {
            sometimes: &["title"],
            matched: Some("notification_type"),
            ..event(
                "Notification",
                r#"{"message":"Claude is waiting for your input","notification_type":"idle_prompt"}"#,
            )
        },
        tool_event("PermissionDenied", r#"{"tool_name":"","tool_input":{},"tool_use_id":"","reason":"Denied"}"#),
        event("TeammateIdle", r#"{"teammate_name":"researcher","team_name":"team"}"#),
        Facts {
            sometimes: &["mode", "url", "elicitation_id", "requested_schema"],
            matched: Some("mcp_server_name"),
            ..event("Elicitation", r#"{"mcp_server_name":"server","message":"Please answer."}"#)
        },
        Facts {
            sometimes: &["mode", "elicitation_id", "content"],
            matched: Some("mcp_server_name"),
            ..event("ElicitationResult", r#"{"mcp_server_name":"server","action":"accept"}"#)
        },
        event("DirectoryAdded", r#"{"directory":"","source":"slash_command"}"#),
    ]
};

/// The fields, as JSON, that come only with one value of the event's matched field.
pub(super) fn occasional_fields(event: &str, matched: Option<&str>) -> &'static str {
    match (event, matched) {
        ("SessionStart", Some("compact")) => {
            r#"{"prompt_id":"3d1f6c0e-5b7a-4c29-8e41-92a6d0b7f358","model":"claude-opus-5-6"}"#
        }
        ("SessionStart", Some("resume")) => {
            r#"{"seconds_since_last_response":1,"context_tokens":2,"prompt_cache_likely_expired":false,
                "estimated_cache_write_usd":0}"#
        }
        ("StopFailure", _) => {
            r#"{"effort":{"level":"medium"},"model":"claude-opus-5-6","context_window":{"context_window_size":1000000}}"#
        }
        _ => "{}",
    }
}
