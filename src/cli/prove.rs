//! `prove`, once or on every change.

use std::path::Path;

use super::output::Output;
use super::progress;
use crate::agents::Scope;
use crate::commands::inventory;
use crate::commands::watch::Watch;
use crate::config::project::Project;
use crate::report::text::inert;
use crate::report::{Card, Exit, Report};
use crate::run::Source;
use crate::suite::Suite;
use crate::util::error::Error;
use crate::util::files;

/// The instruments that have a card among `known` are not run.
pub(super) fn prove(suite: &mut Suite, filter: &str, known: &[Card]) -> Report {
    let report = suite.prove(filter, known);
    let sources = Source::of_project(&suite.context.project, &[Scope::Project, Scope::Local]);
    for source in &sources {
        suite.add_secrets_of(source);
    }
    Report { guardrails: inventory::of(suite, &sources), ..report }.judged_by_cards()
}

/// It ends only with an error, or when it is stopped.
pub(super) fn watch(mut suite: Suite, filter: &str, output: &Output, folder: &Path) -> Result<Exit, Error> {
    let (mut watch, mut cards, mut shown) = (Watch::new()?, Vec::<Card>::new(), None);
    let written: Vec<_> = output.files().map(|(_, path)| files::resolved(&folder.join(path))).collect();
    loop {
        let unchanged: Vec<_> = cards.iter().map(|card| card.name.as_str()).collect();
        watch.follow(&suite, &unchanged)?;
        let mut report = prove(&mut suite, filter, &cards);
        let is_of_a_target = |card: &&Card| suite.targets.iter().any(|target| target.name == card.name);
        let ran = report.cards.iter().filter(is_of_a_target).map(|card| card.name.as_str());
        let ran = Vec::from_iter(ran.filter(|name| !unchanged.contains(name))).join(", ");
        cards = report.cards.iter().filter(is_of_a_target).cloned().collect();

        // A change that concerns no instrument may still add a hook, or take one away.
        let faults: Vec<_> = suite.faults.iter().map(|fault| &fault.finding.message).collect();
        let outline = Some(serde_json::json!([report.guardrails, faults]));
        if !ran.is_empty() || outline != shown {
            report.notes.extend((shown.is_some() && !ran.is_empty()).then(|| format!("ran again: {ran}")));
            output.send(&super::finished(report, &suite), folder)?;
            progress::print("waiting for changes");
        }
        shown = outline;

        let changes = watch.wait(|path| written.iter().any(|own| path.starts_with(own)))?;
        match Project::at(&suite.context.project.root) {
            Ok(project) => {
                suite = Suite::load(suite.context.for_project(project), None);
                let target = |card: &Card| suite.targets.iter().find(|target| target.name == card.name);
                cards.retain(|card| target(card).is_some_and(|target| watch.is_unchanged(target, &suite, &changes)));
            }
            Err(mistake) => {
                progress::print(&format!("error: {}", inert(&suite.secrets.mask_ours(&mistake.to_string()))))
            }
        }
    }
}
