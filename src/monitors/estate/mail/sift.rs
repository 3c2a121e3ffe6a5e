//! Keeps only the messages that may be a finding. Of the rest, 16 bytes each remain.

use std::collections::HashSet;
use std::sync::Mutex;

use jiff::Timestamp;

use super::files::{Evidence, Key, Kind, Message};
use super::walk::{Found, lock};
use crate::monitors::estate::Unreadable;

/// A message's id and its box.
pub(super) type Place = (Key, Key);

#[derive(Default)]
pub(super) struct Sifted {
    pub open: Vec<Message>,
    /// Sorted.
    pub places: Vec<Place>,
    pub timeless: Timeless,
    pub unreadable: Vec<Unreadable>,
}

/// Messages without a deadline: how many, and the one whose id comes first.
#[derive(Clone, Default)]
pub(crate) struct Timeless {
    pub count: usize,
    pub first: Option<Message>,
}

impl Timeless {
    pub(crate) fn of(message: Message) -> Self {
        Self { count: 1, first: Some(message) }
    }

    pub(crate) fn merged(self, other: Self) -> Self {
        let first = self.first.into_iter().chain(other.first).min_by(|a, b| a.id().cmp(b.id()));
        Self { count: self.count + other.count, first }
    }
}

impl Sifted {
    /// The evidence must be sorted. `shared` are the ids that are known to have gone to several boxes.
    pub(super) fn of(found: &Found, default_ttl: Option<f64>, shared: &HashSet<Key>) -> Self {
        let sifted = Mutex::new(Self::default());
        let unreadable = found.messages(|messages| {
            let places: Vec<_> = messages.iter().map(|message| (message.key, message.mailbox())).collect();
            let (mut open, mut timeless) = (Vec::new(), Timeless::default());
            for message in messages {
                let only = shared.contains(&message.key).then(|| message.mailbox());
                // The latest time, so that it holds whichever of the receipts turn out to be its own.
                match (shown(about(&found.evidence, message.key), only).max(), message.deadline_or(default_ttl)) {
                    (Some(_), None) => timeless = timeless.merged(Timeless::of(message)),
                    (Some(latest), deadline) if latest <= deadline => {}
                    _ => open.push(message),
                }
            }
            let mut all = lock(&sifted);
            all.places.extend(places);
            all.open.extend(open);
            all.timeless = std::mem::take(&mut all.timeless).merged(timeless);
        });
        let mut sifted = std::mem::take(&mut *lock(&sifted));
        sifted.places.sort_unstable();
        Self { unreadable, ..sifted }
    }
}

pub(super) fn about(sorted: &[Evidence], key: Key) -> &[Evidence] {
    with_key(sorted, key, |evidence| evidence.key)
}

pub(super) fn copies(sorted: &[Place], key: Key) -> &[Place] {
    with_key(sorted, key, |(key, _)| *key)
}

fn with_key<T>(sorted: &[T], key: Key, key_of: impl Fn(&T) -> Key) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key_of(item) < key)..];
    &rest[..rest.iter().take_while(|item| key_of(item) == key).count()]
}

/// The time of each delivery, in `only` that box if one is given.
pub(super) fn shown(evidence: &[Evidence], only: Option<Key>) -> impl Iterator<Item = Option<Timestamp>> {
    let own = evidence.iter().filter(move |evidence| only.is_none() || evidence.mailbox == only);
    own.filter_map(|evidence| if let Kind::Shown(time) = evidence.kind { Some(time) } else { None })
}
