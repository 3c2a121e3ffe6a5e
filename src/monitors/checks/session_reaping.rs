//! Sessions that are still running where no work is being done.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::Check;
use crate::git::checkout::Checkout;
use crate::monitors::estate::Options;
use crate::monitors::estate::activity::Activity;
use crate::monitors::estate::sessions::{Liveness, Registry, SessionRecord};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::time;

const MAX_QUIET_HOURS: f64 = 24.0;

pub(super) static CHECK: Check = Check {
    name: "session-reaping",
    question: "Is every live session on this machine still working?",
    broken_when: "A live session's worktree has had no commit and no write for the quiet limit, or has been removed.",
    blind_spots: &[
        "A session that only reads, or has just started in an old checkout, looks idle.",
        "Any program's write in the worktree counts as the session's.",
    ],
    read,
    self_test: super::self_test!("session-reaping", "idle", "recent-write", "no-registry"),
};

fn read(subject: &Subject, options: &Options) -> Result<Receipt, Box<Finding>> {
    let registry = Registry::of(subject, options);
    let limit =
        SignedDuration::from_secs_f64(options.max_quiet_hours.map_or(MAX_QUIET_HOURS, |hours| hours.0) * 3600.0);
    let recent = subject.now.checked_sub(limit).unwrap_or(Timestamp::MIN);
    let source = registry.roots.iter().map(|root| root.display().to_string()).collect::<Vec<_>>().join(" and ");
    let mut receipt = Receipt { source, ..Receipt::examined(registry.sessions.len()) };
    registry.enter(&mut receipt);
    if registry.sessions.is_empty() && registry.is_complete() {
        receipt.findings.push(Finding::doubt(
            "no-sessions",
            "the session registry exists and is empty",
            "Run this while a session is open.",
        ));
    }

    let mut worktrees: BTreeMap<PathBuf, Vec<&SessionRecord>> = BTreeMap::new();
    for session in registry.sessions.iter().filter(|session| session.state != Liveness::Gone) {
        match &session.cwd {
            None => receipt.findings.push(doubt(session, "is running, and its record does not say where")),
            Some(cwd) if cwd.try_exists().is_ok_and(|exists| !exists) => {
                receipt.findings.push(stranded(session, "worktree-removed", cwd, "which has been removed"));
            }
            Some(cwd) => worktrees
                .entry(Checkout::around(cwd).map_or_else(|| cwd.clone(), |checkout| checkout.top))
                .or_default()
                .push(session),
        }
    }
    receipt.corpus.insert("worktrees".into(), worktrees.len());
    for (top, sessions) in worktrees {
        let activity = Activity::of(&top, recent, subject.now);
        if activity.last > Some(recent) {
            continue;
        }
        for place in &activity.unreadable {
            place.enter(&mut receipt);
        }
        let since = activity
            .last
            .map_or("at any believable time".into(), |last| format!("for {}", time::span(last, subject.now)));
        let idle =
            |session| stranded(session, "idle-session", &top, &format!("which has had no commit and no write {since}"));
        receipt.findings.extend(sessions.into_iter().filter(|_| activity.unreadable.is_empty()).map(idle));
    }
    Ok(receipt)
}

fn stranded(session: &SessionRecord, code: &str, worktree: &Path, how: &str) -> Finding {
    if session.state == Liveness::Unverified {
        return doubt(session, &format!("may be running in {}, {how}", worktree.display()));
    }
    let message = format!("session {} (pid {}) is live in {}, {how}", session.id, session.pid, worktree.display());
    Finding::blocking(code, message, "Look at the session, and close it if its work is done.")
        .in_file(&session.record)
        .about(&session.id)
}

fn doubt(session: &SessionRecord, what: &str) -> Finding {
    let fix = format!("Look at process {}, and remove the record if that is no session.", session.pid);
    Finding::doubt("session-unverified", format!("session {} {what}", session.id), fix)
        .in_file(&session.record)
        .about(&session.id)
}
