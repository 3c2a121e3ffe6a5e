//! The one tracer. It runs a rewritten copy of a hook, and tells what that did, step by step and with real values.
//!
//! A trace only explains. Tracing can hide a race, so a verdict always comes from a run without it.

mod comparison;
mod data;
mod flow;
mod log;
mod point;
mod record;
mod rewrite;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use comparison::{Comparison, Relation};
use point::Words;
pub(crate) use point::{Point, Role, Stream};
pub(crate) use record::{Recording, record};

use crate::confine::{Access, Lookup};
use crate::script::Script;
use crate::util::files;
use crate::world::scene::{Content, Layer, Planted};
use crate::world::{Stage, WorldSpec, template};

/// Names the folder of the runtimes and the log.
const FOLDER_VARIABLE: &str = "MUSTFIRE_TRACE";
const FOLDER: &str = ".trace";
const NODE_OPTIONS: &str = "NODE_OPTIONS";
const RUNTIMES: [(&str, &str); 3] = [
    ("runtime.sh", include_str!("runtime/runtime.sh")),
    ("runtime.py", include_str!("runtime/runtime.py")),
    ("runtime.cjs", include_str!("runtime/runtime.cjs")),
];

/// An instrument's code, and the same rewritten.
pub(crate) struct Tracer {
    pub scripts: Vec<Script>,
    /// One for each script. `None` for one that has to run as it is.
    rewritten: Vec<Option<String>>,
    pub points: Vec<Point>,
}

/// How one run is traced.
#[derive(Clone)]
pub(crate) struct Tracing {
    pub tracer: Arc<Tracer>,
    pub flips: Vec<Flip>,
}

/// A test that is made to come out the other way, whenever it has the same pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Flip(String);

/// What one run did.
pub(crate) struct Trace {
    pub tracer: Arc<Tracer>,
    /// In the order in which they began.
    pub steps: Vec<Step>,
    /// The steps before this one belong to earlier events.
    pub event_starts: usize,
    /// The step that was running when the log ended.
    pub last_running: Option<usize>,
    /// With real paths. `None` where the system cannot show them.
    pub lookups: Option<Vec<Lookup>>,
    /// The points that were passed too often for every step to be recorded.
    pub busy: HashSet<usize>,
}

/// One passing of a point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub point: usize,
    pub value: Option<String>,
    /// As a shell has it: 0 for a test that was true.
    pub status: Option<i32>,
    pub comparison: Option<Comparison>,
    /// What it read in vain.
    pub absent: Vec<Absent>,
    /// The programs that it looked for in vain.
    pub missing_programs: Vec<String>,
    /// The other paths that it looked for in vain.
    pub missing_files: Vec<PathBuf>,
    /// The programs that it started.
    pub started: Vec<PathBuf>,
    /// The paths that it looked at or read, other than in a search for a program.
    pub found_files: Vec<PathBuf>,
    /// The files and folders that it made or wrote to.
    pub written_files: Vec<PathBuf>,
    /// The step that was running when it began.
    pub during: Option<usize>,
    /// The steps before this one began before it ended, as far as its end is known.
    pub until: usize,
    /// What tells it from other steps of its point.
    key: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Absent {
    Variable(String),
    Field(String),
}

impl Absent {
    pub(crate) fn name(&self) -> &str {
        let (Self::Variable(name) | Self::Field(name)) = self;
        name
    }
}

impl Tracer {
    /// Only what a world of `stage` has a private copy of is rewritten.
    pub(crate) fn new(mut scripts: Vec<Script>, stage: &Stage) -> Arc<Self> {
        let mut seen = HashSet::new();
        scripts.retain(|script| seen.insert((files::resolved(&script.path), script.source.clone())));
        let (mut points, mut rewritten) = (Vec::new(), Vec::new());
        for (index, script) in scripts.iter().enumerate() {
            let (first, is_ours) = (points.len(), stage.has_a_copy_of(&files::resolved(&script.path)));
            let may_change = script.inline_at.is_some() || is_ours;
            rewritten
                .push(may_change.then(|| rewrite::rewrite(script.language, &script.source, &mut points)).flatten());
            let line_ends: Vec<_> = script.source.match_indices('\n').map(|(at, _)| at).collect();
            for point in &mut points[first..] {
                let line = line_ends.partition_point(|end| *end < point.bytes.start) + 1;
                (point.script, point.line) = (index, script.inline_at.unwrap_or(line));
            }
        }
        Arc::new(Self { scripts, rewritten, points })
    }

    /// What to run in place of an inline `command`.
    pub(crate) fn command<'a>(&'a self, command: &'a str) -> &'a str {
        let mut all = self.scripts.iter().zip(&self.rewritten);
        let own = all.find(|(script, _)| script.inline_at.is_some() && script.source == command);
        own.and_then(|(_, text)| text.as_deref()).unwrap_or(command)
    }

    pub(crate) fn is_of_a_shell(&self, point: usize) -> bool {
        self.points[point].words.is_some()
    }

    /// Whether `point` is a test whose operands a trace has.
    pub(crate) fn is_a_recorded_test(&self, point: usize) -> bool {
        let point = &self.points[point];
        let is_of_patterns = |words: &Words| !matches!(words.relation, None | Some(Relation::Truth));
        point.test().is_some() && point.words.as_deref().is_none_or(is_of_patterns)
    }

    /// The source of `point`.
    pub(crate) fn text(&self, point: &Point) -> &str {
        &self.scripts[point.script].source[point.bytes.clone()]
    }
}

impl Tracing {
    pub(crate) fn of(tracer: &Arc<Tracer>) -> Self {
        Self { tracer: tracer.clone(), flips: Vec::new() }
    }

    /// Makes `spec` a world in which the run is traced. What the case plants stays as it is.
    pub(crate) fn apply_to(&self, spec: &mut WorldSpec) {
        let beside = |(name, text): (&str, &str)| Planted {
            layer: Layer::Tmp,
            path: format!("{FOLDER}/{name}"),
            content: Content::Bytes(text.into()),
            executable: false,
        };
        let mut planted = Vec::from(RUNTIMES.map(beside));
        for (script, text) in self.tracer.scripts.iter().zip(&self.tracer.rewritten) {
            if let Some(text) = text.as_ref().filter(|_| script.inline_at.is_none()) {
                let path = files::resolved(&script.path);
                planted.push(Planted::in_place_of(&path, text));
                spec.scene.unchanged_for_git.push(path);
            }
        }
        spec.scene.files.splice(..0, planted);
        let folder = format!("${{tmp}}/{FOLDER}");
        let own =
            spec.env.get(NODE_OPTIONS).cloned().or(spec.live_env.get(NODE_OPTIONS).map(|own| template::escape(own)));
        spec.env.insert(NODE_OPTIONS.into(), format!("--require \"{folder}/runtime.cjs\" {}", own.unwrap_or_default()));
        let flips: String = self.flips.iter().map(|Flip(key)| template::escape(key)).collect();
        let variables = [(FOLDER_VARIABLE, folder), ("MUSTFIRE_FLIPS", flips), ("PYTHONDONTWRITEBYTECODE", "1".into())];
        spec.env.extend(variables.map(|(name, value)| (name.into(), value)));
        spec.records_lookups = true;
    }
}

impl Step {
    pub(crate) fn flip(&self) -> Flip {
        Flip(format!("<{}:{}>", self.point, self.key))
    }

    pub(crate) fn is_true(&self) -> bool {
        self.status == Some(0)
    }

    /// The text that it examined.
    pub(crate) fn subject(&self) -> Option<&str> {
        self.comparison.as_ref()?.subject.as_deref()
    }
}

impl Trace {
    pub(crate) fn point(&self, step: usize) -> &Point {
        &self.tracer.points[self.steps[step].point]
    }

    pub(crate) fn script(&self, step: usize) -> &Script {
        &self.tracer.scripts[self.point(step).script]
    }

    pub(crate) fn text(&self, step: usize) -> &str {
        self.tracer.text(self.point(step))
    }

    pub(crate) fn place(&self, step: usize) -> (PathBuf, usize) {
        (self.script(step).path.clone(), self.point(step).line)
    }

    pub(crate) fn last_line(&self, step: usize) -> usize {
        self.script(step).line_at(self.point(step).bytes.end)
    }

    /// Whether `step` came after the test at `test`, in the statement that this steers.
    pub(crate) fn steers(&self, test: usize, step: usize) -> bool {
        self.steps[test].until <= step && self.point(test).steers(self.point(step))
    }

    /// What its interpreter looks up on its way to the first line then belongs to `step`.
    pub(crate) fn starts_a_script(&self, step: usize) -> bool {
        let is_within_it =
            |next: &Step| next.during == Some(step) && self.tracer.points[next.point].script != self.point(step).script;
        self.steps.get(step + 1).is_some_and(is_within_it) && !self.steps[step].started.is_empty()
    }

    /// An interpreter then looks for the module in many places.
    pub(crate) fn is_an_import(&self, step: usize) -> bool {
        let text = self.text(step);
        text.starts_with("import ")
            || text.starts_with("from ")
            || self.point(step).reads.iter().any(|name| name == "require")
    }

    /// The steps of the event itself.
    pub(crate) fn own(&self) -> std::ops::Range<usize> {
        self.event_starts..self.steps.len()
    }

    /// Whether the operands of the test at `step` matched, whichever way the test asks that.
    pub(crate) fn matched(&self, step: usize) -> bool {
        self.point(step).test().is_some_and(|test| self.steps[step].is_true() != test.is_negated)
    }

    /// The points that the event passed.
    pub(crate) fn passed(&self) -> HashSet<usize> {
        self.own().map(|step| self.steps[step].point).collect()
    }

    /// The tracer's scripts that ran, by position.
    pub(crate) fn scripts_passed(&self) -> BTreeSet<usize> {
        self.own().map(|step| self.point(step).script).collect()
    }

    /// Whether it looked for `program` and found it. Without lookups that cannot be ruled out.
    pub(crate) fn may_have_found(&self, program: &str) -> bool {
        let name = Path::new(program).file_name();
        self.lookups.as_ref().is_none_or(|all| all.iter().any(|own| own.was_found && own.path.file_name() == name))
    }

    /// The files that were there, and were opened in one of these ways.
    pub(crate) fn opened(&self, ways: &[Access]) -> indexmap::IndexSet<&Path> {
        let all = self.lookups.iter().flatten();
        all.filter(|lookup| lookup.was_found && ways.contains(&lookup.access)).map(|lookup| &*lookup.path).collect()
    }

    /// A tracer that also has the code which this run was seen to load, if there is any such.
    pub(crate) fn widened(&self, stage: &Stage) -> Option<Arc<Tracer>> {
        let known: HashSet<_> = self.tracer.scripts.iter().map(|script| files::resolved(&script.path)).collect();
        let is_new = |path: &&Path| !known.contains(&files::resolved(path)) && stage.is_the_users_own(path);
        let opened = self.opened(&[Access::Read, Access::Execute]).into_iter().filter(is_new);
        let more: Vec<_> = opened.take(MOST_FILES_OPENED).filter_map(Script::load).collect();
        (!more.is_empty()).then(|| Tracer::new([self.tracer.scripts.clone(), more].concat(), stage))
    }
}

/// A hook that opens more files than this is reading the project, and not loading code.
const MOST_FILES_OPENED: usize = 200;
