//! What a traced probe looked for and could be given: a program, a file, work in git, a field or an earlier event.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agents::{Deed, Moment, Turn};
use crate::confine::Access;
use crate::scan::hook::Hook;
use crate::scan::inputs;
use crate::scan::probe::{Probe, Probed};
use crate::scan::setup::{Change, ChangeState, Setup, TOPIC_BRANCH, WORKTREE};
use crate::scan::stand_in::{self, StandIn};
use crate::trace::{Absent, Trace};
use crate::util::files;
use crate::world::template;

/// What a checker prints, in a form that most filters for errors let through.
const FINDING: &str = "src/example.ts:1:1: error: something is wrong";
/// A step that misses more files than this is some tool's own search.
const MOST_MISSED: usize = 6;
const LONGEST_STATE: usize = 2_000;

/// One thing to supply.
pub(super) struct Supply {
    /// What tells it from others.
    pub name: String,
    pub step: usize,
    pub cost: usize,
    /// Other forms of it, to try while the first leads nowhere.
    pub probes: Vec<Probe>,
}

struct Supplier<'s> {
    hook: &'s Hook<'s>,
    probed: &'s Probed,
    trace: &'s Trace,
    step: usize,
    supplies: Vec<Supply>,
}

pub(super) fn of(hook: &Hook, probed: &Probed, trace: &Trace) -> Vec<Supply> {
    let mut supplier = Supplier { hook, probed, trace, step: 0, supplies: Vec::new() };
    for step in trace.own().rev() {
        supplier.step = step;
        supplier.programs();
        supplier.files();
        supplier.git();
        supplier.absent();
    }
    supplier.fields();
    supplier.history();
    supplier.supplies
}

/// The programs that `trace` looked for in vain, and that may have a stand-in.
pub(super) fn missing_programs<'t>(hook: &Hook, trace: &'t Trace) -> indexmap::IndexSet<&'t str> {
    let missed = trace.own().flat_map(|step| &trace.steps[step].missing_programs).map(String::as_str);
    let mut programs = indexmap::IndexSet::from_iter(missed);
    programs.retain(|program: &&str| stand_in::may_replace(hook, program));
    programs
}

impl Supplier<'_> {
    fn setup(&self) -> &Setup {
        &self.probed.probe.setup
    }

    fn with(&self, change: impl FnOnce(&mut Setup)) -> Probe {
        let mut probe = self.probed.probe.clone();
        change(&mut probe.setup);
        probe
    }

    fn offer(&mut self, name: String, cost: usize, probes: Vec<Probe>) {
        if self.supplies.iter().all(|other| other.name != name) {
            self.supplies.push(Supply { name, step: self.step, cost, probes });
        }
    }

    /// The source of this step, of those that its values came from, and of those that called it.
    fn code(&self) -> String {
        let steps = self.trace.ancestry([self.step]).into_iter().chain(self.trace.callers(self.step).take(3));
        steps.map(|step| self.trace.text(step)).filter(|text| text.len() < 1_000).collect::<Vec<_>>().join("\n")
    }

    fn programs(&mut self) {
        let step = &self.trace.steps[self.step];
        for program in step.missing_programs.iter().filter(|own| stand_in::may_replace(self.hook, own)) {
            let passing = self
                .with(|setup| _ = setup.stand_ins.insert(program.clone(), StandIn::for_program(self.hook, program)));
            self.offer(format!("program {program}"), 0, vec![passing]);
        }
        let fetches =
            self.trace.text(self.step).contains("fetch(") && self.setup().stand_ins.contains_key(stand_in::FETCH);
        for path in step.started.iter().map(PathBuf::as_path).chain(fetches.then_some(Path::new(stand_in::FETCH))) {
            let name = files::name(path).into_owned();
            let is_it = |own: &&String| files::name(own.as_ref()) == name;
            let program = match self.setup().stand_ins.keys().find(is_it) {
                Some(_) if !self.probed.calls.iter().any(|call| call.split(' ').next() == Some(&name)) => continue,
                Some(known) => known.clone(),
                None if !stand_in::may_replace(self.hook, &name) => continue,
                None => self.in_a_case(path).filter(|_| self.code().contains(&format!("/{name}"))).unwrap_or(name),
            };
            let base = self.setup().stand_ins.get(&program).cloned();
            let base = base.unwrap_or_else(|| StandIn::for_program(self.hook, &program));
            let kinds = [(true, FINDING, 0), (false, "", 3), (false, FINDING, 4), (false, "{}", 5), (true, "{}", 7)];
            for (fails, output, cost) in kinds {
                let mut stand_in = base.clone();
                (stand_in.fails, stand_in.output) = (fails, output.into());
                let probe = self.with(|setup| _ = setup.stand_ins.insert(program.clone(), stand_in));
                self.offer(format!("program {program} {fails} {output}"), cost, vec![probe]);
            }
        }
    }

    fn files(&mut self) {
        let step = &self.trace.steps[self.step];
        let missed: Vec<_> = step.missing_files.iter().filter_map(|path| Some((path, self.in_a_case(path)?))).collect();
        let found: Vec<_> = step.found_files.iter().filter_map(|path| Some((path, self.in_a_case(path)?))).collect();
        // Git looks for a file of the name of each revision.
        if missed.is_empty() && found.is_empty()
            || self.trace.is_an_import(self.step)
            || step.started.iter().any(|program| program.ends_with("git"))
        {
            return;
        }
        let code = self.code();
        // A real file that the world left out is the reason for a doubt, which a made-up one must not settle.
        let is_withheld = |path: &Path| path.exists() && !self.probed.is_conclusive();
        let missed: Vec<_> =
            missed.into_iter().filter(|(path, _)| self.is_meant(path, &code) && !is_withheld(path)).collect();
        for (path, written) in missed.into_iter().take(MOST_MISSED) {
            let probes = self.planted(path, &written);
            self.offer(format!("file {written}"), 1, probes);
        }
        let is_data = |path: &Path| path.is_file() && !self.hook.is_its_code(path);
        for (path, written) in found.into_iter().filter(|(path, _)| is_data(path)).take(MOST_MISSED) {
            if self.is_meant(path, &code) && !self.setup().files.contains_key(&written) {
                let with = |text: Option<String>| self.with(|setup| _ = setup.files.insert(written.clone(), text));
                let probes = vec![with(None), with(Some(self.first_text(path)))];
                self.offer(format!("no file {written}"), 6, probes);
            }
        }
    }

    /// Whether the hook's own code asked for `path`, and not an interpreter or a tool on the way.
    fn is_meant(&self, path: &Path, code: &str) -> bool {
        let (name, ancestry) = (files::name(path), self.trace.ancestry([self.step]));
        let steps = ancestry.iter().map(|step| &self.trace.steps[*step]);
        let mut values = steps.flat_map(|step| [step.value.as_deref(), step.subject()]).flatten();
        let ending = path.extension().map(|ending| format!(".{}", ending.to_string_lossy()));
        let has_its_ending = ending
            .is_some_and(|ending| ["\"", "'", "`"].iter().any(|quote| code.contains(&format!("{ending}{quote}"))));
        code.contains(&*name) && name.len() > 2 && name != ".git"
            || values.any(|value| value.trim_end().ends_with(&*name))
            || has_its_ending
    }

    /// Probes that have something at the missed `path`.
    fn planted(&self, path: &Path, written: &str) -> Vec<Probe> {
        let (text, name) = (self.trace.text(self.step), files::name(path));
        let was =
            |access: Access| self.trace.lookups.iter().flatten().any(|own| own.path == path && own.access == access);
        let is_installed =
            path.iter().any(|part| ["node_modules", ".venv", "venv", "vendor"].iter().any(|own| part == *own));
        let is_in_bin = path.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
        let file = |path: String, text: String| self.with(|setup| _ = setup.files.insert(path, Some(text)));
        let folder = file(format!("{written}/example.txt"), self.first_text(Path::new("")));
        let is_the_events = self.probed.probe.event.path().is_some_and(|own| path.ends_with(own));
        if was(Access::Execute) || is_in_bin || text.contains("-x ") {
            // A script of its own that is missing is a fault, which a stand-in would hide.
            let stand_in = self.with(|setup| _ = setup.stand_ins.insert(written.into(), StandIn::default()));
            return Vec::from_iter(is_installed.then_some(stand_in));
        }
        if files::is_code(path) && !is_the_events && (was(Access::Read) || self.hook.mentions(&[&name])) {
            return Vec::from_iter(is_installed.then(|| file(written.into(), r#"console.log("Some output.")"#.into())));
        }
        if was(Access::List) || text.contains("-d ") {
            return vec![folder];
        }
        // State that it keeps itself has a form of its own.
        let own = self.probed.writes.iter().find(|write| write.path == path && write.text.len() < LONGEST_STATE);
        let plain =
            file(written.into(), own.map_or_else(|| self.first_text(path), |own| self.lasting(own.text.trim_end())));
        match path.extension() {
            Some(_) => vec![plain],
            None if text.contains("-f ") => vec![plain],
            None => vec![plain, folder],
        }
    }

    /// It differs from that of every other planted file.
    fn first_text(&self, path: &Path) -> String {
        match self.setup().files.len() {
            _ if files::has_extension(path, "json jsonl") => "{}".into(),
            // It may be sourced.
            _ if self.hook.scripts.iter().any(|own| {
                own.commands.iter().any(|(words, _)| {
                    words.first().is_some_and(|name| name == "source" || name == ".")
                        && words.get(1).is_some_and(|word| !files::is_code(word.as_ref()))
                })
            }) =>
            {
                "EXAMPLE=1".into()
            }
            0 => "example".into(),
            others => format!("example{}", others + 1),
        }
    }

    /// `path` as a case writes it. `None` for one that is in no world's own folders.
    fn in_a_case(&self, path: &Path) -> Option<String> {
        let site = &self.probed.site;
        let tmp = PathBuf::from(site.unlocate(&site.tmp.to_string_lossy()));
        let roots = [(&self.hook.source.project, ""), (&self.hook.project.home, "~/"), (&tmp, "${tmp}/")];
        let (inside, start) = roots.iter().find_map(|(root, start)| Some((path.strip_prefix(root).ok()?, start)))?;
        let is_elsewhere =
            !start.is_empty() && self.hook.source.project.starts_with(path.parent()?) && path.parent() != Some(&tmp);
        let inside = self.lasting(&files::slashed(inside));
        let is_ours = inside.starts_with(".git/") || inside.contains("__pycache__") || inside.contains(['*', '\n']);
        let is_random =
            inside.starts_with("tmp") && !start.is_empty() && !self.hook.mentions(&[inside.split('/').next()?]);
        (!inside.is_empty() && !is_ours && !is_random && !is_elsewhere).then(|| format!("{start}{inside}"))
    }

    /// `text` with placeholders for what is different in each run.
    fn lasting(&self, text: &str) -> String {
        let site = &self.probed.site;
        template::escape(text)
            .replace(&site.session, "${session}")
            .replace(&site.now.strftime("%F").to_string(), "${now:date}")
    }

    fn git(&mut self) {
        let step = &self.trace.steps[self.step];
        let runs_git = step.started.iter().any(|program| program.ends_with("git"));
        if self.hook.trunk.is_none() || !runs_git && !step.found_files.iter().any(|path| path.ends_with(".git")) {
            return;
        }
        // What it asks git only sets the order in which these are tried.
        let code = self.code();
        let cost = |words: &[&str]| if words.iter().any(|word| code.contains(word)) { 1 } else { 8 };
        let states = [
            (ChangeState::Staged, cost(&["cached", "staged"])),
            (ChangeState::Modified, cost(&["diff", "status"]) + 1),
            (ChangeState::Untracked, cost(&["ls-files", "status"]) + 1),
            (ChangeState::Committed, cost(&["..", "log", "merge-base", "rev-list"]) + 1),
        ];
        // A helper that runs git is asked another question by each of its callers.
        let asker = self.trace.callers(self.step).take(2).last().map_or(0, |step| self.trace.steps[step].point);
        let refs = self.missed_refs(&code);
        if !refs.is_empty() {
            self.offer(format!("refs {refs:?}"), 3, vec![self.with(|setup| setup.refs.extend(refs.clone()))]);
        }
        for (state, cost) in states {
            let probe = self.with(|setup| {
                setup.refs.extend(refs.clone());
                let (path, text) = (inputs::CHANGED_PATH.into(), "A changed line.".into());
                setup.change = Some(Change { state, ..setup.change.take().unwrap_or(Change { path, text, state }) });
                if state == ChangeState::Committed {
                    setup.branch.get_or_insert(TOPIC_BRANCH.into());
                }
            });
            self.offer(
                if cost > 2 { format!("change {state:?}") } else { format!("change {state:?} {asker}") },
                cost,
                vec![probe],
            );
        }
        let on_a_branch = self.with(|setup| _ = setup.branch.get_or_insert(TOPIC_BRANCH.into()));
        self.offer("branch".into(), cost(&["branch", "abbrev-ref", "symbolic-ref"]) + 1, vec![on_a_branch]);
        if !self.setup().is_in_a_worktree {
            let (mut probe, path) = (self.with(|setup| setup.is_in_a_worktree = true), self.probed.probe.event.path());
            let moved =
                |text: &str| if Some(text) == path.as_deref() { format!("{WORKTREE}/{text}") } else { text.into() };
            probe.event = probe.event.map_text(&moved);
            self.offer("worktree".into(), cost(&["worktree", "git-dir", "common-dir", ".git"]) + 1, vec![probe]);
        }
    }

    /// The remote branches that `code` names and git did not find, each at the trunk.
    fn missed_refs(&self, code: &str) -> BTreeMap<String, String> {
        let missed = self.trace.steps[self.step].missing_files.iter().map(|path| files::slashed(path));
        let names = missed.filter_map(|path| Some(path.split_once("/refs/remotes/")?.1.to_owned()));
        let is_meant =
            |name: &String| name.starts_with("origin/") && name.matches('/').count() == 1 && code.contains("origin");
        names
            .filter(is_meant)
            .filter_map(|name| Some((format!("refs/remotes/{name}"), self.hook.trunk.clone()?)))
            .collect()
    }

    /// A variable that the client sometimes sets, or a key of a planted JSON document.
    fn absent(&mut self) {
        for absent in &self.trace.steps[self.step].absent {
            let name = absent.name();
            if let Absent::Variable(_) = absent {
                if let Some((_, value)) =
                    self.hook.agent().variables().sometimes_set.iter().find(|(own, _)| *own == name)
                {
                    let probe = self.with(|setup| _ = setup.env.insert(name.into(), (*value).into()));
                    self.offer(format!("variable {name}"), 2, vec![probe]);
                }
                continue;
            }
            let text = json!(format!("some-{name}"));
            for (value, cost) in [(text.clone(), 1), (json!([{}]), 2), (json!({}), 4), (json!([text]), 5)] {
                let setup = self.setup().map_text(&|document| with_key(document, name, &value));
                if setup.keys() != self.setup().keys() {
                    self.offer(format!("key {name} {value}"), cost, vec![Probe { setup, ..self.probed.probe.clone() }]);
                }
            }
        }
    }

    /// The fields that such an event can have, and that the hook names.
    fn fields(&mut self) {
        let (hook, event) = (self.hook, &self.probed.probe.event);
        for (name, with_it) in event.with_each_optional_field() {
            let was_missed =
                self.trace.own().any(|step| self.trace.steps[step].absent.iter().any(|own| own.name() == name));
            let is_read =
                hook.spots(|script| &script.fields).any(|(_, spot)| spot.text.rsplit('.').next() == Some(&name));
            if was_missed || is_read || name.contains('_') && hook.mentions(&[&name]) {
                let probe = Probe { event: with_it, ..self.probed.probe.clone() };
                self.offer(format!("field {name}"), if was_missed || is_read { 1 } else { 4 }, vec![probe]);
            }
        }
    }

    /// Earlier turns for a hook that reads its transcript, and earlier events for one that keeps state.
    fn history(&mut self) {
        let (agent, event) = (self.hook.agent(), &self.probed.probe.event);
        let done = |deed: Deed| inputs::earlier_call(agent, deed);
        let lookups = || self.trace.lookups.iter().flatten();
        let transcripts = agent.folders().of_user(&self.hook.project.home).join(agent.folders().transcripts);
        let reads_it = lookups().any(|own| own.access == Access::Read && own.path.starts_with(&transcripts));
        if reads_it && self.setup().transcript.is_empty() {
            let said = Turn { user: Some("Please tidy the module.".into()), ..Turn::default() };
            let answered = Turn { assistant: Some("The module is tidy.".into()), ..Turn::default() };
            for deeds in [&[Deed::Edit][..], &[Deed::Shell], &[Deed::Edit, Deed::Shell]] {
                let calls = deeds.iter().filter_map(|deed| Turn::of(&done(*deed)?));
                let turns = [said.clone()].into_iter().chain(calls).chain([answered.clone()]).collect();
                let probe = self.with(|setup| setup.transcript = turns);
                self.offer(format!("transcript {deeds:?}"), deeds.len() * 2, vec![probe]);
            }
        }
        if !self.setup().before.is_empty() || self.supplies.iter().all(|own| !own.name.starts_with("file ")) {
            return;
        }
        if lookups().any(|own| own.access == Access::Write && self.in_a_case(&own.path).is_some()) {
            let again = self.with(|setup| setup.before = vec![event.clone()]);
            self.offer("the same event".into(), 3, vec![again]);
        }
        let has_a_tracker = self.hook.source.stack.handlers.iter().any(|other| {
            other.event_kind().is_some_and(|kind| kind.moment == Moment::AfterCall && kind.name != event.kind().name)
        });
        if has_a_tracker {
            let after_an_edit = self.with(|setup| setup.before = Vec::from_iter(done(Deed::Write)));
            self.offer("an edit".into(), 5, vec![after_an_edit]);
        }
    }
}

/// `text`, and if it is JSON, with `key` in its innermost objects. A trace does not show which object lacked it.
fn with_key(text: &str, key: &str, value: &Value) -> String {
    fn grow(part: &mut Value, key: &str, value: &Value) {
        match part {
            Value::Array(items) => items.iter_mut().for_each(|item| grow(item, key, value)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| grow(field, key, value));
                fields.entry(key).or_insert(value.clone());
            }
            _ => {}
        }
    }
    match serde_json::from_str::<Value>(text) {
        Ok(mut document) if document.is_object() => {
            grow(&mut document, key, value);
            document.to_string()
        }
        _ => text.into(),
    }
}
