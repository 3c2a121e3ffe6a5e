//! The shapes that the client demands of settings and of a hook's output.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Flag,
    Number,
    Positive,
    Texts,
    Object,
    Url,
    OneOf(&'static [&'static str]),
}

use Shape::{Flag, Number, Object, OneOf, Positive, Text, Texts, Url};

impl Shape {
    pub(super) fn fits(self, value: &Value) -> bool {
        match self {
            Text => value.is_string(),
            Flag => value.is_boolean(),
            Number => value.is_number(),
            Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Texts => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            Object => value.is_object(),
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
            Object => "an object".into(),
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
    ("agent", Text),
    ("alwaysThinkingEnabled", Flag),
    ("apiKeyHelper", Text),
    ("attribution", Object),
    ("awsAuthRefresh", Text),
    ("awsCredentialExport", Text),
    ("cleanupPeriodDays", Positive),
    ("companyAnnouncements", Texts),
    ("disableAllHooks", Flag),
    ("disabledMcpjsonServers", Texts),
    ("enableAllProjectMcpServers", Flag),
    ("enabledMcpjsonServers", Texts),
    ("enabledPlugins", Object),
    ("env", Object),
    ("includeCoAuthoredBy", Flag),
    ("language", Text),
    ("model", Text),
    ("outputStyle", Text),
    ("permissions", Object),
    ("permissions.additionalDirectories", Texts),
    ("permissions.allow", Texts),
    ("permissions.ask", Texts),
    (
        "permissions.defaultMode",
        OneOf(&["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"]),
    ),
    ("permissions.deny", Texts),
    ("plansDirectory", Text),
    ("respectGitignore", Flag),
    ("sandbox", Object),
    ("spinnerTipsEnabled", Flag),
    ("statusLine", Object),
    ("statusLine.command", Text),
    ("statusLine.padding", Number),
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
