//! Mail roots in any of the three dialects, and what became of each message.

mod files;
mod sift;
mod walk;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use files::Message;
use files::{Evidence, Key, Kind};
use jiff::Timestamp;
pub(crate) use sift::Timeless;
use sift::{Place, Sifted, about, copies, shown};
use walk::Found;

use super::{Options, Unreadable};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MailStatus {
    /// With the earliest time, where the evidence has one.
    Delivered(Option<Timestamp>),
    /// The lane itself recorded that it expired unshown.
    Lost,
    Undelivered,
    /// A receipt may exist that cannot be read, or cannot be told from another box's.
    Unsure,
}

#[derive(Default)]
pub(crate) struct Mail {
    pub roots: Vec<PathBuf>,
    /// The messages that were not plainly delivered in time. The others are only counted.
    pub open: Vec<(Message, MailStatus)>,
    in_time: usize,
    /// Those of the others that have no deadline.
    pub timeless: Timeless,
    /// For each root, the id and box of every message.
    places: Vec<Vec<Place>>,
    pub unreadable: Vec<Unreadable>,
    /// Receipts that cannot be read and cannot be tied to a message. Each may vouch for one.
    pub stray_receipts: usize,
    /// Why there is nothing to judge.
    obstacle: Option<Finding>,
    counts: [usize; 4],
    notes: Vec<String>,
}

/// The roots that exist, or the one that was asked for.
pub(crate) fn roots(subject: &Subject, options: &Options) -> Vec<PathBuf> {
    if let Some(root) = &options.mail_root {
        return vec![subject.path(root)];
    }
    let Some(common) = super::common_folder(subject) else { return Vec::new() };
    let states = crate::util::files::list(&common)
        .unwrap_or_default()
        .into_iter()
        .filter(|path| crate::util::files::name(path).ends_with("-coord"));
    [common.clone()]
        .into_iter()
        .chain(states)
        .map(|parent| parent.join("mail"))
        .filter(|root| root.symlink_metadata().is_ok())
        .collect()
}

impl Mail {
    /// One pass serves every check that reads this subject.
    pub(crate) fn of(subject: &Subject, options: &Options) -> Arc<Self> {
        subject.shared(|| Self::read(subject, options))
    }

    fn read(subject: &Subject, options: &Options) -> Self {
        let mut mail = Self { roots: roots(subject, options), ..Self::default() };
        if mail.roots.iter().all(|root| root.symlink_metadata().is_err()) {
            let looked_in =
                mail.roots.first().cloned().or(super::common_folder(subject).map(|common| common.join("mail")));
            mail.obstacle = Some(looked_in.map_or_else(|| super::no_repository(subject), |root| {
                let fix = "Name it with --mail-root or `mail_root`. If no mail is used here, leave this check out of `checks`.";
                Finding::doubt("no-mail-root", format!("there is no mail root at {}", root.display()), fix).in_file(root)
            }));
            return mail;
        }
        for root in mail.roots.clone() {
            if root.join("OFF").exists() {
                mail.notes.push(format!("delivery is paused while {} exists", root.join("OFF").display()));
            }
            mail.settle(walk::receipts(&root), options.default_ttl());
        }
        if mail.size() == 0 && mail.unreadable.is_empty() {
            let fix = "Send one message, as `mustfire canary` describes, and run this again.";
            mail.obstacle = Some(
                Finding::doubt("empty-mail-root", "the mail root exists and holds no message", fix)
                    .in_file(&mail.roots[0]),
            );
        }
        mail
    }

    /// Ties the evidence of one lane to its messages.
    fn settle(&mut self, mut found: Found, default_ttl: Option<f64>) {
        found.evidence.sort_unstable_by_key(|evidence| evidence.key);
        let mut sifted = Sifted::of(&found, default_ttl, &HashSet::new());
        // Only now is it known which ids went to several boxes. Where that changes what counts, they are read again.
        let shared: HashSet<_> = sifted
            .places
            .windows(2)
            .filter(|two| two[0].0 == two[1].0 && two[0].1 != two[1].1)
            .map(|two| two[0].0)
            .collect();
        let lacks_its_own = |(key, mailbox): &Place| {
            shared.contains(key) && shown(about(&found.evidence, *key), Some(*mailbox)).next().is_none()
        };
        if sifted.places.iter().any(lacks_its_own) {
            sifted = Sifted::of(&found, default_ttl, &shared);
        }
        let Sifted { mut open, places, timeless, unreadable } = sifted;
        let Found { evidence, damaged, sealed, .. } = &found;
        let boxes: HashSet<_> = places.iter().map(|(_, mailbox)| mailbox).collect();
        let sizes = [found.files + places.len() + unreadable.len(), places.len(), evidence.len(), boxes.len()];
        for (total, count) in self.counts.iter_mut().zip(sizes) {
            *total += count;
        }
        self.in_time += places.len() - open.len();
        self.timeless = std::mem::take(&mut self.timeless).merged(timeless);

        let is_known = |key: &Key| !copies(&places, *key).is_empty();
        let mut in_doubt: HashSet<Key> = HashSet::new();
        for names in damaged {
            let named = names.iter().find(|key| is_known(key));
            in_doubt.extend(named.copied());
            self.stray_receipts += usize::from(named.is_none());
        }
        // A sweep removes an expired message and leaves the receipt that records its loss.
        open.extend(evidence.iter().filter(|evidence| !is_known(&evidence.key)).filter_map(Evidence::lost_message));
        open.sort_unstable_by_key(|message| (message.key, message.mailbox()));
        for same in open.chunk_by(|a, b| a.key == b.key) {
            let key = same[0].key;
            let boxes: Vec<_> = copies(&places, key)
                .iter()
                .map(|(_, mailbox)| *mailbox)
                .chain(same.iter().map(Message::mailbox))
                .collect();
            self.open.extend(same.iter().map(|message| {
                let may_be_hidden = in_doubt.contains(&key)
                    || sealed.iter().any(|mailbox| mailbox.is_none_or(|only| only == message.mailbox()));
                match status_of(message, &boxes, about(evidence, key)) {
                    MailStatus::Undelivered if may_be_hidden => (message.clone(), MailStatus::Unsure),
                    status => (message.clone(), status),
                }
            }));
        }
        self.unreadable.extend(found.unreadable.into_iter().chain(unreadable));
        self.unreadable.sort_by(|a, b| a.path.cmp(&b.path));
        self.places.push(places);
    }

    /// How many messages there are.
    pub(crate) fn size(&self) -> usize {
        self.in_time + self.open.len()
    }

    /// The part of a receipt that both mail checks have.
    pub(crate) fn receipt(&self) -> Receipt {
        let source = self.roots.iter().map(|root| root.display().to_string()).collect::<Vec<_>>().join(" and ");
        let corpus =
            ["files", "messages", "receipts", "boxes"].map(String::from).into_iter().zip(self.counts).collect();
        let mut receipt = Receipt {
            source,
            corpus,
            notes: self.notes.clone(),
            findings: self.obstacle.iter().cloned().collect(),
            ..Receipt::default()
        };
        for file in &self.unreadable {
            file.enter(&mut receipt);
        }
        receipt
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_delivered(&self, id: &str) -> bool {
        let key = Key::of(id);
        let undelivered = self
            .open
            .iter()
            .filter(|(message, status)| message.key == key && !matches!(status, MailStatus::Delivered(_)));
        self.places.iter().map(|places| copies(places, key).len()).sum::<usize>() > undelivered.count()
    }
}

/// Ids match across boxes. Only an id that was sent to several `boxes` needs evidence from each.
fn status_of(message: &Message, boxes: &[Key], evidence: &[Evidence]) -> MailStatus {
    let only = Some(message.mailbox()).filter(|own| boxes.iter().any(|other| other != own));
    let own = || evidence.iter().filter(|evidence| only.is_none() || evidence.mailbox == only);
    let is_nobodys = |evidence: &Evidence| evidence.mailbox.is_none_or(|mailbox| !boxes.contains(&mailbox));
    if shown(evidence, only).next().is_some() {
        MailStatus::Delivered(shown(evidence, only).flatten().min())
    } else if own().any(|evidence| matches!(evidence.kind, Kind::Lost(_))) {
        MailStatus::Lost
    } else if own().next().is_some() || evidence.iter().any(is_nobodys) {
        MailStatus::Unsure
    } else {
        MailStatus::Undelivered
    }
}
