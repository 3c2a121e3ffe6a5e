//! Puts calls to a runtime into a script, and lists the points that they stand for.
//!
//! Rewriting the source is the one way that sees every operand, works under any shell, and can flip a test.

mod javascript;
mod python;
mod python_js;
mod shell;

use std::ops::Range;

pub(super) use shell::word::SEPARATOR;

use super::point::Point;
use crate::script::{self, Language};
use crate::util::syntax::Node;

struct Rewriter<'a> {
    source: &'a str,
    language: Language,
    /// The quote that added code may use. Embedded code stands between the other.
    quote: char,
    points: &'a mut Vec<Point>,
    /// Among those at one place, what opens an outer construct or closes an inner one comes first.
    edits: Vec<(Range<usize>, String)>,
}

/// The text to run in place of `source`, whose points are added to `points`. `None` where that would break it.
pub(super) fn rewrite(language: Language, source: &str, points: &mut Vec<Point>) -> Option<String> {
    let (mut text, mut done, first) = (String::new(), 0, points.len());
    let (errors, mut edits) = edits_of(language, source, '"', points);
    edits.sort_by_key(|(bytes, _)| bytes.start);
    for (bytes, new) in edits {
        text.extend([&source[done..bytes.start.max(done)], &new]);
        done = done.max(bytes.end);
    }
    text += &source[done..];
    // Around code that the parser does not follow, it may be wrong about where a statement begins.
    if errors > 0 && language.errors(&text) > errors {
        points.truncate(first);
        return None;
    }
    Some(text)
}

/// Also returns how many places do not parse.
fn edits_of(
    language: Language,
    source: &str,
    quote: char,
    points: &mut Vec<Point>,
) -> (usize, Vec<(Range<usize>, String)>) {
    let tree = language.parse(source);
    let mut rewriter = Rewriter { source, language, quote, points, edits: Vec::new() };
    match language {
        Language::Shell => rewriter.shell(tree.root()),
        Language::Python => rewriter.python(tree.root()),
        Language::JavaScript | Language::TypeScript => rewriter.javascript(tree.root()),
    }
    (tree.root().descendants().filter(Node::is_damaged).count(), rewriter.edits)
}

impl<'a> Rewriter<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.bytes()]
    }

    fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) {
        self.edits.push((bytes, text.into()));
    }

    /// Returns its number.
    fn add(&mut self, point: Point) -> usize {
        self.points.push(point);
        self.points.len() - 1
    }

    /// Rewrites `code`, which is what the shell makes of the bytes from `start`.
    fn embed(&mut self, language: Language, code: &str, start: usize, quote: char) {
        let first = self.points.len();
        let (errors, edits) = edits_of(language, code, quote, self.points);
        if errors > 0 {
            self.points.truncate(first);
            return;
        }
        let places = script::places_in(&self.source[start..], code);
        let place_of = |at: usize| start + places[at];
        for point in &mut self.points[first..] {
            point.relocate(place_of);
        }
        self.edits.extend(edits.into_iter().map(|(bytes, text)| (place_of(bytes.start)..place_of(bytes.end), text)));
    }
}

/// A generated expression can be thousands of levels deep. What lies below this is left as it is.
fn is_too_deep(node: Node) -> bool {
    node.ancestors().nth(150).is_some()
}

/// Where the parser lost its way, it may be wrong about what the parts beside that are.
fn is_unclear(node: Node) -> bool {
    node.is_damaged() || node.parent().is_some() && node.children().any(|child| child.is_damaged()) || is_too_deep(node)
}

fn distinct(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect::<indexmap::IndexSet<String>>().into_iter().collect()
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;
    use crate::trace::{FOLDER_VARIABLE, RUNTIMES};

    /// `program` prints the same, and ends in the same way, for the sample `name` and for that rewritten.
    fn assert_unchanged(program: &str, language: Language, name: &str) {
        let folder = tempfile::tempdir().unwrap();
        let sample = format!("{}/tests/data/rewriting/{name}", env!("CARGO_MANIFEST_DIR"));
        let (source, mut points) = (fs::read_to_string(sample).unwrap(), Vec::new());
        let rewritten = rewrite(language, &source, &mut points).unwrap();
        for (name, text) in RUNTIMES.into_iter().chain([("log", "")]) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let run = |text: &str| {
            fs::write(folder.path().join(name), text).unwrap();
            let mut command = Command::new(program);
            command.arg(name).current_dir(&folder).env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
            let output = command.env("HOME", folder.path()).env(FOLDER_VARIABLE, folder.path()).output().unwrap();
            (output.status.code(), String::from_utf8(output.stdout).unwrap())
        };
        let plain = run(&source);
        assert!(plain.1.ends_with("the end\n"), "{plain:?}");
        pretty_assertions::assert_eq!(run(&rewritten), plain, "{rewritten}");
        let log = fs::read_to_string(folder.path().join("log")).unwrap();
        assert!(log.matches("\x1eat\0").count() > points.len() / 2, "{log:?}");
    }

    #[test]
    fn a_rewritten_shell_script_does_what_it_did() {
        assert_unchanged("sh", Language::Shell, "posix.sh");
        assert_unchanged("bash", Language::Shell, "posix.sh");
        assert_unchanged("bash", Language::Shell, "bash.sh");
    }

    #[test]
    fn rewritten_python_does_what_it_did() {
        assert_unchanged("python3", Language::Python, "sample.py");
    }

    #[test]
    #[ignore = "needs node"]
    fn rewritten_javascript_does_what_it_did() {
        assert_unchanged("node", Language::JavaScript, "sample.cjs");
        assert_unchanged("node", Language::TypeScript, "sample.cts");
    }
}
