//! A file that says on which past events a hook should have fired, and what follows from it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::hook::EventResult;
use crate::report::{Estimate, Finding, Receipt, text};
use crate::util::error::Malformed;
use crate::util::files;
use crate::util::stats::Rate;
use crate::util::text::count;
use crate::util::yaml::Yaml;

const BIAS: &str = "labels are a sample: one that the hook's author chose or wrote is biased in the hook's favour";

/// For each hook, whether it should fire on each event. An event without an answer is not labelled.
pub(crate) struct Labels {
    file: Yaml,
    of_hooks: HashMap<String, Option<IndexMap<String, Option<bool>>>>,
}

impl Labels {
    /// `hooks` are the names that it may use.
    pub(crate) fn load(path: &Path, hooks: &[String]) -> Result<Self, Malformed> {
        let file = Yaml::load(path)?;
        file.check_keys(hooks)?;
        Ok(Self { of_hooks: file.parse()?, file })
    }

    pub(super) fn of(&self, hook: &str, id: &str) -> Option<bool> {
        *self.of_hooks.get(hook)?.as_ref()?.get(id)?
    }

    /// Adds precision and recall. `save` gives the command that makes an event a control of one kind.
    pub(super) fn judge(
        &self,
        hook: &str,
        labelled: &[(String, bool, EventResult)],
        save: impl Fn(&str, &str) -> String,
        receipt: &mut Receipt,
    ) {
        let judged: Vec<_> = labelled.iter().filter(|(.., result)| *result < EventResult::Unjudged).collect();
        let number = |wanted: fn(bool, bool) -> bool| {
            judged.iter().filter(|(_, should_fire, result)| wanted(*should_fire, *result == EventResult::Fired)).count()
        };
        let caught = number(|should_fire, fired| should_fire && fired);
        let estimate = |of: usize, why: &str| {
            let undefined = if judged.is_empty() { "no replayed event has a label" } else { why }.into();
            Some(Rate::of(caught, of).map_or(Estimate::Undefined { undefined }, Estimate::Known))
        };
        receipt.corpus.insert("labelled".into(), judged.len());
        receipt.measures.precision = estimate(number(|_, fired| fired), "it fired on no labelled event");
        receipt.measures.recall = estimate(number(|should_fire, _| should_fire), "no event is labelled as a violation");
        receipt.notes.push(BIAS.into());

        let at = |id: &str, finding: Finding| finding.about(id).at(&self.file.path, self.file.mistake(id, "").line);
        for (id, should_fire, _) in
            judged.iter().filter(|(_, should_fire, result)| *should_fire != (*result == EventResult::Fired))
        {
            let (code, what, kind) = match should_fire {
                true => ("missed-violation", "a violation, and it did not fire", "must-fire"),
                false => ("false-alarm", "harmless, and it fired", "must-stay-quiet"),
            };
            let fix = format!("If the label is right, make it a control: {}", save(id, kind));
            receipt.findings.push(at(id, Finding::advisory(code, format!("{id} is labelled as {what}"), fix)));
        }
        let met: HashSet<_> = labelled.iter().map(|(id, ..)| id).collect();
        let given = self.of_hooks.get(hook).into_iter().flatten().flatten();
        let unmet: Vec<_> = given.filter(|(id, label)| label.is_some() && !met.contains(id)).collect();
        if let Some((id, _)) = unmet.first() {
            let message = format!("no replayed event has the id of {}, such as {id}", count(unmet.len(), "label"));
            let fix = "Replay the transcripts that the labels were made from, or remove those labels.";
            receipt.findings.push(at(id, Finding::advisory("label-unused", message, fix)));
        }
    }
}

/// A file of labels with the answers left open. It does not say what the hook did, which would sway them.
pub(crate) struct LabelSheet {
    path: PathBuf,
    of_hooks: IndexMap<String, IndexMap<String, String>>,
}

impl LabelSheet {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, of_hooks: IndexMap::new() }
    }

    pub(super) fn add(&mut self, hook: &str, id: &str, excerpt: &str) {
        let comment = text::inert(excerpt).replace(['\u{fffd}', '\u{fffe}', '\u{ffff}'], "?");
        self.of_hooks.entry(hook.into()).or_default().insert(id.into(), comment);
    }

    /// It never overwrites, since the file may hold someone's answers.
    pub(crate) fn write(&self) -> io::Result<()> {
        let mut text = "# After each id, write true if the hook should fire on that event, or false.\n".to_owned();
        for (hook, events) in &self.of_hooks {
            text += &format!("{}:\n", serde_json::json!(hook));
            text.extend(events.iter().map(|(id, excerpt)| format!("  {}:  # {excerpt}\n", serde_json::json!(id))));
        }
        files::create(&self.path, text.as_bytes())
    }
}
