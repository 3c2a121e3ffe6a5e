//! Reads the log that the runtimes write.
//!
//! Each field ends with NUL and each record with RS. A record is a tag, a point's number, and these fields:
//!
//! | Tag | Fields |
//! |---|---|
//! | `at` | The point begins. From a shell: which variables are set, and the expansions of its patterns and subject |
//! | `of` | A test's relation, its subject and its patterns |
//! | `gave` | A status and a value |
//! | `end` | A test's status |
//! | `absent` | `field` or `variable`, and a name. It belongs to whatever is running |
//! | `busy` | None. The point is not recorded from here on |

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::point::{PieceKind, Word, Words};
use super::rewrite::SEPARATOR;
use super::{Absent, Comparison, Recording, Relation, Role, Step, Trace, Tracer};
use crate::confine::{Access, Lookup};
use crate::script;
use crate::util::files;
use crate::util::site::Site;

pub(super) const END: &str = "\0\x1e";

struct LogReader<'a> {
    trace: Trace,
    site: &'a Site,
    /// The steps of each point that have not ended.
    open: HashMap<usize, Vec<usize>>,
    /// What a shell recorded of each open test's subject.
    subjects: HashMap<usize, String>,
    /// The last value of each command substitution.
    outputs: HashMap<usize, String>,
    running: Option<usize>,
}

impl Trace {
    pub(crate) fn read(tracer: &Arc<Tracer>, recording: &Recording, site: &Site) -> Self {
        let trace = Self {
            tracer: tracer.clone(),
            steps: Vec::new(),
            event_starts: 0,
            last_running: None,
            lookups: None,
            busy: HashSet::new(),
        };
        let (open, subjects, outputs) = Default::default();
        let mut reader = LogReader { trace, site, open, subjects, outputs, running: None };
        let mut running_after = vec![None];
        for (number, record) in recording.log.split(END).enumerate() {
            if number == recording.event_starts {
                (reader.trace.event_starts, reader.running) = (reader.trace.steps.len(), None);
            }
            // Records of two processes can run into each other. Such a one is passed over.
            reader.record(&record.split('\0').collect::<Vec<_>>());
            running_after.push(reader.running);
        }
        let mut trace = Self { last_running: reader.running, ..reader.trace };
        trace.note_lookups(recording.lookups.as_deref().unwrap_or_default(), &running_after, site);
        let real = |lookup: &Lookup| Lookup { path: real_path(&lookup.path, site), ..*lookup };
        trace.lookups = recording.lookups.as_ref().map(|all| all.iter().map(real).collect());
        trace
    }

    /// Gives each path that was looked up to the step that was running.
    fn note_lookups(&mut self, lookups: &[Lookup], running_after: &[Option<usize>], site: &Site) {
        let search_path: Vec<_> = site.env.get("PATH").map(std::env::split_paths).into_iter().flatten().collect();
        let is_a_search = |lookup: &Lookup| search_path.iter().any(|folder| lookup.path.parent() == Some(folder));
        let found: HashSet<_> = lookups.iter().filter(|own| own.was_found).map(|own| own.path.file_name()).collect();
        for lookup in lookups {
            let Some(&Some(step)) = running_after.get(lookup.time as usize) else { continue };
            let (step, name) = (&mut self.steps[step], files::name(&lookup.path).into_owned());
            if lookup.access == Access::Write {
                step.written_files.push(real_path(&lookup.path, site));
            } else if lookup.was_found && lookup.access == Access::Execute {
                step.started.push(real_path(&lookup.path, site));
            } else if lookup.was_found {
                step.found_files.extend((!is_a_search(lookup)).then(|| real_path(&lookup.path, site)));
            } else if !is_a_search(lookup) {
                step.missing_files.push(real_path(&lookup.path, site));
            } else if !found.contains(&lookup.path.file_name()) && !step.missing_programs.contains(&name) {
                step.missing_programs.push(name);
            }
        }
    }
}

fn real_path(path: &Path, site: &Site) -> PathBuf {
    site.unlocate(&path.to_string_lossy()).into()
}

impl LogReader<'_> {
    fn record(&mut self, fields: &[&str]) -> Option<()> {
        let (tracer, site) = (self.trace.tracer.clone(), self.site);
        let [tag, point, rest @ ..] = fields else { return None };
        if let ("absent", [kind, name]) = (*tag, rest) {
            let absent = if *kind == "field" { Absent::Field } else { Absent::Variable };
            self.trace.steps[self.running?].absent.push(absent((*name).into()));
            return Some(());
        }
        let id: usize = point.parse().ok()?;
        let point = tracer.points.get(id)?;
        match (*tag, rest) {
            ("busy", _) => _ = self.trace.busy.insert(id),
            ("at", shell) => self.begin(id, point.words.as_deref(), shell),
            ("of", [relation, subject, patterns @ ..]) => {
                let step = &mut self.trace.steps[*self.open.get(&id)?.last()?];
                step.key = patterns.first().copied().unwrap_or_default().into();
                step.comparison = Some(Comparison {
                    relation: Relation::parse(relation),
                    subject: Some(site.unlocate(subject)),
                    patterns: patterns.iter().map(|pattern| site.unlocate(pattern)).collect(),
                });
            }
            ("gave", [status, value]) => {
                let (step, value) = (*self.open.get(&id)?.last()?, site.unlocate(value));
                self.outputs.extend(point.words.is_none().then(|| (id, value.clone())));
                self.trace.steps[step].value = Some(value);
                if point.test().is_none() {
                    self.end(id, status)?;
                }
            }
            ("end", [status]) => self.end(id, status)?,
            _ => {}
        }
        Some(())
    }

    fn begin(&mut self, id: usize, words: Option<&Words>, recorded: &[&str]) {
        let (at, mut step) = (
            self.trace.steps.len(),
            Step { point: id, until: self.trace.steps.len() + 1, during: self.running, ..Step::default() },
        );
        if let (Some(words), [set, patterns, subject]) = (words, recorded) {
            let unset = words.variables.iter().zip(set.split(',')).filter(|(_, flag)| flag.is_empty());
            step.absent = unset.map(|(name, _)| Absent::Variable(name.clone())).collect();
            step.key = (*patterns).into();
            self.subjects.insert(at, (*subject).into());
        }
        self.trace.steps.push(step);
        self.open.entry(id).or_default().push(at);
        self.running = Some(at);
        self.fill_in(at);
    }

    fn end(&mut self, id: usize, status: &str) -> Option<()> {
        let (at, until) = (self.open.get_mut(&id)?.pop()?, self.trace.steps.len());
        (self.trace.steps[at].status, self.trace.steps[at].until) = (status.parse().ok(), until);
        self.running = match self.trace.point(at).role {
            Role::Test(_) => self.trace.steps[at].during.filter(|outer| self.trace.holds(*outer, at)).or(Some(at)),
            Role::Return => self.trace.caller(at).or(Some(at)),
            _ => Some(at),
        };
        // Its substitutions have now given their values.
        self.fill_in(at);
        Some(())
    }

    /// Puts together the operands of a shell's step.
    fn fill_in(&mut self, at: usize) -> Option<()> {
        let tracer = self.trace.tracer.clone();
        let point = &tracer.points[self.trace.steps[at].point];
        let (words, recorded) = point.words.as_ref().zip(self.subjects.get(&at))?;
        let subject = words.subject.as_ref().and_then(|word| self.spell(word, &mut recorded.split(SEPARATOR), None));
        let Some(relation) = words.relation.clone() else {
            let step = &mut self.trace.steps[at];
            step.value = step.value.take().or(subject);
            return Some(());
        };
        let mut values = self.trace.steps[at].key.split(SEPARATOR);
        // Only between double brackets and in a `case` do quotes make a part of a pattern plain text.
        let is_the_shells = relation == Relation::Glob || relation == Relation::Regex(String::new());
        let quoting = is_the_shells.then_some(&relation);
        let patterns: Vec<_> = words.patterns.iter().map(|word| self.spell(word, &mut values, quoting)).collect();
        let mut patterns: Vec<_> = patterns.into_iter().collect::<Option<_>>()?;
        if words.pattern_is_a_file {
            // Any other status shows that the world did not have the file.
            let file = patterns.first().filter(|_| matches!(self.trace.steps[at].status, Some(0 | 1)))?;
            let text = script::source_of(&real_path(&self.site.cwd, self.site).join(file))?;
            patterns = text.lines().map(String::from).collect();
        }
        self.trace.steps[at].comparison = Some(Comparison { relation, subject, patterns });
        Some(())
    }

    /// `None` where a part is not known. In a pattern of `relation`, what is quoted is escaped.
    fn spell<'v>(
        &self,
        word: &Word,
        values: &mut impl Iterator<Item = &'v str>,
        relation: Option<&Relation>,
    ) -> Option<String> {
        let mut spelt = Some(String::new());
        for piece in word {
            let text = match &piece.kind {
                PieceKind::Text(text) => Some(text.clone()),
                PieceKind::Expansion(_) => values.next().map(|value| self.site.unlocate(value)),
                PieceKind::Output(point) => self.outputs.get(point).cloned(),
                PieceKind::Unknown => None,
            };
            let text = text.map(|text| match relation.filter(|_| piece.is_quoted) {
                Some(Relation::Glob) => glob::Pattern::escape(&text),
                Some(_) => regex::escape(&text),
                None => text,
            });
            spelt = spelt.zip(text).map(|(spelt, text)| spelt + &text);
        }
        spelt
    }
}
