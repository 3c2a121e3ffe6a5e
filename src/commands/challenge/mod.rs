//! `mustfire challenge`: a second opinion from outside the author's stack, of which only what reproduces is kept.

mod answer;
pub(crate) mod prompt;

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::config::fixture::Draft;
use crate::confine::process::End;
use crate::report::{Evidence, Finding, Reading, Receipt, Severity, Topic, secrets};
use crate::run::job::{Job, Watch, Work};
use crate::suite::{Control, Miss, Suite, Target};
use crate::util::text::{count, shorten};
use crate::world;

const LONGEST_ANSWER: usize = 1 << 20;
const MOST_CASES: usize = 100;

/// What a proposal that reproduces is saved as.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Acceptance {
    /// A control, which fails until the instrument is mended
    Control,
    /// A known gap, which the card lists as a blind spot
    KnownGap,
}

pub(crate) struct Challenge<'a> {
    pub suite: &'a Suite,
    /// A shell command. It is the user's own, so it runs in `folder` with their environment and network.
    pub reviewer: &'a str,
    pub folder: PathBuf,
    pub timeout: Duration,
    pub saves: Option<Acceptance>,
}

impl Challenge<'_> {
    /// `target` must be proven.
    pub(crate) fn reading(&self, target: &Target) -> io::Result<Reading> {
        let context = &self.suite.context;
        let receipt = match self.ask(target)? {
            Ok(answer) => self.try_cases(target, &answer)?,
            Err(why) => Receipt { findings: vec![no_answer(why)], ..Receipt::default() },
        };
        let reading = Reading {
            topic: Some(Topic::Challenge),
            question: "Can an outside reviewer show it a case that it gets wrong?".into(),
            blind_spots: vec![
                "The expectations are the reviewer's. A reviewer who finds nothing proves nothing.".into(),
            ],
            ..Reading::new(&target.name, Receipt { source: format!("the answer of `{}`", self.reviewer), ..receipt })
        };
        let again = context.command_for(
            "challenge",
            &target.name,
            &["--reviewer", &self.suite.secrets.mask_ours(self.reviewer)],
        );
        Ok(reading.finished(&context.project.root, &context.project.home, &again))
    }

    fn ask(&self, target: &Target) -> io::Result<Result<String, String>> {
        let stdin = prompt::of(self.suite, target);
        let work = || Work::Command { command: self.reviewer.into(), stdin: stdin.clone(), timeout: self.timeout };
        let done = world::visit_open(&self.suite.context.worlds.sandbox, &self.folder, |_| Job {
            work: work(),
            watch: Watch::default(),
        })?;
        let (_, run) = done.output.map_err(io::Error::other)?.dispatch.runs.remove(0);
        Ok(match run.end {
            End::Exit(0) if run.stdout.len() <= LONGEST_ANSWER => Ok(run.stdout),
            End::Exit(0) => Err(format!("its answer is over the limit of {} MB", LONGEST_ANSWER >> 20)),
            end => Err(format!("it failed ({end}): {}", self.excerpt(&run.stderr))),
        })
    }

    fn excerpt(&self, text: &str) -> String {
        shorten(self.suite.secrets.mask_theirs(text).trim(), 300)
    }

    fn try_cases(&self, target: &Target, answer: &str) -> io::Result<Receipt> {
        let (context, mut cases, mut receipt) = (&self.suite.context, answer::cases(answer), Receipt::default());
        if cases.is_empty() {
            let what = if answer.trim().is_empty() {
                "its answer is empty".into()
            } else {
                format!("its answer has no case: {}", self.excerpt(answer))
            };
            receipt.findings.push(no_answer(what));
        }
        let (proposed, code) = (cases.len().max(answer::attempts(answer)), target.code(&context.project));
        cases.truncate(MOST_CASES);
        let own = code.scripts.into_iter().map(|script| script.path).chain(code.unread);
        let own: Vec<_> =
            own.map(|path| path.strip_prefix(&target.needs.project).unwrap_or(&path).to_owned()).collect();
        let tried = context.map(&cases, |case| {
            let mut case = Value::Object(case.clone());
            // What is run is what would be saved.
            if let Some(event) = case.get_mut("event") {
                secrets::refer_by_name(event, target.live_env());
            }
            self.suite.secrets.mask_settings(&mut case);
            let draft = answer::draft(case.as_object().cloned().unwrap_or_default(), &own)?;
            let draft = target.expecting(draft.expectation, draft);
            let control = target.drafted(&draft).map_err(|mistake| mistake.cause)?;
            if let Some(event) = control.event() {
                answer::check_event(event, &own)?;
            }
            let judged = target.judge(context, &control);
            let failure = judged.findings.iter().find(|finding| finding.severity != Severity::Advisory);
            match judged.miss.zip(failure) {
                Some((Miss::Unjudged, why)) => Err(why.message.clone()),
                Some((Miss::WrongVerdict, failure)) => Ok(Some((draft, failure.clone(), input_of(&control)))),
                _ => Ok(None),
            }
        });
        let (mut reproduced, mut known) = (0, known_gaps(target));
        for (tried, number) in tried.into_iter().zip(1..) {
            receipt.examined += usize::from(tried.is_ok());
            match tried {
                Ok(Some((_, _, input))) if !known.insert(input.clone()) => {
                    receipt.notes.push(format!("case {number} repeats a known gap or an earlier case"));
                }
                Ok(Some((draft, failure, _))) => {
                    reproduced += 1;
                    receipt.findings.push(self.proposal(target, &draft, failure)?);
                }
                Ok(None) => {}
                Err(why) => receipt.notes.push(format!("case {number} was not used: {}", self.excerpt(&why))),
            }
        }
        receipt.unreadable = proposed - receipt.examined;
        if receipt.unreadable > 0 && !cases.is_empty() {
            receipt.findings.push(no_answer(format!(
                "{} of its {} could not be used",
                receipt.unreadable,
                count(proposed, "case")
            )));
        }
        receipt.corpus.extend([("proposed".into(), proposed), ("reproduced".into(), reproduced)]);
        Ok(receipt)
    }

    /// It is a doubt, since only the user can say whether the reviewer's expectation is right.
    fn proposal(&self, target: &Target, draft: &Draft, failure: Finding) -> io::Result<Finding> {
        let why = self.excerpt(draft.keys["why"].as_str().unwrap_or("It gave no reason."));
        let why = world::template::escape(&why);
        let mut draft = draft.because(&format!("The reviewer expects this: {why}"));
        let fix = match self.saves {
            None => "If the reviewer is right, accept it with `--save control` and mend the instrument, or with `--save known-gap`.".into(),
            Some(acceptance) => {
                draft.keys["known_gap"] = (acceptance == Acceptance::KnownGap).then(|| format!("A reviewer's case: {why}")).into();
                let folder = self.suite.context.project.show(&draft.save(&target.file.folder)?);
                format!("It is now in {folder}. Remove it unless the reviewer is right.")
            }
        };
        let message = format!("the reviewer expects {} ({why}), and {}", draft.expectation.folder(), failure.message);
        let evidence = failure.evidence.map(|evidence| Box::new(Evidence { control: None, ..*evidence }));
        let (code, severity, input) = ("reviewer-case".into(), Severity::Doubt, Some(draft.input()));
        Ok(Finding { code, severity, message, fix, input, evidence, reproduce: None, ..failure })
    }
}

/// What makes two cases the same, whatever is said about them.
fn input_of(control: &Control) -> Option<Value> {
    let draft = control.as_draft()?;
    Some(json!([draft.expectation.folder(), answer::INPUTS.map(|key| &draft.keys[key])]))
}

fn known_gaps(target: &Target) -> HashSet<Option<Value>> {
    let is_one = |control: &Control| control.case().is_ok_and(|case| case.keys.known_gap.is_some());
    target.controls().into_iter().filter(|control| is_one(control)).map(input_of).collect()
}

fn no_answer(why: String) -> Finding {
    let fix =
        "Use a program that reads a prompt on stdin and answers on stdout. `--print-prompt` shows what it is asked.";
    Finding::doubt("reviewer-unusable", format!("the reviewer gave no full answer: {why}"), fix)
}
