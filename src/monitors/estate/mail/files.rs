//! One file under a mail root. The dialect is told from each file's own fields.

use std::hash::{DefaultHasher, Hasher};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::monitors::estate::record::Record;

const MESSAGE_ID: &[&str] = &["id", "messageId"];
const SENT: &[&str] = &["sentAt", "sent_at", "createdUtc", "queuedAt", "writtenAt", "at", "stamp"];
const TTL: &[&str] = &["ttlMinutes", "ttl_minutes", "ttlMin", "ttl"];
/// A receipt may have an `id` of its own beside the message's.
const NAMED_ID: &[&str] = &["messageId", "message_id", "stem", "id", "message"];
const SHOWN: &[&str] = &[
    "renderedAt",
    "shownAt",
    "shown_at",
    "deliveredAt",
    "observedUtc",
    "markedUtc",
    "consumed_at",
    "consumedUtc",
    "at",
    "stamp",
];
/// What korus gives a message with no `ttl_minutes`.
const KORUS_TTL: f64 = 1440.0;

/// An id or a box, whatever its case. A million of them must fit in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key(NonZeroU64);

impl Key {
    pub(super) fn of(name: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(name.trim().to_lowercase().as_bytes());
        Self(NonZeroU64::MIN | hasher.finish())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Messages,
    Receipts,
    /// `shown/`, where a file's name is enough.
    Markers,
}

#[derive(Debug)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub role: Role,
    /// `None` at the top, whose receipts serve all boxes.
    pub mailbox: Option<Key>,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(super) key: Key,
    folder: Arc<Folder>,
    name: Box<str>,
    /// Only where it is not the file's stem.
    id: Option<Box<str>>,
    pub sent: Option<Timestamp>,
    pub deadline: Option<Timestamp>,
}

/// Something that names a message and says what became of it.
pub(super) struct Evidence {
    pub key: Key,
    pub mailbox: Option<Key>,
    pub kind: Kind,
}

pub(super) enum Kind {
    Shown(Option<Timestamp>),
    /// With what can be known of the message, should it be gone.
    Lost(Box<Message>),
    /// A disposition that no known lane writes.
    Unknown,
}

impl Message {
    pub(super) fn read(folder: &Arc<Folder>, name: &str, record: &Record) -> Self {
        let sent = record.time(SENT);
        let ttl = record.text(TTL).and_then(|text| text.trim().parse::<f64>().ok()).filter(|minutes| *minutes > 0.0);
        let ttl = ttl.or(record.has("sent_at").then_some(KORUS_TTL));
        let deadline = record.time(&["expiresUtc"]).or(sent.zip(ttl).map(|(sent, minutes)| after(sent, minutes)));
        let from_name = if record.has("createdUtc") { id_in_name(name) } else { stem(name) };
        Self { sent, deadline, ..Self::named(folder, name, record.text(MESSAGE_ID).as_deref().unwrap_or(from_name)) }
    }

    fn named(folder: &Arc<Folder>, name: &str, id: &str) -> Self {
        let own_id = (id != stem(name)).then(|| id.into());
        Self { key: Key::of(id), folder: folder.clone(), name: name.into(), id: own_id, sent: None, deadline: None }
    }

    pub(crate) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(stem(&self.name))
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path.join(&*self.name)
    }

    pub(super) fn mailbox(&self) -> Key {
        self.folder.mailbox.unwrap_or(Key(NonZeroU64::MIN))
    }

    /// Its own deadline, or else `minutes` after it was sent.
    pub(crate) fn deadline_or(&self, minutes: Option<f64>) -> Option<Timestamp> {
        self.deadline.or(self.sent.zip(minutes).map(|(sent, minutes)| after(sent, minutes)))
    }
}

impl Evidence {
    /// `None` for a receipt that names no message.
    pub(super) fn read(folder: &Arc<Folder>, name: &str, record: Option<&Record>) -> Option<Self> {
        let text = |names| record.and_then(|record| record.text(names));
        let id = text(NAMED_ID).or((folder.role == Role::Markers).then(|| id_in_name(name).into()))?;
        let kind = match text(&["disposition"]).map(|word| word.to_lowercase()) {
            Some(word) if word == "expired-unshown" => Kind::Lost(Box::new(Message::named(folder, name, &id))),
            Some(word) if !["shown", "deliver", "render", "consumed"].iter().any(|start| word.starts_with(start)) => {
                Kind::Unknown
            }
            _ => Kind::Shown(record.and_then(|record| record.time(SHOWN))),
        };
        Some(Self { key: Key::of(&id), mailbox: folder.mailbox.or(text(&["boxKey"]).map(|key| Key::of(&key))), kind })
    }

    pub(super) fn lost_message(&self) -> Option<Message> {
        if let Kind::Lost(message) = &self.kind { Some(Message::clone(message)) } else { None }
    }
}

/// The ids that a receipt which cannot be read may have been for: its name, and each string in it.
pub(super) fn guesses(name: &str, text: &str) -> Vec<Key> {
    let named = [stem(name).trim_end_matches(".receipt"), id_in_name(name)];
    named.into_iter().chain(text.split('"').skip(1).step_by(2)).map(Key::of).collect()
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Foundry follows the id with `--`, and korus with `__`.
fn id_in_name(name: &str) -> &str {
    let stem = stem(name);
    stem.split_once("__").or(stem.split_once("--")).map_or(stem, |(id, _)| id)
}

fn after(time: Timestamp, minutes: f64) -> Timestamp {
    let length = SignedDuration::try_from_secs_f64(minutes * 60.0).ok();
    length.and_then(|length| time.checked_add(length).ok()).unwrap_or(Timestamp::MAX)
}
