//! Runs a hook once more with tracing on, to find the line where it left, or an exit that got lost.

use std::path::PathBuf;

use super::hook::Hook;
use super::probe::{Probe, Probed, Purpose};
use super::prober::Prober;
use crate::confine::process::End;
use crate::util::files;
use crate::world::scene::{Content, Layer, Planted};

const MARK: &str = "mustfire-at:";
/// Each prints the mark, a file, a line and any `exit N` on stderr.
const TRACERS: [(&str, &str); 3] = [
    ("trace.sh", "exec 19>&2; BASH_XTRACEFD=19; PS4='+mustfire-at:${BASH_SOURCE}:${LINENO}: '; set -x\n"),
    (
        "sitecustomize.py",
        "import atexit, os, sys\nlast = []\ndef trace(frame, event, _):\n    name = frame.f_code.co_filename\n    \
         if name.startswith('<') or '/lib/python' in name: return None\n    \
         if event == 'line': last[:] = [name, frame.f_lineno]\n    \
         if event == 'exception' and _[0] is SystemExit:\n        \
         os.write(2, b'\\nmustfire-at:%s:%d: exit %a\\n' % (os.fsencode(name), frame.f_lineno, _[1].code))\n    return trace\nsys.settrace(trace)\n\
         atexit.register(lambda: last and os.write(2, b'\\nmustfire-at:%s:%d:\\n' % (os.fsencode(last[0]), last[1])))\n",
    ),
    (
        "trace.cjs",
        "const exit = process.exit;\nprocess.exit = (code) => {\n  const at = /\\(?(?:file:\\/\\/)?(\\/[^()]*?):(\\d+):\\d+\\)?$/.exec(new Error().stack.split('\\n')[2]);\n  \
         if (at) require('fs').writeSync(2, `\\nmustfire-at:${at[1]}:${at[2]}: exit ${code}\\n`);\n  exit.call(process, code);\n};\n",
    ),
];

impl Prober<'_> {
    pub(super) fn last_line(&self, hook: &Hook, probe: &Probe) -> Option<(PathBuf, usize)> {
        self.trace(hook, probe).pop().map(|(place, _)| place)
    }

    /// A hook that speaks up and lets the call through may have refused, in a subshell or under a wrapper.
    pub(super) fn look_for_a_lost_exit(&self, hook: &mut Hook) {
        let is_suspect = |probed: &Probed| {
            probed.probe.purpose == Purpose::Violation
                && probed.probe.event.kind().refusable
                && probed.run.end == End::Exit(0)
                && probed.effects().is_empty()
                && hook.spoke_up(probed)
        };
        let Some(at) = hook.probes.iter().position(is_suspect).filter(|_| hook.can_refuse()) else { return };
        let executed = self.trace(hook, &hook.probes[at].probe);
        hook.probes[at].lost_exit = executed.into_iter().find(|(_, text)| text == "exit 2").map(|(place, _)| place);
    }

    /// The places in the hook's code that a run passed, each with what the tracer says of it.
    fn trace(&self, hook: &Hook, probe: &Probe) -> Vec<((PathBuf, usize), String)> {
        let mut spec = self.spec.clone();
        let tracer = |(name, text): (&str, &str)| Planted {
            layer: Layer::Tmp,
            path: format!(".trace/{name}"),
            content: Content::Text(text.into()),
            executable: false,
        };
        spec.scene.files.extend(TRACERS.map(tracer));
        let variables = [
            ("BASH_ENV", "${tmp}/.trace/trace.sh"),
            ("PYTHONPATH", "${tmp}/.trace"),
            ("NODE_OPTIONS", "--require=${tmp}/.trace/trace.cjs"),
        ];
        spec.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let traced = Prober { spec, ..*self }.try_once(hook, probe.clone()).ok().flatten();
        let step = |line: &str| {
            let mut parts = line.split_once(MARK)?.1.splitn(3, ':');
            let path = files::normalize(&hook.source.project.join(parts.next()?));
            let (line, text) = (parts.next()?.parse().ok()?, parts.next()?.trim().into());
            hook.scripts.iter().any(|script| script.path == path).then_some(((path, line), text))
        };
        traced.iter().flat_map(|traced| traced.run.stderr.lines()).filter_map(step).collect()
    }
}
