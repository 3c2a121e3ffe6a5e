//! Makes a control of one past event.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::Replay;
use super::hook::{self, EventResult, Replayed};
use crate::agents::past::{Listener, Past};
use crate::agents::{Event, Turn};
use crate::config::fixture::Expectation;
use crate::report::Effect;
use crate::suite::{Adopter, NEEDS_THE_SECRET, NewControl, Target};
use crate::util::error::Error;
use crate::util::text;
use crate::util::text::shorten;
use crate::world::template;

/// How much of its conversation a saved control keeps, for a hook that reads the transcript.
const TURNS_KEPT: usize = 20;
const TURN_LENGTH: usize = 2_000;

struct Finder<'a> {
    id: &'a str,
    found: Vec<Past>,
}

impl Listener for Finder<'_> {
    fn wants(&mut self, _: &str, _: Option<&str>) -> bool {
        true
    }

    fn event(&mut self, past: Past) {
        self.found.extend((past.id == self.id).then_some(past));
    }

    fn wants_earlier_lines(&self) -> bool {
        true
    }
}

struct Turns(VecDeque<Turn>);

impl Listener for Turns {
    fn wants(&mut self, _: &str, _: Option<&str>) -> bool {
        true
    }

    fn event(&mut self, past: Past) {
        self.0.extend(Turn::of(&past.event.with_known_fields()));
        self.0.drain(..self.0.len().saturating_sub(TURNS_KEPT));
    }
}

/// Saves the event `id` for each of `targets` that it reaches: as `kind`, or else as what the hook does now.
pub(crate) fn save(
    replay: &Replay,
    targets: &[&Target],
    id: &str,
    kind: Option<Expectation>,
) -> Result<Vec<String>, Error> {
    let (suite, mut finder, mut notes) = (replay.suite, Finder { id, found: Vec::new() }, Vec::new());
    replay.transcripts.read(&replay.places, id.rsplit_once(':').map_or(id, |(name, _)| name), &mut finder);
    let missing = || Error::Usage(format!("these transcripts have no event `{id}`"));
    let past = hook::portable(finder.found.pop().ok_or_else(missing)?, &suite.context.project.root);
    let event = past.event.with_known_fields();
    event.check().map_err(|invalid| Error::Usage(format!("{id} cannot be saved: {}", invalid.cause)))?;
    for hook in targets.iter().filter_map(|target| Replayed::new(suite, target)).filter(|hook| hook.gets(&event)) {
        let run_result = hook.send(&past, Vec::new());
        let fired = run_result
            .as_ref()
            .ok()
            .filter(|_| hook.classify(&run_result) == EventResult::Fired)
            .map(|run_result| run_result.observed(Effect::Quiet));
        let usual = if event.kind().refusable { Effect::Block } else { Effect::Advise };
        let effect = match (kind, hook.classify(&run_result)) {
            (Some(Expectation::MustFire), _) | (None, EventResult::Fired) => {
                fired.or(hook.target.firing_effects().pop_first()).or(Some(usual))
            }
            (Some(_), _) | (None, EventResult::Quiet) => None,
            (None, _) => {
                return Err(Error::Usage(format!(
                    "{} gives no verdict on {id}; choose one with --as",
                    hook.target.name
                )));
            }
        };
        let mut turns = Turns(VecDeque::new());
        replay.transcripts.read_again(&past.earlier, &mut turns);
        let mut transcript = json!(turns.0);
        let env = &hook.hook.source.stack.env;
        text::map_strings(&mut transcript, &template::escape);
        // A secret is only recognised while it is whole.
        suite.secrets.disguise(&mut transcript, env);
        text::map_strings(&mut transcript, &|text| shorten(text, TURN_LENGTH));
        let more = json!({
            "why": format!("It happened, at {id}."),
            "branch": past.branch.as_ref().filter(|_| hook.reads_the_branch),
            "transcript": hook.reads_the_transcript.then_some(transcript),
        });
        let control = NewControl { more, ..NewControl::new(event.clone(), effect) }.in_a_folder(&suite.secrets);
        let result_for = |event: Event| hook.classify(&hook.send(&Past { event, ..past.clone() }, Vec::new()));
        notes.push(match control.disguised(&suite.secrets, env).map(result_for) {
            Some(result) if result != hook.classify(&run_result) => {
                format!("not saved for {}: {NEEDS_THE_SECRET}", hook.target.name)
            }
            _ => match hook.hook.handlers().next().filter(|_| !hook.target.has_controls()) {
                Some(handler) => {
                    let instrument = Adopter::new(suite, &hook.hook.source).instrument(handler, Value::Null)?;
                    control.save(suite, &instrument, env)?
                }
                None => control.save(suite, hook.target, env)?,
            },
        });
    }
    if notes.is_empty() { Err(Error::Usage(format!("{id} reaches none of these hooks"))) } else { Ok(notes) }
}
