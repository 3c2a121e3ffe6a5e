//! What the results of an instrument's mutants show about its controls.

use std::collections::HashMap;
use std::io;

use super::mutants::Mutant;
use super::{MutantResult, MutantTester, Mutation};
use crate::config::fixture::Draft;
use crate::report::{Finding, Reading, Receipt, Topic, diff};
use crate::suite::{Suite, Target};
use crate::util::text::count;

pub(super) const SURVIVOR: &str = "mutant-survived";

pub(super) fn of(suite: &Suite, target: &Target, receipt: Receipt) -> Reading {
    let project = &suite.context.project;
    let reading = Reading {
        topic: Some(Topic::Mutation),
        question: "Would its controls notice if it broke?".into(),
        broken_when: "All its controls pass on a broken copy, or a dismissal is stale.".into(),
        blind_spots: vec![
            "Code that is loaded by a computed name, and data that no control compares, are not mutated.".into(),
        ],
        ..Reading::new(&target.name, receipt)
    };
    reading.finished(&project.root, &project.home, &suite.context.command_for("mutate", &target.name, &[]))
}

/// With `--save`, this is also what writes the controls that it offers.
pub(super) fn receipt(
    mutation: &Mutation,
    tester: &MutantTester,
    results: &[(&Mutant, MutantResult)],
) -> io::Result<Receipt> {
    let (project, target) = (&mutation.suite.context.project, tester.target);
    let sum = |of: fn(&MutantResult) -> usize| results.iter().map(|(_, result)| of(result)).sum::<usize>();
    let sizes = [
        ("caught", sum(|result| matches!(result, MutantResult::Caught { .. }).into())),
        ("missed", sum(|result| matches!(result, MutantResult::Missed(_)).into())),
        ("dismissed", sum(|result| matches!(result, MutantResult::Dismissed).into())),
        ("hung", sum(|result| matches!(result, MutantResult::Caught { hung: true, .. }).into())),
        ("runs_to_catch", sum(|result| if let MutantResult::Caught { runs, .. } = result { *runs } else { 0 })),
        ("controls", tester.controls.len()),
    ];
    let mut receipt = Receipt::examined(sizes[..3].iter().map(|(_, size)| size).sum());
    receipt.corpus.extend(sizes.map(|(name, size)| (name.into(), size)));
    let files: indexmap::IndexSet<_> = tester.mutants.all.iter().map(|mutant| project.show(&mutant.file)).collect();
    receipt.source = Vec::from_iter(files).join(", ");
    if results.len() < tester.mutants.all.len() {
        receipt.notes.push(format!(
            "this is a part: {} of {}",
            results.len(),
            count(tester.mutants.all.len(), "mutant")
        ));
    }
    if tester.uncalled > 0 {
        receipt
            .notes
            .push(format!("left out, in library code that it cannot call: {}", count(tester.uncalled, "mutant")));
    }

    let mut saved = HashMap::new();
    for (mutant, result) in results {
        match result {
            MutantResult::Missed(draft) => {
                if let Some(draft) =
                    draft.as_ref().filter(|draft| mutation.saves && !saved.contains_key(&draft.keys.to_string()))
                {
                    let why = format!("Without this, nothing notices when {}.", mutant.what);
                    let why = mutation.suite.secrets.mask_ours(&why);
                    saved.insert(draft.keys.to_string(), target.save(&draft.because(&why), project)?);
                }
                let folder = draft.as_ref().and_then(|draft| saved.get(&draft.keys.to_string()));
                receipt.findings.push(survivor(mutation.suite, tester, mutant, draft.as_ref(), folder));
            }
            MutantResult::Unjudged(why) => {
                receipt.unreadable += 1;
                let fix = "This is no verdict on the controls. Remove the cause and run it again.";
                receipt.findings.push(Finding::doubt("harness-failed", why, fix).at(&mutant.file, mutant.line));
            }
            MutantResult::Caught { .. } | MutantResult::Dismissed | MutantResult::NotCounted => {}
        }
    }
    receipt.findings.extend(stale_dismissals(tester, results));
    let is_changed = |file| mutation.base.as_ref().is_none_or(|base| !base.changed_lines(file).is_empty());
    for (file, line, why) in tester.mutants.unexamined.iter().filter(|(file, ..)| is_changed(file)) {
        receipt.unreadable += 1;
        let fix = "Test that part by hand, or write it in a plainer way.";
        receipt
            .findings
            .push(Finding::doubt("unexamined", format!("this was not mutated: {why}"), fix).at(file, *line));
    }
    Ok(receipt)
}

fn survivor(
    suite: &Suite,
    tester: &MutantTester,
    mutant: &Mutant,
    draft: Option<&Draft>,
    saved: Option<&String>,
) -> Finding {
    let dismissal = format!("`dismissed: {{{}: REASON}}` in instrument.yaml", tester.id(mutant));
    let fix = match (draft, saved) {
        (_, Some(folder)) => {
            format!("The control that catches it is now in {folder}. Check that it expects what you mean.")
        }
        (Some(draft), None) => format!(
            "Add this input as a {} control; `{}` does that. Or write {dismissal}.",
            draft.expectation.folder(),
            suite.context.command_for("mutate", &tester.target.name, &["--save"])
        ),
        (None, None) => format!("Add {}. If there can be none, write {dismissal}.", mutant.wanting),
    };
    let (_, after) = mutant.texts();
    let finding = Finding::blocking(SURVIVOR, format!("no control notices when {}", mutant.what), fix);
    let finding = Finding {
        diff: diff(&mutant.file, &suite.context.project.root, |_| after),
        input: draft.map(Draft::input),
        ..finding
    };
    finding.at(&mutant.file, mutant.line).about(&mutant.name)
}

fn stale_dismissals(tester: &MutantTester, results: &[(&Mutant, MutantResult)]) -> Vec<Finding> {
    let file = &tester.target.file;
    let stale = |id: &String| {
        let why = match results.iter().find(|(mutant, _)| tester.id(mutant) == *id) {
            Some((_, MutantResult::Caught { .. })) => "a control now catches that mutant",
            None if tester.mutants.all.iter().all(|mutant| tester.id(mutant) != *id) => {
                "there is no such mutant any more"
            }
            _ => return None,
        };
        let finding =
            Finding::blocking("stale-dismissal", format!("{id} is dismissed, and {why}"), "Remove the dismissal.");
        Some(finding.at(&file.yaml.path, file.yaml.mistake(id, "").line).about(id))
    };
    file.keys.dismissed.keys().filter_map(stale).collect()
}
