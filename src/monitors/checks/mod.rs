//! The built-in checks. Each is one file here, one line of [`CHECKS`] and one folder in `fixtures/`.

mod allocation_collisions;
mod claim_holders;
mod ledger_audit;
mod message_delivery;
mod message_expiry;
mod session_reaping;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use ledger_audit::CHECK as LEDGER_AUDIT;

use crate::monitors::estate::mail::{Mail, Message};
use crate::monitors::estate::{Options, config};
use crate::monitors::instrument::{Instrument, Subject};
use crate::report::{Finding, Receipt, Severity};

/// The multi-session checks.
pub(crate) static CHECKS: [&Check; 5] = [
    &message_delivery::CHECK,
    &message_expiry::CHECK,
    &claim_holders::CHECK,
    &allocation_collisions::CHECK,
    &session_reaping::CHECK,
];

pub(crate) struct Check {
    pub name: &'static str,
    question: &'static str,
    broken_when: &'static str,
    blind_spots: &'static [&'static str],
    /// The error is why it could not begin.
    read: fn(&Subject, &Options) -> Result<Receipt, Box<Finding>>,
    /// The controls that the binary carries: must-fire, must-stay-quiet and cannot-tell. Each is a name and a `case.yaml`.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub self_test: [(&'static str, &'static str); 3],
}

/// Embeds one case of each kind from `fixtures/`.
macro_rules! self_test {
    ($check:literal, $fires:literal, $quiet:literal, $cannot_tell:literal) => {
        [
            $crate::monitors::checks::self_test!($check, "must-fire", $fires),
            $crate::monitors::checks::self_test!($check, "must-stay-quiet", $quiet),
            $crate::monitors::checks::self_test!($check, "cannot-tell", $cannot_tell),
        ]
    };
    ($check:literal, $folder:literal, $case:literal) => {
        ($case, include_str!(concat!("../../../fixtures/", $check, "/", $folder, "/", $case, "/case.yaml")))
    };
}
use self_test;

impl Check {
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        CHECKS.into_iter().chain([&LEDGER_AUDIT])
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|check| check.name == name)
    }

    pub(crate) fn with(&'static self, options: Options) -> Arc<dyn Instrument> {
        Arc::new(Configured { check: self, options })
    }
}

struct Configured {
    check: &'static Check,
    options: Options,
}

impl Instrument for Configured {
    fn name(&self) -> &str {
        self.check.name
    }

    fn read(&self, subject: &Subject) -> std::io::Result<Receipt> {
        Ok((self.check.read)(subject, &self.options)
            .unwrap_or_else(|obstacle| Receipt { findings: vec![*obstacle], ..Receipt::default() }))
    }

    fn project_files(&self) -> Option<Vec<PathBuf>> {
        Some(vec![self.options.ccx_config.clone().unwrap_or_else(|| config::FILE.into())])
    }

    fn question(&self) -> &str {
        self.check.question
    }

    fn broken_when(&self) -> &str {
        self.check.broken_when
    }

    fn blind_spots(&self) -> Vec<String> {
        self.check.blind_spots.iter().map(ToString::to_string).collect()
    }
}

fn about(message: &Message, finding: Finding) -> Finding {
    finding.in_file(message.path()).about(message.id())
}

fn unsure_of(message: &Message) -> Finding {
    let text = format!("message {} has no receipt that can be read and tied to its box", message.id());
    about(
        message,
        Finding::doubt(
            "receipt-unclear",
            text,
            "Look at its receipts, and at any that this reading names as unreadable.",
        ),
    )
}

fn dated_ahead(message: &Message) -> Finding {
    let text =
        format!("message {} has no receipt and is dated in the future, so it would never fall due", message.id());
    about(message, Finding::doubt("dated-in-the-future", text, "Correct the sender's clock, and the message's time."))
}

/// `unreceipted` are blocking only if there are more of them than receipts that cannot be read.
fn conclude(mut receipt: Receipt, mail: &Mail, mut unreceipted: Vec<Finding>) -> Receipt {
    if unreceipted.len() <= mail.stray_receipts {
        for finding in &mut unreceipted {
            finding.severity = Severity::Doubt;
            finding.message += ", unless an unreadable receipt is its own";
        }
    }
    receipt.findings.append(&mut unreceipted);
    receipt.findings.sort_by(|a, b| (a.severity, &a.subject, &a.file).cmp(&(b.severity, &b.subject, &b.file)));
    receipt
}
