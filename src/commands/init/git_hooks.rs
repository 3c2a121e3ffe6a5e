//! A first instrument for each git hook that a scan saw refuse.

use std::io;

use serde_json::{Value, json};

use super::Started;
use crate::commands::scan::git_hooks::Scanned;
use crate::config::fixture::{Draft, Expectation};
use crate::report::Severity;
use crate::suite::{Suite, git_hook_name};

/// Once one git hook has controls, each needs them or an exemption. So with none that can have any, nothing is started.
pub(crate) fn write(scanned: Vec<Scanned>, suite: &Suite) -> io::Result<Vec<Started>> {
    let (project, mut started) = (&suite.context.project, Vec::new());
    let mut covered: Vec<_> = suite.targets.iter().filter_map(|target| Some(target.git_hook()?.stage)).collect();
    let is_exempt = |name: &str| project.config.exempt.contains_key(name);
    for Scanned { hook, reading, cases } in scanned.into_iter().filter(|own| !own.hook.is_local()) {
        let name = git_hook_name(&hook);
        if covered.contains(&hook.stage) || is_exempt(&name) || is_exempt(hook.stage) {
            continue;
        }
        let worst = reading.receipt.findings.iter().min_by_key(|finding| finding.severity);
        let is_sound = hook.install().is_some() && worst.is_none_or(|own| own.severity != Severity::Blocking);
        let outcome = match cases.filter(|_| is_sound) {
            Some(cases) => {
                let target = suite.new_instrument(hook.stage, &json!({"git_hook": hook.stage}))?;
                let kinds = [(Expectation::MustFire, "refused"), (Expectation::MustStayQuiet, "harmless")];
                for ((expectation, name), keys) in kinds.into_iter().zip(cases) {
                    target.save(
                        &Draft { expectation, name: name.into(), keys: without_empty(keys), layers: None },
                        project,
                    )?;
                }
                covered.push(hook.stage);
                Ok(target.file.folder.clone())
            }
            None => Err(worst.map(|own| format!("Unproven ({}): {}.", own.code, own.message)).unwrap_or_default()),
        };
        let fault = worst.filter(|own| own.severity == Severity::Blocking);
        started.push(Started {
            name,
            outcome,
            fault: fault.map(|own| format!("BROKEN ({}): {}", own.code, own.message)),
        });
    }
    Ok(if covered.is_empty() { Vec::new() } else { started })
}

fn without_empty(keys: Value) -> Value {
    let all = keys.as_object().into_iter().flatten();
    Value::Object(
        all.filter(|(_, value)| **value != json!({})).map(|(key, value)| (key.clone(), value.clone())).collect(),
    )
}
