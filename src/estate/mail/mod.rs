//! Mail roots in any of the three dialects, and what became of each message.

mod files;
mod walk;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

pub(crate) use files::Message;
use files::{Evidence, Key, Kind};
use walk::Found;

use super::{Options, Unreadable};
use crate::instrument::Subject;
use crate::report::{Finding, Receipt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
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
    pub messages: Vec<(Message, Fate)>,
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
    let states = crate::files::list(&common)
        .unwrap_or_default()
        .into_iter()
        .filter(|path| crate::files::name(path).ends_with("-coord"));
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
            mail.settle(walk::read(&root));
        }
        if mail.messages.is_empty() && mail.unreadable.is_empty() {
            let fix = "Send one message, as `mustfire canary` describes, and run this again.";
            mail.obstacle = Some(
                Finding::doubt("empty-mail-root", "the mail root exists and holds no message", fix)
                    .in_file(&mail.roots[0]),
            );
        }
        mail
    }

    /// Ties the evidence of one lane to its messages.
    fn settle(&mut self, found: Found) {
        let Found { mut messages, mut evidence, damaged, sealed, unreadable, files } = found;
        messages.sort_unstable_by_key(|message| (message.key, message.mailbox()));
        evidence.sort_unstable_by_key(|evidence| evidence.key);
        let boxes: HashSet<_> = messages.iter().map(Message::mailbox).collect();
        for (total, count) in self.counts.iter_mut().zip([files, messages.len(), evidence.len(), boxes.len()]) {
            *total += count;
        }
        let is_known = |key: &Key| messages.binary_search_by_key(key, |message| message.key).is_ok();
        // A sweep removes an expired message and leaves the receipt that records its loss.
        let swept: Vec<_> =
            evidence.iter().filter(|evidence| !is_known(&evidence.key)).filter_map(Evidence::lost_message).collect();
        let mut in_doubt: HashSet<Key> = HashSet::new();
        for names in &damaged {
            let named = names.iter().find(|key| is_known(key));
            in_doubt.extend(named.copied());
            self.stray_receipts += usize::from(named.is_none());
        }
        messages.extend(swept);
        let mut fates = Vec::with_capacity(messages.len());
        for copies in messages.chunk_by(|a, b| a.key == b.key) {
            let key = copies[0].key;
            let own = &evidence
                [evidence.partition_point(|other| other.key < key)..evidence.partition_point(|other| other.key <= key)];
            fates.extend(copies.iter().map(|message| {
                let may_be_hidden = in_doubt.contains(&key)
                    || sealed.iter().any(|mailbox| mailbox.is_none_or(|only| only == message.mailbox()));
                match fate(message, copies, own) {
                    Fate::Undelivered if may_be_hidden => Fate::Unsure,
                    fate => fate,
                }
            }));
        }
        self.messages.extend(messages.into_iter().zip(fates));
        self.unreadable.extend(unreadable);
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
        self.unreadable.iter().for_each(|file| file.enter(&mut receipt));
        receipt
    }

    pub(crate) fn has_delivered(&self, id: &str) -> bool {
        let key = Key::of(id);
        self.messages.iter().any(|(message, fate)| message.key == key && matches!(fate, Fate::Delivered(_)))
    }
}

/// Ids match across boxes. Only an id that was sent to several needs evidence from each.
fn fate(message: &Message, copies: &[Message], evidence: &[Evidence]) -> Fate {
    let went_to_several = copies.iter().any(|copy| copy.mailbox() != message.mailbox());
    let own = || evidence.iter().filter(|evidence| !went_to_several || evidence.mailbox == Some(message.mailbox()));
    let mut shown =
        own().filter_map(|evidence| if let Kind::Shown(time) = evidence.kind { Some(time) } else { None }).peekable();
    let is_nobodys = |evidence: &Evidence| copies.iter().all(|copy| evidence.mailbox != Some(copy.mailbox()));
    if shown.peek().is_some() {
        Fate::Delivered(shown.flatten().min())
    } else if own().any(|evidence| matches!(evidence.kind, Kind::Lost(_))) {
        Fate::Lost
    } else if own().next().is_some() || evidence.iter().any(is_nobodys) {
        Fate::Unsure
    } else {
        Fate::Undelivered
    }
}
