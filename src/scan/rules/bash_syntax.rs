//! Bash syntax under `/bin/sh`.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::run::shell_complaint;
use crate::scan::hook::{Hook, severity};
use crate::script::{Script, Spot};
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "bash-syntax",
    meaning: "A command in a settings file runs under /bin/sh, whatever `shell` says, and on Debian and Ubuntu that is \
        dash. There `[[` fails open, and `<<<` is a syntax error that blocks everything.",
    applies_to: every_agent,
    explains: &[Symptom::Crash, Symptom::Silent, Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let is_started_by_sh = |script: &Script| {
        hook.handlers()
            .any(|handler| handler.command.starts_with("sh ") && handler.command.contains(&*files::name(&script.path)))
    };
    let is_under_sh = |script: &&Script| {
        let shebang = script.source.lines().next().unwrap_or_default().trim_end();
        script.inline_at.is_some() && hook.agent().conventions().runs_commands_with_sh
            || is_started_by_sh(script)
            || script.inline_at.is_none()
                && super::is_run_directly(hook, &script.path)
                && (shebang.ends_with("/sh")
                    || shebang.ends_with(" sh")
                    || !shebang.starts_with("#!") && hook.agent().conventions().runs_commands_with_sh)
    };
    let finding = |script: &Script| {
        let spot = script.bashisms.first()?;
        // The shell names the line that it could not follow.
        let is_about_one = |complaint: &str| {
            let is_named =
                |spot: &Spot| script.inline_at.is_some() || complaint.contains(&format!(": {}: ", spot.line));
            shell_complaint(complaint).is_some()
                && !complaint.contains(": line ")
                && script.bashisms.iter().any(is_named)
        };
        let failed = hook.probes.iter().find(|probed| probed.run.stderr.lines().any(is_about_one));
        let finding = Finding::new(
            severity(failed.is_some()),
            RULE.code,
            format!("`{}` is bash syntax, and this runs under /bin/sh", spot.text),
            "Put it in a script that starts with `#!/usr/bin/env bash`.",
        );
        Some(super::shown_by(failed, finding.at(&script.path, spot.line)))
    };
    hook.own_scripts().filter(is_under_sh).filter_map(finding).collect()
}
