//! The five conditions, each with its evidence and the next step.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::canary::Channel;
use super::history::{Broken, Current, RunRecord};
use crate::report::{Exit, StoppingCondition, Verdict};
use crate::util::text::count;

const RUN_CHECK: &str = "Run `mustfire check`.";

pub(crate) struct Status<'a> {
    pub history: &'a Current,
    /// The checks that this project runs.
    pub checks: Vec<&'a str>,
    /// Finding ids, and the issue that each is filed under.
    pub filed: &'a IndexMap<String, String>,
}

/// The evidence, and the next step unless the condition holds.
type Judgement = (Vec<String>, Option<String>);

impl Status<'_> {
    pub(crate) fn conditions(&self) -> Vec<StoppingCondition> {
        let judged = [
            ("controls-passed", "The controls passed in the run that measured", self.controls_passed()),
            (
                "every-check-measured",
                "Every check has had a verdict over a corpus that was not empty",
                self.every_check_measured(),
            ),
            ("probes-went-through", "One deliberate probe per channel went through", self.probes_went_through()),
            ("corpus-grew", "A later run examined more than an earlier one", self.corpus_grew()),
            ("findings-settled", "Every BROKEN finding is gone or filed", self.findings_settled()),
        ];
        let condition = |((name, title, (evidence, next)), number): ((&str, &str, Judgement), _)| StoppingCondition {
            number,
            name: name.into(),
            title: title.into(),
            holds: next.is_none(),
            evidence,
            next,
        };
        judged.into_iter().zip(1..).map(condition).collect()
    }

    pub(crate) fn exit(&self) -> Exit {
        if self.conditions().iter().all(|condition| condition.holds) {
            Exit::Clean
        } else if self.runs().last().is_some_and(|run| !run.proven) {
            Exit::Unproven
        } else if self.outstanding().iter().any(|(_, broken)| !self.filed.contains_key(&broken.id)) {
            Exit::Broken
        } else {
            Exit::CannotTell
        }
    }

    fn runs(&self) -> impl Iterator<Item = &RunRecord> {
        self.history.runs.iter().map(|(_, run)| run)
    }

    fn controls_passed(&self) -> Judgement {
        match self.history.runs.last() {
            None => (vec!["there has been no run".into()], Some(RUN_CHECK.into())),
            Some((time, run)) if run.proven => (vec![format!("they passed in the last run, at {time:.0}")], None),
            Some((time, _)) => (
                vec![format!("they failed in the last run, at {time:.0}")],
                Some("Run `mustfire check`, and repair what it shows.".into()),
            ),
        }
    }

    fn every_check_measured(&self) -> Judgement {
        let best = |check: &str| {
            let own = self.runs().flat_map(|run| &run.readings).filter(|reading| reading.check == check);
            own.filter(|reading| reading.verdict != Verdict::CannotTell && reading.examined > 0).last()
        };
        let evidence = self.checks.iter().map(|check| match best(check) {
            Some(reading) => format!("{check}: {} over {}", reading.verdict, reading.examined),
            None => format!("{check}: no verdict yet"),
        });
        let next = match self.checks.iter().find(|check| best(check).is_none()) {
            Some(check) => Some(format!("Run `mustfire check {check}`, and do what its CANNOT_TELL says.")),
            None => self
                .checks
                .is_empty()
                .then(|| "There is no check to run. List some under `checks` in mustfire.yaml.".into()),
        };
        (evidence.collect(), next)
    }

    fn probes_went_through(&self) -> Judgement {
        let (mut evidence, mut next) = (Vec::new(), None);
        for channel in
            Channel::ALL.into_iter().filter(|channel| self.checks.iter().any(|check| channel.is_read_by(check)))
        {
            let own = self.history.canaries.iter().filter(|canary| canary.channel == channel);
            let (state, step) = match own.max_by_key(|canary| canary.went_through) {
                Some(canary) if canary.went_through => (format!("{} went through", canary.id), None),
                Some(canary) => (format!("{} is under way", canary.id), Some(canary.next_step())),
                None => {
                    ("no probe yet".into(), Some(format!("Name one with `mustfire canary {} ID`.", channel.name())))
                }
            };
            evidence.push(format!("{}: {state}", channel.name()));
            next = next.or(step);
        }
        evidence.extend(evidence.is_empty().then(|| "none of this project's checks reads a channel".into()));
        (evidence, next.or(self.checks.is_empty().then(|| RUN_CHECK.into())))
    }

    /// Only runs of the same checks are compared, or adding a check would count as growth.
    fn corpus_grew(&self) -> Judgement {
        let mut smallest: BTreeMap<BTreeSet<&str>, usize> = BTreeMap::new();
        let mut totals = Vec::new();
        for run in self.runs().filter(|run| !run.readings.is_empty()) {
            let total = run.readings.iter().map(|reading| reading.examined).sum();
            let earlier =
                smallest.entry(run.readings.iter().map(|reading| reading.check.as_str()).collect()).or_insert(total);
            if total > *earlier {
                return (vec![format!("one run examined {earlier}, and a later one {total}")], None);
            }
            *earlier = total;
            totals.push(total);
        }
        let last = totals.last().map_or(String::new(), |total| format!(", the last over {total}"));
        (
            vec![format!("{}{last}", count(totals.len(), "run"))],
            Some("Keep working, then run `mustfire check` again.".into()),
        )
    }

    /// A finding is gone only when a complete reading no longer has it.
    fn outstanding(&self) -> BTreeSet<(&str, &Broken)> {
        let mut open = BTreeSet::new();
        for reading in self.runs().flat_map(|run| &run.readings) {
            open.retain(|(check, _)| *check != reading.check || !reading.complete);
            open.extend(reading.broken.iter().map(|broken| (reading.check.as_str(), broken)));
        }
        open
    }

    fn findings_settled(&self) -> Judgement {
        if self.runs().all(|run| run.readings.is_empty()) {
            return (vec!["nothing has been measured".into()], Some(RUN_CHECK.into()));
        }
        let open = self.outstanding();
        let describe = |(check, broken): &(&str, &Broken)| {
            let state = self.filed.get(&broken.id).map_or("open".into(), |issue| format!("filed under {issue}"));
            format!("{} {check} {} {}: {state}", broken.id, broken.code, broken.subject.as_deref().unwrap_or_default())
        };
        let evidence = open.iter().map(describe).chain(open.is_empty().then(|| "there is none".into())).collect();
        let unfiled = open.iter().find(|(_, broken)| !self.filed.contains_key(&broken.id));
        (
            evidence,
            unfiled.map(|(_, broken)| {
                format!(
                    "Repair it and run `mustfire check`, or add `filed: {{{}: ISSUE}}` to mustfire.yaml.",
                    broken.id
                )
            }),
        )
    }
}
