//! `mustfire mutate`: breaks a private copy of an instrument in one small way at a time. Do its controls notice?

mod changed;
pub(crate) mod changes;
mod derive;
mod mutants;
mod reach;
mod reading;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

pub(crate) use changed::Base;
use mutants::{Mutant, Mutants};
use reach::Reach;

use crate::config::fixture::{Draft, Expectation};
use crate::report::{Reading, Report};
use crate::script::Clue;
use crate::suite::{Control, Patch, Suite, Target, Variation};
use crate::util::error::Error;

/// A mutant hangs when it takes this many times as long as the slowest control, and `GRACE` more.
const SLOWER: u32 = 10;
const GRACE: Duration = Duration::from_secs(2);

/// Is told of each mutant as soon as it is settled, and whether it survived.
type Announce<'a> = &'a (dyn Fn(&str, bool) + Sync);

pub(crate) struct Mutation<'a> {
    pub suite: &'a Suite,
    pub base: Option<Base>,
    /// Which share of the mutants to run, and of how many.
    pub shard: (usize, usize),
    pub saves: bool,
    pub announce: Announce<'a>,
}

enum MutantResult {
    /// After this many runs of a control.
    Caught {
        runs: usize,
        hung: bool,
    },
    /// With the control that would catch it, where one was found.
    Missed(Option<Draft>),
    Dismissed,
    /// It no longer parses.
    NotCounted,
    /// mustfire itself failed.
    Unjudged(String),
}

/// One instrument's mutants, and the controls that are to catch them.
struct MutantTester<'a> {
    target: &'a Target,
    mutants: Mutants,
    /// Each control that counts, and the text of its input in lower case.
    controls: Vec<(&'a Control, String)>,
    reach: Reach,
    passing: derive::Passing,
    /// How many mutants were left out, since they are in library code that it cannot call.
    uncalled: usize,
    time_limit: Duration,
}

impl Mutation<'_> {
    /// Adds a reading for each of `targets`, which must be proven.
    pub(crate) fn run(&self, targets: &[&Target], report: &mut Report) -> Result<(), Error> {
        let context = &self.suite.context;
        let testers: Vec<_> = targets.iter().map(|target| self.prepare(target)).collect();
        let mut changed = HashMap::new();
        let all = testers
            .iter()
            .enumerate()
            .flat_map(|(at, tester)| tester.mutants.all.iter().map(move |mutant| (at, mutant)));
        // An instrument for several agents has each mutant of its script once, and any agent's controls may catch it.
        let twins = |at: usize, mutant: &Mutant| {
            let others = testers
                .iter()
                .enumerate()
                .filter(|(other, own)| *other != at && own.target.name == testers[at].target.name);
            let twin = |own: &&Mutant| {
                (&own.file, own.line, &own.what, &own.name) == (&mutant.file, mutant.line, &mutant.what, &mutant.name)
            };
            Vec::from_iter(others.filter_map(|(other, own)| Some((other, own.mutants.all.iter().find(twin)?))))
        };
        let all = all.filter(|(at, mutant)| twins(*at, mutant).iter().all(|(other, _)| other > at));
        let in_the_diff = all.filter(|(_, mutant)| {
            let base = self.base.as_ref();
            base.is_none_or(|base| {
                changed.entry(&mutant.file).or_insert_with(|| base.changed_lines(&mutant.file)).contains(&mutant.line)
            })
        });
        let (shard, shards) = self.shard;
        let chosen: Vec<_> = in_the_diff.skip((shard + shards - 1) % shards).step_by(shards).collect();
        let (suite, announce) = (self.suite, self.announce);
        let results = context.map_shown("trying mutants", &chosen, |(at, mutant)| {
            let mut all = [(*at, *mutant)].into_iter().chain(twins(*at, mutant));
            let settled = all.find_map(|(at, mutant)| testers[at].attempt(suite, mutant, announce));
            settled.unwrap_or_else(|| testers[*at].survivor(suite, mutant, announce))
        });
        let mut of_testers: Vec<Vec<_>> = testers.iter().map(|_| Vec::new()).collect();
        for ((at, mutant), result) in chosen.iter().zip(results) {
            of_testers[*at].push((*mutant, result));
        }
        for (tester, results) in testers.iter().zip(of_testers) {
            let is_partial = self.base.is_some() || shards > 1;
            let receipt = reading::receipt(self, tester, &results)?;
            if is_partial && results.is_empty() && receipt.findings.is_empty() {
                report
                    .notes
                    .push(format!("left out, since none of its mutants is in this part: {}", tester.target.name));
            } else {
                report.readings.push(reading::of(self.suite, tester.target, receipt));
            }
        }
        Ok(())
    }

    /// A control that failed for any change to a file would catch all its mutants, and mean nothing by it.
    fn prepare<'a>(&self, target: &'a Target) -> MutantTester<'a> {
        let context = &self.suite.context;
        let code = target.code(&context.project);
        let mut mutants = Mutants::of(target, &code);
        mutants.add_rules(target, self.suite);
        let counted: Vec<_> = target
            .controls()
            .into_iter()
            .filter(|control| control.case().is_ok_and(|case| case.keys.known_gap.is_none()))
            .collect();
        let with = |patches: Vec<Patch>| {
            let variation = Variation { patches, ..Variation::default() };
            let passed = |control: &&Control| match target.retry(context, control, variation.clone()) {
                Ok(retried) => retried.failure.map_or(Ok(retried.took), |_| {
                    Err(format!("{} fails on any change to it, or at random", control.name))
                }),
                Err(ours) => Err(ours.message),
            };
            context
                .map(&counted, passed)
                .into_iter()
                .try_fold(Duration::ZERO, |slowest, took| Ok::<_, String>(slowest.max(took?)))
        };
        let harmless = std::mem::take(&mut mutants.harmless);
        let unharmed = with(harmless.iter().map(|(_, patch)| patch.clone()).collect());
        let minds_changes = unharmed.is_err();
        let slowest = unharmed.or_else(|_| {
            for (file, why) in harmless.into_iter().filter_map(|(file, patch)| Some((file, with(vec![patch]).err()?))) {
                mutants.all.retain(|mutant| mutant.file != file);
                mutants.unexamined.push((file, 1, why));
            }
            with(Vec::new())
        });
        // A control that does not even pass twice would catch mutants by chance.
        let unsteady = slowest
            .as_ref()
            .err()
            .map(|why| (target.file.yaml.path.clone(), 1, format!("its controls are not steady: {why}")));
        mutants.unexamined.extend(unsteady);
        let time_limit = slowest.map_or(Duration::MAX, |slowest| slowest * SLOWER + GRACE);
        let traces = context.map(&counted, |control| target.trace(context, control, time_limit));
        if let Some(stage) = context.worlds.stage(&target.needs).ok().filter(|_| !minds_changes) {
            mutants.add_data(&traces, |path| stage.is_the_users_own(path));
        }
        let reach = Reach::of(&traces);
        let uncalled = mutants.leave_out_uncalled(&code, &reach);
        let controls = counted.into_iter().map(|control| (control, control.input().to_lowercase())).collect();
        MutantTester { target, mutants, controls, reach, passing: derive::Passing::default(), uncalled, time_limit }
    }
}

fn announcement(word: &str, mutant: &Mutant, suite: &Suite) -> String {
    format!("{word} {}:{}: {}", suite.context.project.show(&mutant.file), mutant.line, mutant.what)
}

impl MutantTester<'_> {
    fn variation(&self, mutant: &Mutant) -> Variation {
        Variation { patches: vec![mutant.patch()], time_limit: Some(self.time_limit), ..Variation::default() }
    }

    /// `None` where no control notices it.
    fn attempt(&self, suite: &Suite, mutant: &Mutant, announce: Announce) -> Option<MutantResult> {
        let (likeliest, variation) = (self.likeliest(mutant), self.variation(mutant));
        let reaches = self.reach.controls(mutant.place());
        let mut reaching: Vec<_> = likeliest.iter().filter(|at| reaches[**at]).collect();
        // A syntax error stops a whole file. It is run all the same, because the parser also rejects some valid code.
        let parses = mutant.parses();
        if !parses {
            reaching = likeliest.iter().collect();
        }
        for (at, runs) in reaching.into_iter().zip(1..) {
            match self.target.retry(&suite.context, self.controls[*at].0, variation.clone()) {
                Ok(retried) if retried.failure.is_some() && !parses => return Some(MutantResult::NotCounted),
                Ok(retried) if retried.failure.is_some() => {
                    announce(&announcement("caught", mutant, suite), false);
                    return Some(MutantResult::Caught { runs, hung: retried.took >= self.time_limit });
                }
                Ok(_) => {}
                Err(ours) => return Some(MutantResult::Unjudged(ours.message)),
            }
        }
        None
    }

    fn survivor(&self, suite: &Suite, mutant: &Mutant, announce: Announce) -> MutantResult {
        if self.target.file.keys.dismissed.contains_key(&self.id(mutant)) {
            return MutantResult::Dismissed;
        }
        announce(&announcement("MISSED", mutant, suite), true);
        let variation = self.variation(mutant);
        let likeliest: Vec<_> = self.likeliest(mutant).iter().map(|at| self.controls[*at].0).collect();
        MutantResult::Missed(derive::control(suite, self.target, mutant, &likeliest, &variation, &self.passing))
    }

    fn id(&self, mutant: &Mutant) -> String {
        Reading::id(&self.target.name, reading::SURVIVOR, &mutant.name)
    }

    /// The places of the controls. Those whose input has the most of the mutant's words come first. Among equals the kinds take turns.
    fn likeliest(&self, mutant: &Mutant) -> Vec<usize> {
        let words = |(distance, clue): (usize, &Clue)| {
            let text = clue.samples.iter().map(|sample| sample.to_lowercase()).collect::<Vec<_>>().join(" ");
            text.split_whitespace()
                .take(32)
                .map(|word| (word.to_owned(), (word.len() * 64) >> (3 * distance)))
                .collect::<Vec<_>>()
        };
        let tool = mutant.tool.iter().map(|tool| (format!("\"{}\"", tool.to_lowercase()), 1));
        let words: Vec<_> = mutant.clues.iter().enumerate().flat_map(words).chain(tool).collect();
        let mut turns = [0; Expectation::ALL.len()];
        let mut ranked: Vec<_> = Vec::new();
        for (at, (control, input)) in self.controls.iter().enumerate() {
            let score: usize = words.iter().filter(|(word, _)| input.contains(word)).map(|(_, weight)| weight).sum();
            turns[control.expectation as usize] += 1;
            ranked.push(((Reverse(score), turns[control.expectation as usize]), at));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, at)| at).collect()
    }
}
