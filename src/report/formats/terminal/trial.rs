//! What `try` prints.

use crate::report::text::{INPUT_SHOWN, OUTPUT_SHOWN, inert};
use crate::report::{Permission, Trial};
use crate::util::text::shorten;

pub(super) fn show(trial: &Trial) -> String {
    let mut lines = vec![
        format!("event: {}", shorten(&trial.input.to_string(), INPUT_SHOWN)),
        format!("  environment: {}", trial.environment.summary),
        String::new(),
    ];
    let indented = |label: &str, text: &str| {
        (!text.trim().is_empty())
            .then(|| format!("  {label}: {}", shorten(text.trim(), OUTPUT_SHOWN).replace('\n', "\n    ")))
    };
    for hook in &trial.hooks {
        let timing = hook.end.as_ref().map_or(String::new(), |end| format!(" ({end}, {} ms)", hook.milliseconds));
        lines.push(format!("{}:{}: {}{timing}", hook.file, hook.line, hook.observed));
        let rows = [
            ("command", &*hook.command),
            ("only runs", hook.only.as_deref().unwrap_or_default()),
            ("why", hook.why.as_deref().unwrap_or_default()),
            ("stdout", &hook.stdout),
            ("stderr", &hook.stderr),
        ];
        lines.extend(rows.into_iter().filter_map(|(label, text)| indented(label, text)));
    }
    lines.extend(trial.hooks.is_empty().then(|| "No hook is registered for this event.".into()));
    lines.extend(trial.permission.map(|permission| match &trial.rule {
        Some(rule) => format!(
            "\npermission: {permission}, by `{}` at {}:{} (the folder is taken to be trusted)",
            rule.name, rule.file, rule.line
        ),
        None if permission == Permission::Ask => "\npermission: no rule holds, so the client's ordinary prompt".into(),
        None => format!("\npermission: {permission}, with no rule"),
    }));
    let effects: Vec<_> = trial.effects.iter().map(ToString::to_string).collect();
    let verdict = trial.proceeds.map_or("CANNOT_TELL whether it proceeds", |proceeds| {
        if proceeds { "it proceeds" } else { "it does not proceed" }
    });
    lines.push(format!(
        "\noutcome: {verdict}{}",
        if effects.is_empty() { String::new() } else { format!(" ({})", effects.join(", ")) }
    ));
    lines.extend(trial.doubt.iter().filter_map(|text| indented("why", text)));
    lines.extend(trial.model_sees.iter().filter_map(|text| indented("the model sees", text)));
    lines.extend(trial.user_sees.iter().filter_map(|text| indented("the user sees", text)));
    lines.extend(trial.rewrite.iter().filter_map(|rewrite| indented("rewritten to", &rewrite.to_string())));
    inert(&lines.join("\n"))
}
