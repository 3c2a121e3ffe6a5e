//! Every mutant of one instrument: of its registrations, its inline commands and its files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::json;

use super::changes::{self, Change, ChangeKind};
use super::reach::{Place, Reach};
use crate::agents::{Handler, Key, Moment, PermissionRule};
use crate::report::Effect;
use crate::script::{Clue, Language, Script, definitions};
use crate::suite::{Code, Patch, Suite, Target};
use crate::trace::Trace;
use crate::util::files;

/// How many of the patterns above a line may be what leads to it.
const NEARBY: usize = 3;

pub(super) struct Mutant {
    pub file: PathBuf,
    pub line: usize,
    pub what: String,
    /// What it is, without its line, so that it stays the same while other code moves.
    pub name: String,
    /// The control that would catch it.
    pub wanting: String,
    pub clues: Vec<Clue>,
    /// The tool that its matcher has lost.
    pub tool: Option<String>,
    how: How,
}

enum How {
    Registration {
        index: usize,
        handler: Box<Handler>,
        old: String,
        new: String,
    },
    Code(Arc<MutatedCode>, Change),
    /// The permission rule at this index is gone.
    Rule {
        index: usize,
        text: String,
    },
}

/// A file, or code that stands in a settings file or an `instrument.yaml`.
struct MutatedCode {
    script: Script,
    errors: usize,
    home: Home,
}

enum Home {
    File(PathBuf),
    Command,
    /// A registration's command, or one of its `args`.
    Handler(usize, Box<Handler>, Option<usize>),
}

#[derive(Default)]
pub(super) struct Mutants {
    pub all: Vec<Mutant>,
    /// The file and line of each piece of code that has none, and why.
    pub unexamined: Vec<(PathBuf, usize, String)>,
    /// Its files, each with a change that means nothing.
    pub harmless: Vec<(PathBuf, Patch)>,
}

impl Mutant {
    pub(super) fn parses(&self) -> bool {
        let How::Code(source, change) = &self.how else { return true };
        source.script.is_data || source.script.language.errors(&source.with(change)) <= source.errors
    }

    /// The index of the permission rule that it lacks.
    pub(super) fn rule(&self) -> Option<usize> {
        if let How::Rule { index, .. } = self.how { Some(index) } else { None }
    }

    /// `None` for a change to the settings.
    pub(super) fn place(&self) -> Option<Place<'_>> {
        let How::Code(code, change) = &self.how else { return None };
        let pattern = change.pattern.map(|index| &code.script.patterns[index]);
        Some(Place { script: &code.script, bytes: change.bytes.clone(), pattern })
    }

    pub(super) fn patch(&self) -> Patch {
        let (source, change) = match &self.how {
            How::Registration { index, handler, .. } => return Patch::Handler(*index, handler.clone()),
            How::Rule { index, .. } => return Patch::WithoutRule(*index),
            How::Code(source, change) => (source, change),
        };
        let text = source.with(change);
        match &source.home {
            Home::File(path) => Patch::File(path.clone(), text),
            Home::Command => Patch::Command(text),
            Home::Handler(index, handler, argument) => {
                let mut handler = handler.clone();
                match argument.zip(handler.args.as_mut()) {
                    Some((at, args)) => args[at] = text,
                    None => handler.command = text,
                }
                Patch::Handler(*index, handler)
            }
        }
    }

    /// Its file before and after. Where that spells inline code in a way of its own, only the code.
    pub(super) fn texts(&self) -> (String, String) {
        let quoted = |text: &str| json!(text).to_string();
        let (old, new) = match &self.how {
            How::Registration { old, new, .. } => (old.clone(), new.clone()),
            How::Rule { text, .. } => (quoted(text), quoted("")),
            How::Code(source, change) => match source.home {
                Home::File(_) => return (source.script.source.clone(), source.with(change)),
                Home::Command => (source.script.source.trim_end().into(), source.with(change).trim_end().into()),
                Home::Handler(..) => (quoted(&source.script.source), quoted(&source.with(change))),
            },
        };
        let file = files::read_text(&self.file).unwrap_or_default();
        let (above, rest) = file.split_at(file.split_inclusive('\n').take(self.line - 1).map(str::len).sum());
        if rest.contains(&old) {
            (file.clone(), format!("{above}{}", rest.replacen(&old, &new, 1)))
        } else {
            (old + "\n", new + "\n")
        }
    }
}

impl MutatedCode {
    fn with(&self, change: &Change) -> String {
        [&self.script.source[..change.bytes.start], &change.with, &self.script.source[change.bytes.end..]].concat()
    }
}

impl Mutants {
    /// One for each deny or ask rule that `target` is to prove, if it is a policy.
    pub(super) fn add_rules(&mut self, target: &Target, suite: &Suite) {
        let Some(source) = target.policy().map(|policy| policy.source()) else { return };
        let (own, exempt) = (target.claimed_rules(), &suite.context.project.config.exempt);
        let anywhere: Vec<_> = suite.targets.iter().flat_map(|other| other.claimed_rules()).collect();
        for (index, rule) in source.stack.permissions.rules.iter().enumerate() {
            let is_among = |rules: &[&PermissionRule]| rules.iter().any(|other| other.is_same_as(rule));
            let is_anothers =
                is_among(&anywhere) || exempt.contains_key(&rule.text) || exempt.contains_key(&rule.name());
            if rule.is_a_guardrail() && rule.lost.is_none() && (is_among(&own) || !is_anothers) {
                self.all.push(Mutant {
                    file: rule.file.clone(),
                    line: rule.line,
                    what: format!("`{}` is removed", rule.name()),
                    name: rule.name(),
                    wanting: "a must-fire control that nothing else stops".into(),
                    clues: Vec::new(),
                    tool: None,
                    how: How::Rule { index, text: rule.text.clone() },
                });
            }
        }
    }

    pub(super) fn of(target: &Target, code: &Code) -> Self {
        let mut mutants = Self::default();
        let inline = |language, text| Script::parse(Path::new(""), language, text, None);
        let refusals = target.refusals();
        if let Some(hook) = target.hook() {
            for (index, handler) in hook.chosen.iter().copied().zip(hook.handlers()) {
                mutants.add_registration(target, index, handler);
                if let Some((argument, language, text)) = inline_code(handler) {
                    let home = Home::Handler(index, Box::new(handler.clone()), argument);
                    mutants.add_code((&handler.file, Some(handler.line())), inline(language, text), home, refusals);
                }
            }
        }
        if let Some(command) = target.command() {
            let (file, line) = &command.place;
            mutants.add_code(
                (file, Some(*line)),
                inline(Language::Shell, command.text.clone()),
                Home::Command,
                refusals,
            );
        }
        let unread = "it is past the limit on size or on imports, or is not shell, Python or JavaScript";
        mutants.unexamined.extend(code.unread.iter().map(|path| (path.clone(), 1, unread.into())));
        for script in code.scripts.iter().cloned() {
            let real = files::resolved(&script.path);
            mutants.harmless.push((script.path.clone(), Patch::File(real.clone(), format!("{}\n\n", script.source))));
            mutants.add_code((&script.path.clone(), None), script, Home::File(real), refusals);
        }
        mutants.name_from(0);
        mutants
    }

    /// Adds those of the patterns that `traces` show it to take from data files.
    pub(super) fn add_data(&mut self, traces: &[Option<Trace>], is_the_users: impl Fn(&Path) -> bool) {
        let (mut found, mut seen, first) = (IndexMap::<_, (String, Vec<_>)>::new(), HashSet::new(), self.all.len());
        for trace in traces.iter().flatten() {
            for file in trace.data_files(&is_the_users) {
                let entries = &mut found.entry(file.path).or_insert_with(|| (file.text.clone(), Vec::new())).1;
                for (at, step) in trace.steps.iter().enumerate() {
                    let patterns = step.comparison.iter().flat_map(|own| &own.patterns);
                    let new = patterns.filter(|pattern| seen.insert((file.path, step.point, *pattern)));
                    entries.extend(new.flat_map(|pattern| trace.written_in_data(at, pattern, &file)));
                }
            }
        }
        for (path, (text, entries)) in found.into_iter().filter(|(_, (_, entries))| !entries.is_empty()) {
            self.add_code((path, None), Script::of_data(path, text, entries), Home::File(files::resolved(path)), &[]);
        }
        self.name_from(first);
    }

    /// Takes out those in the parts of its libraries that it cannot call, and returns how many that was.
    pub(super) fn leave_out_uncalled(&mut self, code: &Code, reach: &Reach) -> usize {
        let is_a_library = |script: &Script| !code.entries.contains(&script.path);
        let unused =
            definitions::unreachable(&code.scripts, is_a_library, |script, bytes| reach.has_run(script, bytes));
        let is_uncalled = |mutant: &mut Mutant| {
            let own = code.scripts.iter().position(|script| script.path == mutant.file).zip(mutant.place());
            own.is_some_and(|(at, place)| unused[at].iter().any(|own| own.bytes.contains(&place.bytes.start)))
        };
        self.all.extract_if(.., is_uncalled).count()
    }

    fn name_from(&mut self, first: usize) {
        let mut seen = HashMap::new();
        for mutant in &mut self.all[first..] {
            let name = format!("{}: {}{}", files::name(&mutant.file), mutant.what, mutant.name);
            let number = seen.entry(name.clone()).and_modify(|number| *number += 1).or_insert(1);
            mutant.name = if *number == 1 { name } else { format!("{name} ({number})") };
        }
    }

    fn add_code(&mut self, (file, inline_at): (&Path, Option<usize>), script: Script, home: Home, refusals: &[i32]) {
        let changes = changes::of(&script, refusals);
        let ends: Vec<_> = script.source.match_indices('\n').map(|(at, _)| at).collect();
        let line = |at: usize| inline_at.unwrap_or_else(|| ends.partition_point(|end| *end < at) + 1);
        self.unexamined.extend(script.unparsed.iter().map(|bytes| {
            (
                file.to_owned(),
                line(bytes.start),
                format!("the code from here to line {} could not be parsed", line(bytes.end)),
            )
        }));
        let source = Arc::new(MutatedCode { errors: script.language.errors(&script.source), script, home });
        let patterns: Vec<_> = changes.iter().filter(|change| change.kind == ChangeKind::Alternative).collect();
        for change in &changes {
            let above = &patterns[..patterns.partition_point(|pattern| pattern.bytes.start < change.bytes.end)];
            let (clues, wanting) = match change.kind {
                ChangeKind::Alternative => {
                    (vec![change.clue.clone()], "a control whose input only this pattern decides")
                }
                ChangeKind::Threshold => {
                    (vec![change.clue.clone()], "a control whose input lies between the two values")
                }
                ChangeKind::Field => (Vec::new(), "a control whose result depends on this field"),
                ChangeKind::Refusal | ChangeKind::Negation => (
                    above.iter().rev().take(NEARBY).map(|pattern| pattern.clue.clone()).collect(),
                    if change.kind == ChangeKind::Refusal {
                        "a must-fire control that reaches this refusal"
                    } else {
                        "a control whose result this condition decides"
                    },
                ),
            };
            // Refusals all look alike, so each goes by the pattern that leads to it.
            let after = above
                .last()
                .filter(|_| change.kind == ChangeKind::Refusal)
                .and_then(|pattern| pattern.clue.samples.first());
            self.all.push(Mutant {
                file: file.to_owned(),
                line: line(change.bytes.start),
                what: change.what.clone(),
                name: after.map_or(String::new(), |sample| format!(", after `{sample}`")),
                wanting: wanting.into(),
                clues,
                tool: None,
                how: How::Code(source.clone(), change.clone()),
            });
        }
    }

    fn add_registration(&mut self, target: &Target, index: usize, own: &Handler) {
        let mut add = |key: Key,
                       what: String,
                       wanting: String,
                       handler: Handler,
                       (old, new): (String, String),
                       tool: Option<&str>| {
            // A command that the `if` leaves out, and that the script may still know.
            let prefixed = Clue { samples: Vec::new(), swaps: vec![(String::new(), "echo ".into())] };
            self.all.push(Mutant {
                file: own.file.clone(),
                line: own.line_of(key),
                what,
                name: format!(", for {} {}", own.event, own.matcher.as_deref().unwrap_or_default()).trim_end().into(),
                wanting,
                clues: (key == Key::Condition).then_some(prefixed).into_iter().collect(),
                tool: tool.map(String::from),
                how: How::Registration { index, handler: Box::new(handler), old, new },
            });
        };
        let quoted = |old: &str, new: &str| (json!(old).to_string(), json!(new).to_string());
        if let Some(text) = &own.matcher {
            for (tool, rest) in without_each_tool(own) {
                let handler = Handler { matcher: Some(rest.clone()), ..own.clone() };
                add(
                    Key::Matcher,
                    format!("the matcher loses {tool}"),
                    format!("a must-fire control for {tool}"),
                    handler,
                    quoted(text, &rest),
                    Some(&tool),
                );
            }
        }
        let reaching = || "a must-fire control that reaches this registration".to_owned();
        let after = own.agent.event_at(Moment::AfterCall).filter(|kind| !own.is_for(kind));
        let event = after.unwrap_or(own.agent.before_a_call()).name;
        add(
            Key::Event,
            format!("it moves to {event}"),
            reaching(),
            Handler { event: event.into(), ..own.clone() },
            quoted(&own.event, event),
            None,
        );
        // Advice and records arrive from the background too.
        if !own.background
            && own.agent.conventions().has_background_hooks
            && target.firing_effects().iter().any(|effect| effect.decides() || *effect == Effect::Rewrite)
        {
            let edit = ("\"command\":".into(), "\"async\": true, \"command\":".into());
            add(
                Key::Command,
                "it becomes `async`".into(),
                reaching(),
                Handler { background: true, ..own.clone() },
                edit,
                None,
            );
        }
        if let Some(rule) = &own.condition {
            let wanting = "a must-stay-quiet control that only the `if` keeps from firing".into();
            add(
                Key::Condition,
                format!("`if: {rule}` is dropped"),
                wanting,
                Handler { condition: None, ..own.clone() },
                quoted(rule, ""),
                None,
            );
        }
    }
}

/// Each tool that the matcher spells out, and the matcher without it. Dropping a name that no tool has changes nothing.
fn without_each_tool(handler: &Handler) -> Vec<(String, String)> {
    let Some((kind, matcher)) = handler.event_kind().zip(handler.tool_matcher()) else { return Vec::new() };
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut tools = matcher.listed_tools();
    tools.sort_unstable();
    tools.dedup();
    let without = |tool: &str| {
        let is_it = |piece: &str| kind.tools.picked_by(piece.trim_end_matches(|c| !is_in_a_name(c))) == tool;
        let pieces = matcher.text.split_inclusive(|c| !is_in_a_name(c));
        let marked: String = pieces
            .map(
                |piece| {
                    if is_it(piece) { format!("\0{}", piece.trim_start_matches(is_in_a_name)) } else { piece.into() }
                },
            )
            .collect();
        let rest = marked.replace("\0|", "").replace("|\0", "").replace('\0', "NoSuchTool");
        let still_matches = handler.agent.matcher(kind, &rest).matches(tool);
        (!still_matches).then(|| (tool.to_owned(), rest))
    };
    tools.into_iter().filter_map(without).collect()
}

fn inline_code(handler: &Handler) -> Option<(Option<usize>, Language, String)> {
    let Some(args) = &handler.args else { return Some((None, Language::Shell, handler.command.clone())) };
    let (language, flag) = Language::of_interpreter(&handler.command)?;
    let at = args.iter().position(|word| word == flag)? + 1;
    Some((Some(at), language, args.get(at)?.clone()))
}
