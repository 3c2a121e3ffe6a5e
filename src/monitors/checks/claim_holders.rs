//! One piece of work that two sessions each believe to be theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Check;
use crate::git::checkout;
use crate::monitors::estate::Options;
use crate::monitors::estate::claims::{self, Claim, Claims};
use crate::monitors::estate::sessions::{Liveness, Registry, SessionRecord};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::files;

const VERIFY: &str = "Find out whether those sessions are running, and remove the records of any that are not.";

pub(super) static CHECK: Check = Check {
    name: "claim-holders",
    question: "Does every claimed item have one holder?",
    broken_when: "Two keys for one item are held by two live worktrees, or a claim's worktree holds two live sessions.",
    blind_spots: &[
        "Two keys that describe the same work in different words look like two items.",
        "A session on another machine or in a container has no record here.",
    ],
    read,
    self_test: super::self_test!("claim-holders", "one-item-two-worktrees", "two-items", "no-registry"),
};

/// Who is, or may be, in each worktree.
struct Roster<'a> {
    seated: BTreeMap<&'a Path, Vec<&'a SessionRecord>>,
    /// Running sessions whose record does not say where.
    unplaced: usize,
}

fn read(subject: &Subject, options: &Options) -> Result<Receipt, Box<Finding>> {
    let (Claims { folder, claims, unreadable }, registry) =
        (Claims::read(subject, options)?, Registry::of(subject, options));
    let mut receipt = Receipt { source: folder.display().to_string(), ..Receipt::examined(claims.len()) };
    receipt.corpus.insert("claims".into(), claims.len());
    registry.enter(&mut receipt);
    for file in &unreadable {
        file.enter(&mut receipt);
    }
    if claims.is_empty() && unreadable.is_empty() {
        receipt.findings.push(
            Finding::doubt("no-claims", "the claims folder exists and is empty", "Take one claim and run this again.")
                .in_file(&folder),
        );
    }

    let (held, abandoned): (Vec<_>, Vec<_>) = claims.iter().partition(|claim| claim.worktree.exists());
    receipt.notes.extend(
        abandoned
            .iter()
            .map(|claim| format!("`{}` is claimed by {}, which was removed", claim.key, claim.worktree.display())),
    );
    let known = checkout::worktrees(subject.project());
    let worktrees =
        known.iter().map(|(top, _)| top.as_path()).chain(held.iter().map(|claim| claim.worktree.as_path())).collect();
    let roster = Roster::new(&registry, &worktrees);
    let mut items: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for claim in held {
        items.entry(claims::item(&claim.key)).or_default().push(claim);
        receipt.findings.extend(roster.crowding(claim));
    }
    receipt.findings.extend(items.iter().filter_map(|(item, claims)| roster.rivalry(item, claims)));
    Ok(receipt)
}

impl<'a> Roster<'a> {
    /// A session belongs to the innermost worktree around its folder.
    fn new(registry: &'a Registry, worktrees: &BTreeSet<&'a Path>) -> Self {
        let mut roster = Self { seated: BTreeMap::new(), unplaced: 0 };
        for session in registry.sessions.iter().filter(|session| session.state != Liveness::Gone) {
            match &session.cwd {
                Some(cwd) => {
                    let top = cwd.ancestors().find_map(|folder| worktrees.get(folder));
                    if let Some(top) = top {
                        roster.seated.entry(top).or_default().push(session);
                    }
                }
                None => roster.unplaced += 1,
            }
        }
        roster
    }

    fn in_worktree(&self, claim: &Claim) -> &[&SessionRecord] {
        self.seated.get(claim.worktree.as_path()).map_or(&[], Vec::as_slice)
    }

    fn live_in(&self, claim: &Claim) -> Vec<&str> {
        self.in_worktree(claim)
            .iter()
            .filter(|session| session.state == Liveness::Live)
            .map(|session| session.id.as_str())
            .collect()
    }

    fn crowding(&self, claim: &Claim) -> Option<Finding> {
        let (key, worktree, live) = (&claim.key, files::name(&claim.worktree), self.live_in(claim));
        let finding = if live.len() >= 2 {
            let message = format!(
                "`{key}` is claimed by {worktree}, which holds {} live sessions: {}",
                live.len(),
                live.join(", ")
            );
            Finding::blocking("crowded-worktree", message, "Give each session a worktree of its own.")
        } else if self.in_worktree(claim).len() + self.unplaced >= 2 {
            Finding::doubt(
                "holders-unverified",
                format!("`{key}` is claimed by {worktree}, which may hold two live sessions"),
                VERIFY,
            )
        } else {
            return None;
        };
        Some(finding.in_file(&claim.file).about(key))
    }

    fn rivalry(&self, item: &str, claims: &[&Claim]) -> Option<Finding> {
        let by_worktree: BTreeMap<_, _> = claims.iter().map(|claim| (&claim.worktree, *claim)).collect();
        let live: Vec<_> = by_worktree.values().copied().filter(|claim| !self.live_in(claim).is_empty()).collect();
        let occupied = by_worktree.values().filter(|claim| !self.in_worktree(claim).is_empty()).count();
        let list = |claims: &[&Claim]| {
            claims
                .iter()
                .map(|claim| format!("`{}` by {}", claim.key, files::name(&claim.worktree)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let finding = if live.len() >= 2 {
            let message = format!("item {item} is held by {} live worktrees: {}", live.len(), list(&live));
            Finding::blocking("double-claim", message, "Have one of them release its claim.").in_file(&live[0].file)
        } else if by_worktree.len() >= 2 && occupied + self.unplaced >= 2 {
            let message = format!("item {item} is held by worktrees that may both be live: {}", list(claims));
            Finding::doubt("holders-unverified", message, VERIFY).in_file(&claims[0].file)
        } else {
            return None;
        };
        Some(finding.about(item))
    }
}
