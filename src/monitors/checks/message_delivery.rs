//! Mail that was sent and never shown to anyone.

use jiff::SignedDuration;

use super::{Check, about};
use crate::monitors::estate::mail::{Mail, MailStatus};
use crate::monitors::estate::{Options, Unreadable};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::time;

const SETTLE_MINUTES: f64 = 60.0;
const FIX: &str = "Send it again to a live session, and find out why its box is not drained.";

pub(super) static CHECK: Check = Check {
    name: "message-delivery",
    question: "Did every message that was sent reach a session?",
    broken_when: "A message older than the settle window has no receipt that shows it was delivered.",
    blind_spots: &[
        "A receipt shows that a message was displayed, not that it was read or acted on.",
        "A message that was never written, or was removed along with its receipts, leaves no trace.",
    ],
    read,
    self_test: super::self_test!("message-delivery", "lost", "delivered", "empty-root"),
};

fn read(subject: &Subject, options: &Options) -> Result<Receipt, Box<Finding>> {
    let mail = Mail::of(subject, options);
    let settle =
        SignedDuration::from_secs_f64(options.settle_minutes.map_or(SETTLE_MINUTES, |minutes| minutes.0) * 60.0);
    let mut receipt = Receipt { examined: mail.size(), ..mail.receipt() };
    let mut unreceipted = Vec::new();
    let mut settling = 0;
    for (message, status) in &mail.open {
        let undelivered = |what: &str| {
            about(message, Finding::blocking("undelivered", format!("message {} {what}", message.id()), FIX))
        };
        match (status, message.sent) {
            (MailStatus::Delivered(_), _) => {}
            (MailStatus::Lost, _) => receipt.findings.push(undelivered("expired without being shown")),
            (_, None) => {
                Unreadable::new(&message.path(), "it has neither a receipt nor a send time").enter(&mut receipt)
            }
            (_, Some(sent)) if sent > subject.now + time::SKEW => receipt.findings.push(super::dated_ahead(message)),
            (_, Some(sent)) if subject.now.duration_since(sent) <= settle => settling += 1,
            (MailStatus::Unsure, _) => receipt.findings.push(super::unsure_of(message)),
            (MailStatus::Undelivered, Some(sent)) => {
                unreceipted
                    .push(undelivered(&format!("was sent {} ago and has no receipt", time::span(sent, subject.now))));
            }
        }
    }
    receipt.corpus.insert("settling".into(), settling);
    if !unreceipted.is_empty() && receipt.corpus["receipts"] == 0 {
        receipt.notes.push(
            "the channel looks dead: no message at all has a receipt, so check that the drain hook is registered"
                .into(),
        );
    }
    Ok(super::conclude(receipt, &mail, unreceipted))
}
