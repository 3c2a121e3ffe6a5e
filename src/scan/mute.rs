//! Whether printing is all that a hook can do. Only then is text that nobody reads its fault, and no log.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::hook::Hook;
use super::probe::Probed;
use super::work::{self, Write};
use super::{answers, stand_in};
use crate::confine::Access;
use crate::trace::{Point, Role, Tracer};
use crate::util::{files, site};

/// Utilities that change something by a system call which a trace does not show.
const REMOVING: [&str; 9] = ["chmod", "kill", "ln", "mv", "remove", "rename", "rm", "rmtree", "unlink"];

/// Whether no run changed anything but its own state, and no other code of it could.
pub(super) fn only_prints(hook: &Hook) -> bool {
    let traces: Vec<_> = hook.traces().map(|(_, trace)| trace).collect();
    let Some(tracer) = hook.tracer.as_ref().filter(|_| hook.is_in_sight()) else { return false };
    if traces.iter().any(|trace| trace.lookups.is_none()) || hook.mentions(&["/dev/tty"]) {
        return false;
    }
    let read: Vec<_> = traces.iter().flat_map(|trace| trace.opened(&[Access::Read])).map(without_ids).collect();
    let is_state = |path: &Path| read.iter().any(|own| own.starts_with(without_ids(path))) && !is_shared(hook, path);
    let has_worked = |probed: &Probed| {
        let is_a_record = |write: &Write| !is_state(&write.path) || write.text.contains(probed.probe.event.gist());
        probed.writes.iter().any(is_a_record) || work::starts_its_program(hook, probed)
    };
    let steps = || traces.iter().flat_map(|trace| &trace.steps);
    let could_not_start = |program: &String| stand_in::is_named(hook, program) && !stand_in::may_replace(hook, program);
    let passed: HashSet<_> = steps().map(|step| step.point).collect();
    let may_work_unseen =
        |id: &usize| removes(&tracer.points[*id]) || !passed.contains(id) && may_act(tracer, &tracer.points[*id]);
    !hook.real_probes().any(has_worked)
        && !steps().flat_map(|step| &step.written_files).any(|path| is_its_own_work(hook, path) && !is_state(path))
        && !steps().flat_map(|step| &step.missing_programs).any(could_not_start)
        && !answers::in_use(tracer).iter().any(may_work_unseen)
}

/// Whether another hook names the file at `path`, and so may be the one that it is written for.
fn is_shared(hook: &Hook, path: &Path) -> bool {
    let others = (0..hook.source.stack.handlers.len()).filter(|index| !hook.chosen.contains(index));
    let mut scripts = others.flat_map(|index| &hook.source.code(index, &hook.project.home).scripts);
    scripts.any(|script| {
        hook.scripts.iter().all(|own| own.path != script.path || own.inline_at != script.inline_at)
            && script.line_of(&files::name(path)).is_some()
    })
}

/// As against what git, a shell or an interpreter writes for itself.
fn is_its_own_work(hook: &Hook, path: &Path) -> bool {
    let name = files::name(path);
    if path.iter().any(|part| part == ".git") {
        return !name.starts_with("index");
    }
    let is_scratch = ["tmp", "sh-thd", site::GIT_TRACE, stand_in::CALLS].iter().any(|start| name.starts_with(start));
    let is_a_cache = path.iter().any(|part| part.to_string_lossy().contains("cache"));
    let is_a_tools_folder = path.strip_prefix(&hook.project.home).is_ok_and(|inside| {
        let top = inside.iter().next().unwrap_or_default().to_string_lossy();
        !path.starts_with(&hook.source.project) && !hook.mentions(&[&top])
    });
    hook.is_near(path) && !is_scratch && !is_a_cache && !is_a_tools_folder
}

fn removes(point: &Point) -> bool {
    let names_one = |name: &String| REMOVING.contains(&name.trim_end_matches("Sync"));
    matches!(point.role, Role::Plain) && point.reads.iter().any(names_one)
}

/// Whether `point` is more than a test, a print, a way out, a value or a call of the hook's own function.
fn may_act(tracer: &Tracer, point: &Point) -> bool {
    let text = tracer.text(point);
    let is_a_value = !point.writes.is_empty() && ["exec", "run(", "spawn"].iter().all(|call| !text.contains(call));
    let first_word = text.split([' ', ';']).next().unwrap_or_default();
    let is_idle =
        ["pass", "break", "continue", "true", ":", "echo", "printf"].contains(&first_word) && !text.contains('>');
    let is_its_own =
        |name: &String| tracer.points.iter().any(|own| own.function.as_ref().is_some_and(|own| own.name == *name));
    let calls_its_own = point.reads.first().is_some_and(is_its_own);
    matches!(point.role, Role::Plain)
        && !is_a_value
        && !is_idle
        && !calls_its_own
        && !is_in_a_handler(&tracer.points, point)
}

fn is_in_a_handler(points: &[Point], point: &Point) -> bool {
    points.iter().any(|own| matches!(&own.role, Role::Catch { handler, .. } if point.is_within(own, handler)))
}

/// Each world has another session, and a state file is often named after that.
fn without_ids(path: &Path) -> PathBuf {
    path.to_string_lossy().replace(|c: char| c.is_ascii_hexdigit(), "").into()
}
