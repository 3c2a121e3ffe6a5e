//! A live reading by a `command` instrument.

use super::{CommandInstrument, Meaning};
use crate::config::fixture::Says;
use crate::confine::process::Finished;
use crate::monitors::instrument::Subject;
use crate::report::{Effect, Environment, Evidence, Finding, Reading, Receipt, Summary};
use crate::run::job::{Job, Watch, Work};
use crate::suite::kinds::Live;
use crate::suite::{Suite, Target, live};
use crate::world::{self, Needs};

impl Live for CommandInstrument {
    fn read(&self, suite: &Suite, target: &Target, subject: &Subject) -> Reading {
        read(suite, target, self, subject)
    }

    fn summary(&self, receipt: &Receipt) -> Summary {
        Summary::only(receipt.verdict())
    }
}

fn read(suite: &Suite, target: &Target, command: &CommandInstrument, subject: &Subject) -> Reading {
    let needs =
        Needs { project: subject.project().to_owned(), home: subject.home().to_owned(), ..target.needs.clone() };
    let sandbox = &suite.context.worlds.sandbox;
    let visit = world::visit_real(sandbox, &needs, &target.file.defaults.env, |template| Job {
        work: Work::Command { command: template.fill(&command.text), stdin: String::new(), timeout: command.timeout },
        watch: Watch::default(),
    });
    let done = visit.and_then(|visit| visit.output.map_err(std::io::Error::other));
    let mut receipt = match done {
        Ok(done) => receipt(target, command, &done.dispatch.runs[0].1, done.dispatch.wanted_network == Some(true)),
        Err(cause) => live::could_not_run(&cause),
    };
    receipt.source = format!("`{}` in {}", command.text, needs.project.display());
    if !sandbox.confines() {
        receipt.notes.push(format!(
            "the project could not be made read-only: {}",
            Environment::confined(sandbox.reached(), None).summary
        ));
    }
    let question = format!("Does `{}` find anything?", command.text);
    Reading {
        question,
        broken_when: "It exits as it does when it fires, and prints what it prints then.".into(),
        ..Reading::new(&target.name, receipt)
    }
}

fn receipt(target: &Target, command: &CommandInstrument, run: &Finished, wanted_network: bool) -> Receipt {
    // Without a `fires` pattern, a firing is known by what the must-fire controls say.
    let said: Vec<_> = target
        .cases()
        .filter_map(|case| if let Some(Says::Text(text)) = &case.keys.says { Some(text.as_str()) } else { None })
        .collect();
    let says = |printed: &str| said.iter().any(|text| printed.contains(text));
    let Meaning { effect, why, printed } = command.meaning(run, says);
    let mut receipt = Receipt::examined(command.count(&printed).unwrap_or(0));
    let finding = match effect {
        Effect::Block => {
            let mut lines: Vec<_> =
                printed.lines().map(str::trim).filter(|line| command.announces(line, says)).collect();
            lines.dedup();
            lines.extend(lines.is_empty().then(|| printed.trim()));
            let fired = |line: &&str| Finding::blocking("fired", *line, "Remove what it found.").about(*line);
            receipt.findings.extend(lines[1..].iter().map(fired));
            fired(&lines[0])
        }
        _ if wanted_network => Finding::doubt(
            "confinement",
            "it tried to use the network, and a reading has none",
            "Have it read local data.",
        ),
        Effect::Quiet if receipt.examined > 0 && why.is_none() => return receipt,
        Effect::Quiet if why.is_none() => Finding::doubt(
            "no-receipt",
            "it found nothing, and does not say how much it scanned",
            "Have it print a count, and add an `examined` pattern to instrument.yaml.",
        ),
        _ => Finding::doubt(
            "no-verdict",
            why.unwrap_or_default(),
            "Read its output, and give it something that it can judge.",
        ),
    };
    let evidence = Evidence {
        control: None,
        expected: Effect::Quiet,
        observed: effect,
        end: Some(run.end.to_string()),
        stdout: run.stdout.clone(),
        stderr: run.stderr.clone(),
        path: None,
        not_found: Vec::new(),
    };
    receipt.findings.insert(0, Finding { evidence: Some(Box::new(evidence)), ..finding });
    let (file, line) = &command.place;
    receipt.findings =
        receipt.findings.into_iter().map(|finding| finding.at(file, *line).with_input(command.text.as_str())).collect();
    receipt
}
