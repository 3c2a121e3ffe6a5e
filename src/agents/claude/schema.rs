//! The shapes that the client demands of settings and of a hook's output.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Flag,
    Number,
    Positive,
    Texts,
    List,
    Object,
    /// An object of flags or lists.
    Switches,
    /// An object whose `type` is `command`.
    Command,
    Url,
    OneOf(&'static [&'static str]),
}

use Shape::{Command, Flag, List, Number, Object, OneOf, Positive, Switches, Text, Texts, Url};

impl Shape {
    pub(super) fn fits(self, value: &Value) -> bool {
        match self {
            Text => value.is_string(),
            Flag => value.is_boolean(),
            Number => value.is_number(),
            Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Texts => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            List => value.is_array(),
            Object => value.is_object(),
            Switches => value.as_object().is_some_and(|all| all.values().all(|one| one.is_boolean() || one.is_array())),
            Command => value["type"] == "command",
            Url => value.as_str().and_then(|url| url.split_once(':')).is_some_and(|(scheme, _)| {
                scheme.starts_with(char::is_alphabetic) && scheme.chars().all(char::is_alphanumeric)
            }),
            OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word)),
        }
    }

    /// Why `value` will not do for `key`, if it will not.
    pub(super) fn complaint(self, key: &str, value: &Value) -> Option<String> {
        let wanted = match self {
            _ if self.fits(value) => return None,
            Text => "a string".into(),
            Flag => "true or false".into(),
            Number => "a number".into(),
            Positive => "a number above 0".into(),
            Texts => "a list of strings".into(),
            List => "a list".into(),
            Object => "an object".into(),
            Switches => "an object of true and false".into(),
            Command => "an object whose `type` is command".into(),
            Url => "a URL".into(),
            OneOf(words) => format!("one of {}", words.join(", ")),
        };
        let found = match value {
            Value::Object(_) => "an object".into(),
            Value::Array(_) => "a list".into(),
            scalar => scalar.to_string(),
        };
        Some(format!("`{key}` must be {wanted}, not {found}"))
    }
}

pub(super) type Fields = &'static [(&'static str, Shape)];

/// Settings that void their file when they have another shape. A dot reaches into an object.
pub(super) const SETTINGS: Fields = &[
    ("$schema", Text),
    ("agent", Text),
    ("allowedHttpHookUrls", Texts),
    ("alwaysThinkingEnabled", Flag),
    ("apiKeyHelper", Text),
    ("attribution", Object),
    ("autoMemoryEnabled", Flag),
    ("autoUpdatesChannel", OneOf(&["latest", "stable", "rc"])),
    ("availableModels", Texts),
    ("awsAuthRefresh", Text),
    ("awsCredentialExport", Text),
    ("cleanupPeriodDays", Positive),
    ("companyAnnouncements", Texts),
    ("disableAllHooks", Flag),
    ("enableAllProjectMcpServers", Flag),
    ("enabledPlugins", Switches),
    ("env", Object),
    ("fileSuggestion", Object),
    ("includeCoAuthoredBy", Flag),
    ("includeGitInstructions", Flag),
    ("language", Text),
    ("model", Text),
    ("outputStyle", Text),
    ("permissions", Object),
    ("permissions.additionalDirectories", Texts),
    ("permissions.allow", List),
    ("permissions.ask", List),
    (
        "permissions.defaultMode",
        OneOf(&["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"]),
    ),
    ("permissions.deny", List),
    ("permissions.disableBypassPermissionsMode", OneOf(&["disable"])),
    ("plansDirectory", Text),
    ("respectGitignore", Flag),
    ("sandbox", Object),
    ("sandbox.enabled", Flag),
    ("skipDangerousModePermissionPrompt", Flag),
    ("spinnerTipsEnabled", Flag),
    ("statusLine", Command),
    ("statusLine.command", Text),
    ("statusLine.padding", Number),
    ("verbose", Flag),
    ("worktree", Object),
];

/// Each handler type, with the fields that it cannot do without. The first says what it runs.
pub(super) const HANDLER_TYPES: [(&str, Fields); 5] = [
    ("command", &[("command", Text)]),
    ("http", &[("url", Url)]),
    ("prompt", &[("prompt", Text)]),
    ("agent", &[("prompt", Text)]),
    ("mcp_tool", &[("tool", Text), ("server", Text)]),
];

pub(super) const HANDLER: Fields = &[
    ("args", Texts),
    ("async", Flag),
    ("asyncRewake", Flag),
    ("if", Text),
    ("once", Flag),
    ("onFailure", OneOf(&["block", "continue"])),
    ("shell", OneOf(&["bash", "powershell"])),
    ("statusMessage", Text),
    ("timeout", Positive),
];

pub(super) const OUTPUT: Fields = &[
    ("continue", Flag),
    ("decision", OneOf(&["approve", "block"])),
    ("hookSpecificOutput", Object),
    ("reason", Text),
    ("stopReason", Text),
    ("suppressOutput", Flag),
    ("systemMessage", Text),
    ("terminalSequence", Text),
];

/// The fields of `hookSpecificOutput` that only this event has.
pub(super) fn specific_output(event: &str) -> Fields {
    match event {
        "PreToolUse" => &[
            ("permissionDecision", OneOf(&["allow", "deny", "ask", "defer"])),
            ("permissionDecisionReason", Text),
            ("updatedInput", Object),
        ],
        "PermissionRequest" => &[("decision", Object)],
        _ => &[],
    }
}
