//! Mail whose deadline passed before anyone saw it.

use super::{Check, about};
use crate::monitors::estate::Options;
use crate::monitors::estate::mail::{Mail, MailStatus, Timeless};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::{text, time};

const FIX: &str = "Send it again if it still matters, and drain its box more often or allow it longer.";

pub(super) static CHECK: Check = Check {
    name: "message-expiry",
    question: "Was every message delivered before its deadline?",
    broken_when: "A message's deadline passed before it was delivered.",
    blind_spots: &[
        "A receipt without a time is taken to be in time.",
        "A message that was removed along with its receipts leaves no trace.",
    ],
    read,
    self_test: super::self_test!("message-expiry", "overdue", "in-time", "no-deadline"),
};

fn read(subject: &Subject, options: &Options) -> Result<Receipt, Box<Finding>> {
    let mail = Mail::of(subject, options);

    let mut receipt = mail.receipt();
    let (mut unreceipted, mut without_deadline) = (Vec::new(), mail.timeless.clone());
    for (message, status) in &mail.open {
        let expired =
            |what: &str| about(message, Finding::blocking("expired", format!("message {} {what}", message.id()), FIX));
        match (*status, message.deadline_or(options.default_ttl())) {
            (MailStatus::Lost, _) => receipt.findings.push(expired("expired without being shown")),
            (_, None) => without_deadline = without_deadline.merged(Timeless::of(message.clone())),
            (MailStatus::Delivered(Some(shown)), Some(deadline)) if shown > deadline => {
                receipt
                    .findings
                    .push(expired(&format!("was delivered {} after its deadline", time::span(deadline, shown))));
            }
            (MailStatus::Delivered(_), _) => {}
            _ if message.sent > Some(subject.now + time::SKEW) => receipt.findings.push(super::dated_ahead(message)),
            (_, Some(deadline)) if deadline >= subject.now => {}
            (MailStatus::Unsure, _) => receipt.findings.push(super::unsure_of(message)),
            (MailStatus::Undelivered, Some(deadline)) => {
                unreceipted.push(expired(&format!(
                    "passed its deadline {} ago with no receipt",
                    time::span(deadline, subject.now)
                )));
            }
        }
    }
    receipt.examined = mail.size() - without_deadline.count;
    receipt.unreadable += without_deadline.count;
    receipt.corpus.insert("without_deadline".into(), without_deadline.count);
    if let Some(first) = &without_deadline.first {
        let text = format!(
            "no deadline can be worked out for {}, such as {}",
            text::count(without_deadline.count, "message"),
            first.id()
        );
        receipt.findings.push(about(
            first,
            Finding::doubt("no-deadline", text, "Have the sender state one, or set --default-ttl-minutes."),
        ));
    }
    Ok(super::conclude(receipt, &mail, unreceipted))
}
