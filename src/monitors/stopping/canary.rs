//! One deliberate probe of a channel, followed from run to run.

use serde::{Deserialize, Serialize};

use crate::git::checkout;
use crate::git::live::Repo;
use crate::monitors::checks::Check;
use crate::monitors::estate::Options;
use crate::monitors::estate::claims::{self, Claims};
use crate::monitors::estate::config::EstateConfig;
use crate::monitors::estate::mail::Mail;
use crate::monitors::estate::numbers::{self, Inventory, Sequence};
use crate::monitors::estate::sessions::{Liveness, Registry};
use crate::monitors::instrument::Subject;
use crate::util::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Channel {
    /// ID is a message's id. It must be seen receipted
    #[cfg_attr(feature = "cli", value(aliases = ["mail", "message-delivery", "message-expiry"]))]
    Message,
    /// ID is a claim's key. It must be seen taken, and then released
    #[cfg_attr(feature = "cli", value(aliases = ["claims", "claim-holders"]))]
    Claim,
    /// ID is a number, as 12 or "adr 12". It must be seen on the trunk
    #[cfg_attr(feature = "cli", value(aliases = ["allocation", "allocation-collisions"]))]
    Number,
    /// ID is a worktree's path. It must be seen there, and then gone with no session, claim or git entry left
    #[cfg_attr(feature = "cli", value(aliases = ["session", "session-reaping"]))]
    Worktree,
}

/// What one look at the probe's object showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Seen {
    Absent,
    Present,
    /// It cannot be told, or the worktree is gone and something still points at it.
    Unclear,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub channel: Channel,
    pub id: String,
    pub seen: Seen,
}

pub(crate) struct Canary {
    pub channel: Channel,
    pub id: String,
    was_present: bool,
    pub went_through: bool,
}

impl Channel {
    pub(crate) const ALL: [Self; 4] = [Self::Message, Self::Claim, Self::Number, Self::Worktree];

    pub(crate) fn name(self) -> &'static str {
        ["message", "claim", "number", "worktree"][self as usize]
    }

    pub(crate) fn is_read_by(self, check: &str) -> bool {
        check.starts_with(["message-", "claim-", "allocation-", "session-"][self as usize])
            && Check::named(check).is_some()
    }

    /// A message and a number only have to arrive. A claim and a worktree have to go again.
    pub(crate) fn must_go_again(self) -> bool {
        matches!(self, Self::Claim | Self::Worktree)
    }

    pub(crate) fn look(self, id: &str, subject: &Subject, options: &Options) -> Sighting {
        let is_present = match self {
            Self::Message => Some(Mail::of(subject, options).has_delivered(id)),
            Self::Claim => Claims::read(subject, options).ok().and_then(|found| {
                let is_taken = found.claims.iter().any(|claim| claims::item(&claim.key) == claims::item(id));
                (is_taken || found.unreadable.is_empty()).then_some(is_taken)
            }),
            Self::Number => has_landed(id, subject, options),
            Self::Worktree => worktree_exists(id.as_ref(), subject, options),
        };
        Sighting {
            channel: self,
            id: id.into(),
            seen: is_present.map_or(Seen::Unclear, |is| if is { Seen::Present } else { Seen::Absent }),
        }
    }
}

impl Canary {
    pub(crate) fn new(first: Sighting) -> Self {
        Self { channel: first.channel, id: first.id, was_present: first.seen == Seen::Present, went_through: false }
    }

    pub(super) fn follow(&mut self, sightings: &[Sighting]) {
        for sighting in sightings.iter().filter(|sighting| (sighting.channel, &sighting.id) == (self.channel, &self.id))
        {
            self.was_present |= sighting.seen == Seen::Present;
            self.went_through |= self.was_present && (sighting.seen == Seen::Absent || !self.channel.must_go_again());
        }
    }

    /// What the user has to do next.
    pub(crate) fn next_step(&self) -> String {
        let deed = match (self.channel, self.was_present) {
            (Channel::Message, _) => "Have a session receive message",
            (Channel::Claim, false) => "Take claim",
            (Channel::Claim, true) => "Release claim",
            (Channel::Number, _) => "Land a file on the trunk with number",
            (Channel::Worktree, false) => "Create worktree",
            (Channel::Worktree, true) => "Close its sessions, release its claims, and `git worktree remove`",
        };
        format!("{deed} {}, then run `mustfire check`.", self.id)
    }
}

fn has_landed(id: &str, subject: &Subject, options: &Options) -> Option<bool> {
    let (config, repo) = (EstateConfig::load(subject, options).ok()??, Repo::open(subject.project()).ok()?);
    let kind = id.trim_end_matches(|c: char| c.is_ascii_digit());
    let (number, kind) = (numbers::plain(&id[kind.len()..]), kind.trim_end_matches([' ', '-', '/', ':', '#']));
    let chosen = config.sequences.iter().filter(|keys| kind.is_empty() || keys.kind.eq_ignore_ascii_case(kind));
    let sequences: Vec<_> = chosen.filter_map(|keys| Sequence::new(keys).ok()).collect();
    let inventory = Inventory::take(&repo, &sequences).ok().filter(|_| !sequences.is_empty() && !number.is_empty())?;
    let trunks = repo.trunks(config.trunk.as_deref());
    let mut numbered = inventory
        .paths()
        .into_keys()
        .filter(|path| sequences.iter().any(|sequence| sequence.files.number(path) == Some(number)));
    Some(numbered.any(|path| trunks.iter().any(|trunk| repo.has(*trunk, path))))
}

fn worktree_exists(top: &std::path::Path, subject: &Subject, options: &Options) -> Option<bool> {
    let top = files::resolved(top);
    let known = Some(checkout::worktrees(subject.project())).filter(|known| !known.is_empty())?;
    let is_listed = known.iter().any(|(other, _)| *other == top);
    if top.exists() {
        return is_listed.then_some(true);
    }
    let registry = Registry::of(subject, options);
    let mut running = registry.sessions.iter().filter(|session| session.state != Liveness::Gone);
    let is_occupied =
        !registry.is_complete() || running.any(|session| session.cwd.as_ref().is_some_and(|cwd| cwd.starts_with(&top)));
    let is_claimed =
        Claims::read(subject, options).is_ok_and(|found| found.claims.iter().any(|claim| claim.worktree == top));
    (!is_listed && !is_occupied && !is_claimed).then_some(false)
}
