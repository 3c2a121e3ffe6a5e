//! `prove --watch`.

use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, Lab, group};

struct Watching(Child, Receiver<Value>);

impl Watching {
    fn start(lab: &Lab) -> Self {
        let mut command = lab.mustfire(&["prove", "--watch", "--format", "json", "-o", "report.json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, reports)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            serde_json::Deserializer::from_reader(stdout)
                .into_iter()
                .flatten()
                .try_for_each(|report| sender.send(report))
        });
        Self(child, reports)
    }

    /// The exit code of the next report, and what ran again for it.
    fn next(&self) -> (Value, Value) {
        let mut report = self.1.recv_timeout(Duration::from_secs(60)).unwrap();
        (report["exit"].take(), report["notes"].take())
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// In one step, so that no report is of half a file.
fn save(lab: &Lab, path: &str, text: &str) {
    std::fs::rename(lab.write("~/new", text).path("~/new"), lab.path(path)).unwrap();
}

#[test]
fn only_the_instruments_that_a_change_concerns_run_again() {
    let lab = Lab::new();
    let settings =
        |matcher: &str| json!({"hooks": {"PreToolUse": [group(matcher, "sh a.sh"), group("Bash", "sh b.sh")]}});
    let table = |name: &str| format!("hook: {name}.sh\nmust-stay-quiet: [ls]\nmust-fire:\n  - forbidden\n");
    lab.settings(&settings("Bash")).write("a.sh", GATE).write("rules/list.txt", "forbidden\n");
    lab.write("b.sh", "grep -qFf rules/list.txt || exit 0\necho No. >&2\nexit 2\n");
    lab.write("fixtures/a/instrument.yaml", table("a")).write("fixtures/b/instrument.yaml", table("b"));
    let watching = Watching::start(&lab);
    assert_eq!(watching.next(), (json!(0), json!([])));
    let steps = [
        ("a.sh", "exit 0\n".into(), 3, "a"),
        // The failure of the one that does not run again still counts.
        ("fixtures/b/instrument.yaml", table("b") + "  - more forbidden\n", 3, "b"),
        ("a.sh", GATE.into(), 0, "a"),
        ("rules/list.txt", "other\n".into(), 3, "b"),
        ("rules/list.txt", "forbidden\n".into(), 0, "b"),
        (".claude/settings.json", format!("{:#}", settings("bash")), 3, "a"),
        ("mustfire.yaml", "keep: []\n".into(), 3, "a, b"),
    ];
    for (path, text, exit, ran) in steps {
        save(&lab, "README.md", path);
        save(&lab, path, &text);
        assert_eq!(watching.next(), (json!(exit), json!([format!("ran again: {ran}")])), "{path}");
    }
}
