//! Runs events in batches, so that memory stays flat and identical events run once.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Replay;
use super::hook::{EventResult, Replayed, SampleRun};
use crate::agents::past::Past;
use crate::confine::process::End;
use crate::run::Step;
use crate::util::text;

/// The results of this many different events are remembered. Running that many takes a good part of an hour.
const REMEMBERED: usize = 400_000;
const BATCH_RUNS: usize = 512;
const BATCH_BYTES: usize = 16 << 20;
const SAMPLES_KEPT: usize = 5;
/// After this many timeouts a hook gets no more events, or the replay would take days.
const MOST_TIMEOUTS: usize = 5;

struct Waiting {
    hook: usize,
    past: Past,
    /// How many events it stands for, and the labels that they have.
    events: usize,
    labels: Vec<(String, bool)>,
}

pub(super) struct Queue<'a> {
    replay: &'a Replay<'a>,
    known: HashMap<u128, EventResult>,
    waiting: IndexMap<u128, Waiting>,
    bytes: usize,
    step: Step,
    timeouts: std::sync::Mutex<HashMap<usize, usize>>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(replay: &'a Replay<'a>) -> Self {
        let (known, waiting, bytes, timeouts) = Default::default();
        Self {
            replay,
            known,
            waiting,
            bytes,
            timeouts,
            step: (replay.suite.context.progress)("replaying events", None),
        }
    }

    pub(super) fn add(&mut self, hooks: &mut [Replayed], index: usize, past: Past) {
        let hook = &mut hooks[index];
        let label = self.replay.labels.as_ref().and_then(|labels| labels.of(&hook.target.name, &past.id));
        let labels = label.map(|should_fire| (past.id.clone(), should_fire));
        let identity = hook.identity(&past);
        hook.cut += usize::from(hook.reads_the_transcript && past.earlier.is_cut);
        if let Some(result) = self.known.get(&identity) {
            return tally(hook, *result, 1, labels);
        }
        let waiting = self.waiting.entry(identity).or_insert_with(|| {
            self.bytes += past.event.to_json().len() + past.earlier.bytes / 8;
            Waiting { hook: index, past, events: 0, labels: Vec::new() }
        });
        waiting.events += 1;
        waiting.labels.extend(labels);
        let jobs = self.replay.suite.context.jobs;
        if self.waiting.len() >= BATCH_RUNS * jobs || self.bytes >= BATCH_BYTES && self.waiting.len() >= jobs {
            self.run(hooks);
        }
    }

    pub(super) fn run(&mut self, hooks: &mut [Replayed]) {
        let batch: Vec<_> = self.waiting.drain(..).collect();
        let timeouts = || self.timeouts.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let run_results = self.replay.suite.context.map(&batch, |(_, Waiting { hook, past, .. })| {
            if timeouts().get(hook) >= Some(&MOST_TIMEOUTS) {
                return None;
            }
            let mut run_result = hooks[*hook].send(past, Vec::new());
            if let Some(run) = run_result.as_mut().ok().and_then(|run_result| run_result.finished.as_mut()) {
                *timeouts().entry(*hook).or_default() += usize::from(matches!(run.end, End::Timeout(_)));
                let secrets = || self.replay.suite.secrets.with_those_in(&past.event.to_value());
                for printed in [&mut run.stdout, &mut run.stderr].into_iter().filter(|printed| printed.len() > 4_000) {
                    *printed = text::shorten(&secrets().mask_theirs(printed), 4_000);
                }
            }
            (self.step)();
            Some(run_result)
        });
        for ((identity, waiting), run_result) in batch.into_iter().zip(run_results) {
            let hook = &mut hooks[waiting.hook];
            let result = run_result.as_ref().map_or(EventResult::Unjudged, |run_result| hook.classify(run_result));
            tally(hook, result, waiting.events, waiting.labels);
            if self.known.len() < REMEMBERED && !hook.reads_the_transcript {
                self.known.insert(identity, result);
            }
            let Some(run_result) = run_result else { continue };
            for run in run_result.iter().flat_map(|run_result| &run_result.finished) {
                hook.durations.add(run.took.as_millis() as u64);
            }
            let samples = hook.samples.entry(result).or_default();
            if samples.len() < SAMPLES_KEPT {
                samples.push(SampleRun { past: waiting.past, run_result });
            }
        }
        self.bytes = 0;
    }
}

fn tally(hook: &mut Replayed, result: EventResult, events: usize, labels: impl IntoIterator<Item = (String, bool)>) {
    *hook.results.entry(result).or_default() += events;
    hook.labelled.extend(labels.into_iter().map(|(id, should_fire)| (id, should_fire, result)));
}
