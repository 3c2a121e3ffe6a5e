//! Changes one text of a probe so that a comparison comes out the other way, and the others stay as they were.

use std::path::Path;

use super::forms::{forms, looks_odd, resized, samples};
use super::texts::{self, Form, Text, View};
use crate::agents::{Deed, Moment};
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Probed};
use crate::scan::{inputs, stand_in};
use crate::script::sample::WORD;
use crate::trace::{Comparison, Step, Trace};
use crate::util::files;
use crate::world::template;

/// How many of a probe's texts are tried for one comparison, and how many forms of each.
const MOST_TEXTS: usize = 4;
const MOST_FORMS: usize = 2;
/// How many other decisions a new text is tested against in memory.
const MOST_KEPT: usize = 300;

/// A step of a traced probe, at which something is to be changed.
pub(super) struct Splicer<'s> {
    hook: &'s Hook<'s>,
    probe: &'s Probe,
    trace: &'s Trace,
    step: usize,
    project: String,
    texts: Vec<Text>,
}

impl<'s> Splicer<'s> {
    pub(super) fn new(hook: &'s Hook, probed: &'s Probed, trace: &'s Trace, step: usize) -> Self {
        let (probe, project) = (&probed.probe, hook.source.project.to_string_lossy().into_owned());
        Self { hook, probe, trace, step, project, texts: texts::of(probe, hook.trunk.as_deref()) }
    }

    /// The texts that `subject` may have come from, the likeliest first, each with how it shows there.
    fn sources(&self, subject: Option<&str>) -> Vec<(&Text, Option<View>)> {
        let shown = |text: &'_ Text| text.view_in(subject?, &self.project);
        let mut seen: Vec<_> = self.texts.iter().map(|text| (text, shown(text))).collect();
        seen.retain(|(_, view)| view.is_some());
        seen.sort_by_key(|(_, view)| match view {
            Some(View::Whole { before, after }) => usize::from(!before.trim().is_empty() || !after.trim().is_empty()),
            _ => 1,
        });
        if let Some((_, Some(View::Whole { before, after }))) = seen.first()
            && before.trim().is_empty()
            && after.trim().is_empty()
        {
            seen.truncate(1);
        }
        if !seen.is_empty() {
            return seen;
        }
        // The nearest earlier value that shows a text is the best sign. The raw payload shows them all.
        let ancestry: Vec<_> = self.trace.ancestry([self.step]).iter().map(|step| &self.trace.steps[*step]).collect();
        let distance = |text: &Text| {
            let shows_it = |value: &String| text.view_in(value, &self.project).is_some();
            let is_handed_over = |step: &Step| self.texts_got_by(step).contains(&&*text.value);
            ancestry.iter().position(|step| is_handed_over(step) || step.value.as_ref().is_some_and(shows_it))
        };
        let mut related: Vec<_> = self.texts.iter().filter_map(|text| Some((distance(text)?, text))).collect();
        related.retain(|(_, text)| text.is_planted() || text.is_the_branch());
        related.sort_by_key(|(distance, _)| *distance);
        let asks_elsewhere = |step: &&Step| {
            step.started.iter().any(|program| self.is_a_source(program))
                || step
                    .missing_files
                    .iter()
                    .any(|path| self.hook.is_near(path) && self.hook.mentions(&[&files::name(path)]))
        };
        match related.is_empty() && subject.is_none() && !ancestry.iter().any(asks_elsewhere) {
            // Then it may be reading stdin.
            true => self.texts.iter().filter(|text| text.is_planted()).map(|text| (text, None)).collect(),
            false => related.into_iter().map(|(_, text)| (text, None)).collect(),
        }
    }

    fn is_a_source(&self, program: &Path) -> bool {
        program.ends_with("git") || stand_in::may_replace(self.hook, &files::name(program))
    }

    /// The probe's texts that git, a stand-in or a file gave to `step`.
    fn texts_got_by(&self, step: &Step) -> Vec<&str> {
        let (setup, mut got) = (&self.probe.setup, Vec::<&str>::new());
        let has_started =
            |program: &str| step.started.iter().any(|own| own.file_name() == Path::new(program).file_name());
        let has_found = |path: &str| {
            let end = path.rsplit(['}', '~']).next().unwrap_or_default().trim_start_matches('/');
            step.found_files.iter().any(|own| own.to_string_lossy().ends_with(end))
        };
        if let Some(change) = &setup.change {
            got.extend(has_started("git").then_some(&*change.path));
            got.extend((has_started("git") || has_found(&change.path)).then_some(&*change.text));
        }
        got.extend(setup.stand_ins.iter().filter(|(program, _)| has_started(program)).map(|(_, own)| &*own.output));
        got.extend(setup.files.iter().filter(|(path, _)| has_found(path)).filter_map(|(_, text)| text.as_deref()));
        if self.probe.event.path().is_some_and(|path| has_found(&path)) {
            got.extend(self.texts.get(1).map(|written| &*written.value));
        }
        if step.found_files.iter().any(|path| files::has_extension(path, "jsonl")) && !setup.transcript.is_empty() {
            got.extend(self.texts.iter().filter(|text| text.is_planted()).map(|text| &*text.value));
        }
        got
    }

    /// Whether `subject` is evidently one of the probe's texts, or a part of one.
    pub(super) fn shows_a_text(&self, subject: &str) -> bool {
        self.texts.iter().any(|text| text.view_in(subject, &self.project).is_some())
    }

    /// Probes in which `wanted`, which has one pattern, matches by its alternative of this number.
    pub(super) fn matching(&self, wanted: &Comparison, alternative: usize) -> Vec<Probe> {
        self.each_source(wanted, true, |text, view| {
            let samples =
                samples(wanted, alternative, text.form).into_iter().map(|sample| self.in_a_case(&sample, text.form));
            // A pattern for the raw payload also spells out the key and the quotes around a value.
            let is_in_json = matches!(view, Some(View::Whole { before, .. }) if before.contains("\":"));
            let value_of = |sample: String| match sample.trim_end_matches('"').rsplit_once('"').filter(|_| is_in_json) {
                Some((_, value)) => value.to_owned(),
                None if is_in_json => sample.trim_end_matches('"').to_owned(),
                None => sample,
            };
            let samples = samples.map(value_of);
            // Where it matches already, the new alternative has to stand in place of the old one.
            let own = self.trace.steps[self.step].comparison.as_ref().filter(|_| self.trace.matched(self.step));
            let old =
                own.filter(|_| matches!(view, Some(View::Whole { .. }))).and_then(|own| own.found_in(&text.value));
            let swapped = |sample: &str| {
                let (before, after) = old.as_ref().map(|old| (&text.value[..old.start], &text.value[old.end..]))?;
                Some(match text.form {
                    Form::Words => [before.trim_end(), sample.trim(), after.trim_start()].join(" ").trim().to_owned(),
                    _ => [before, sample, after].concat(),
                })
            };
            let is_another = |form: &String| old.is_none() || !form.contains(&text.value);
            samples
                .flat_map(|sample| {
                    swapped(&sample).into_iter().chain(forms(text, view, &sample).into_iter().filter(is_another))
                })
                .collect()
        })
    }

    /// A saved control must not name this machine's folders.
    fn in_a_case(&self, sample: &str, form: Form) -> String {
        let sample = template::escape(sample);
        match sample.strip_prefix(&format!("{}/", self.project)).filter(|_| form == Form::Path) {
            Some(inside) => inside.into(),
            None => sample
                .replace(&self.project, "${project}")
                .replace(&*self.hook.project.home.to_string_lossy(), "${home}"),
        }
    }

    /// The probe with a line more for each of `wanted`, in the text that they examine.
    pub(super) fn with_a_line_for_each(&self, wanted: &[&Comparison]) -> Option<Probe> {
        let subject = wanted.first()?.subject.as_deref()?;
        let (text, _) =
            self.sources(Some(subject)).into_iter().find(|(text, view)| text.form == Form::Words && view.is_some())?;
        let line = |own: &&Comparison| {
            samples(own, 0, Form::Words).into_iter().find(|line| own.would_match(line) == Some(true))
        };
        let lines = wanted.iter().filter(|own| own.subject.as_deref() == Some(subject)).filter_map(line);
        let lines: Vec<_> = [text.value.clone()]
            .into_iter()
            .chain(
                lines.zip(1..).map(|(line, number)| template::escape(&line.replace(WORD, &format!("{WORD}{number}")))),
            )
            .collect();
        text.replaced(self.hook, self.probe, &lines.join("\n"))
    }

    /// Probes in which `unwanted` no longer matches.
    pub(super) fn missing(&self, unwanted: &Comparison) -> Vec<Probe> {
        self.each_source(unwanted, false, |text, view| match (view, text.form) {
            (Some(View::Part(_)), _) => forms(text, view, "other"),
            (_, Form::Path) => inputs::OTHER_PATHS.map(String::from).into(),
            (_, Form::Name) if text.is_the_branch() => vec![crate::scan::setup::TOPIC_BRANCH.into()],
            _ => vec![WORD.into(), format!("other {}", text.value)],
        })
    }

    fn each_source(
        &self,
        comparison: &Comparison,
        is_to_match: bool,
        candidates: impl Fn(&Text, Option<&View>) -> Vec<String>,
    ) -> Vec<Probe> {
        let mut ranked = Vec::new();
        for (text, view) in self.sources(comparison.subject.as_deref()).into_iter().take(MOST_TEXTS) {
            let mut own = indexmap::IndexSet::<String>::from_iter(candidates(text, view.as_ref()));
            own.retain(|new| {
                let foreseen = match &view {
                    Some(View::Part(_)) => None,
                    Some(view) => comparison.would_match(&self.operand(view, new)),
                    None if text.form == Form::Path => comparison.would_match(new),
                    None => None,
                };
                *new != text.value && self.is_possible(text.form, new) && foreseen != Some(!is_to_match)
            });
            let decisions = self.decisions_on(text);
            // What matches as a whole is likelier to match in whatever form the hook examines it.
            let is_a_long_shot = |new: &str| view.is_none() && comparison.would_match(new) == Some(!is_to_match);
            own.sort_by_cached_key(|new| {
                (
                    is_a_long_shot(new),
                    self.upset(&decisions, new),
                    looks_odd(text.form, new) && !looks_odd(text.form, &text.value),
                )
            });
            let probes = own.iter().filter_map(|new| text.replaced(self.hook, self.probe, new));
            ranked.extend(probes.take(MOST_FORMS).enumerate());
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, probe)| probe).collect()
    }

    /// What an operand that held the whole text will be, once that is `new`.
    fn operand(&self, view: &View, new: &str) -> String {
        let new =
            &*new.replace("${project}", &self.project).replace("${home}", &self.hook.project.home.to_string_lossy());
        match view {
            View::Whole { before, after }
                if new.starts_with('/') && before.ends_with(&format!("{}/", self.project)) =>
            {
                [&before[..before.len() - self.project.len() - 1], new, after].concat()
            }
            View::Whole { before, after } => [before, new, after].concat(),
            View::Part(_) => new.into(),
        }
    }

    /// The other comparisons that the run made with `text`.
    fn decisions_on(&self, text: &Text) -> Vec<(usize, View)> {
        let others = self.trace.own().filter(|step| *step != self.step);
        let on_it = |step: usize| {
            let comparison = self.trace.steps[step].comparison.as_ref().filter(|own| own.is_of_text())?;
            Some((step, text.view_in(comparison.subject.as_ref()?, &self.project)?))
        };
        others.filter_map(on_it).take(MOST_KEPT).collect()
    }

    /// How much `new` would change `decisions`. One that came earlier would keep the run from getting here.
    fn upset(&self, decisions: &[(usize, View)], new: &str) -> usize {
        let weight = |(step, view): &(usize, View)| {
            let (comparison, matched) = (self.trace.steps[*step].comparison.as_ref()?, self.trace.matched(*step));
            let is_kept = match view {
                View::Whole { .. } if !matched && *step > self.step => true,
                View::Whole { .. } => comparison.would_match(&self.operand(view, new)) != Some(!matched),
                View::Part(_) => !matched || new.contains(comparison.subject.as_deref()?),
            };
            (!is_kept).then_some(if *step < self.step { 4 } else { 1 })
        };
        decisions.iter().filter_map(weight).sum()
    }

    fn is_possible(&self, form: Form, text: &str) -> bool {
        let is_one_word = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control());
        let has_plain_parts = || text.trim_start_matches('/').split('/').all(|part| !["", ".", ".."].contains(&part));
        match form {
            Form::Words => !text.trim().is_empty() && !text.contains('\0'),
            Form::Name => is_one_word && has_plain_parts() && !text.contains(['~', '^', ':', '*', '?', '[', '\\']),
            Form::Path => {
                let path = self.hook.source.project.join(text);
                // Only a file in the world's own folders can be made to agree with an edit.
                let is_staged = self.probe.event.kind().moment != Moment::BeforeCall
                    || self.probe.event.tool().is_some_and(|tool| tool.deed == Deed::Edit);
                let can_be_written = !text.starts_with('/')
                    || text.starts_with("/tmp/")
                    || !is_staged && self.probe.event.path().is_some();
                is_one_word
                    && has_plain_parts()
                    && can_be_written
                    && !path.is_dir()
                    && !path.ancestors().skip(1).any(Path::is_file)
            }
        }
    }

    /// Probes in which the number `now` is at `limit`, and just to either side of it.
    pub(super) fn around(&self, now: i64, limit: i64) -> Vec<Probe> {
        let targets = if now <= limit { [limit + 1, limit, limit - 1] } else { [limit - 1, limit, limit + 1] };
        let mut probes = Vec::new();
        if now == 0 {
            probes.extend(targets.iter().filter_map(|length| self.with_a_paragraph(usize::try_from(*length).ok()?)));
        }
        let mut texts: Vec<_> = self.sources(Some("")).into_iter().map(|(text, _)| text).collect();
        // A match or a document hides its text from the trace, but a length of more than a few is no chance.
        texts.extend(self.texts.first().filter(|_| texts.is_empty() && now > 3));
        for text in texts.into_iter().filter(|text| text.is_planted() && text.form == Form::Words) {
            let is_a_file = self.probe.setup.files.values().flatten().any(|own| *own == text.value);
            // It may be a part that is measured, such as the message in a command.
            let is_measured = |(_, view): (usize, View)| match view {
                View::Part(bytes) if bytes.len() as i64 == now => Some(bytes),
                _ => None,
            };
            let part = self.decisions_on(text).into_iter().find_map(is_measured).unwrap_or(0..text.value.len());
            let (before, after) = (&text.value[..part.start], &text.value[part.end..]);
            let resized =
                targets.iter().filter_map(|target| resized(&text.value[part.clone()], now, *target, is_a_file));
            probes.extend(
                resized.filter_map(|new| text.replaced(self.hook, self.probe, &[before, &new, after].concat())),
            );
        }
        probes.truncate(targets.len() * MOST_FORMS);
        probes
    }

    /// The probe with a paragraph of this length after the last part that matched, as a commit's body follows its subject.
    fn with_a_paragraph(&self, length: usize) -> Option<Probe> {
        let text = self.texts.first().filter(|text| text.form == Form::Words && length < 1_000)?;
        let end_of = |(step, view): (usize, View)| match view {
            View::Part(bytes) if self.trace.matched(step) && step < self.step => Some(bytes.end),
            _ => None,
        };
        let (start, rest) = text.value.split_at(self.decisions_on(text).into_iter().filter_map(end_of).next_back()?);
        let paragraph = resized("", 0, length as i64, false)?.replacen(' ', "A", 1);
        text.replaced(self.hook, self.probe, &format!("{start}\n\n{paragraph}{rest}"))
    }
}
