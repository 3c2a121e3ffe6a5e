//! Runs a hook once more with tracing on, to find the line where it left.

use std::path::PathBuf;

use super::hook::Hook;
use super::probe::{Probe, Prober};
use crate::files;
use crate::world::scene::{Content, Layer, Planted};

const MARK: &str = "mustfire-at:";
/// Each prints the mark, a file and a line on stderr.
const TRACERS: [(&str, &str); 3] = [
    ("trace.sh", "exec 19>&2; BASH_XTRACEFD=19; PS4='+mustfire-at:${BASH_SOURCE}:${LINENO}: '; set -x\n"),
    (
        "sitecustomize.py",
        "import atexit, os, sys\nlast = []\ndef trace(frame, event, _):\n    name = frame.f_code.co_filename\n    \
         if name.startswith('<') or '/lib/python' in name: return None\n    \
         if event == 'line': last[:] = [name, frame.f_lineno]\n    return trace\nsys.settrace(trace)\n\
         atexit.register(lambda: last and os.write(2, b'\\nmustfire-at:%s:%d:\\n' % (os.fsencode(last[0]), last[1])))\n",
    ),
    (
        "trace.cjs",
        "const exit = process.exit;\nprocess.exit = (code) => {\n  const at = /\\(?(?:file:\\/\\/)?(\\/[^()]*?):(\\d+):\\d+\\)?$/.exec(new Error().stack.split('\\n')[2]);\n  \
         if (at) require('fs').writeSync(2, `\\nmustfire-at:${at[1]}:${at[2]}:\\n`);\n  exit.call(process, code);\n};\n",
    ),
];

impl Prober<'_> {
    pub(super) fn last_line(&self, hook: &Hook, probe: &Probe) -> Option<(PathBuf, usize)> {
        let mut wishes = self.wishes.clone();
        let tracer = |(name, text): (&str, &str)| Planted {
            layer: Layer::Tmp,
            path: format!(".trace/{name}"),
            content: Content::Text(text.into()),
            executable: false,
        };
        wishes.scene.files.extend(TRACERS.map(tracer));
        let variables = [
            ("BASH_ENV", "${tmp}/.trace/trace.sh"),
            ("PYTHONPATH", "${tmp}/.trace"),
            ("NODE_OPTIONS", "--require=${tmp}/.trace/trace.cjs"),
        ];
        wishes.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let traced = Prober { wishes, ..*self }.try_once(hook, probe.clone()).ok()??;
        let place = |line: &str| {
            let mut parts = line.split_once(MARK)?.1.split(':');
            let path = files::normalize(&hook.source.project.join(parts.next()?));
            hook.scripts.iter().any(|script| script.path == path).then_some((path, parts.next()?.parse().ok()?))
        };
        traced.run.stderr.lines().rev().find_map(place)
    }
}
