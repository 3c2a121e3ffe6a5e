//! `init --cargo`: adds the test target to a Rust project.

use std::io::{self, Write};

use toml::{Table, Value};

use crate::config::project::Project;
use crate::util::files;

const TEST_FILE: &str = "tests/controls.rs";
const TEST_TARGET: &str = "[[test]]\nname = \"controls\"\nharness = false\n";

/// Returns what there is to tell. The manifest is only added to, and only where it still parses then.
pub(super) fn add_test_target(project: &Project) -> io::Result<Vec<String>> {
    let (path, test) = (project.root.join("Cargo.toml"), project.root.join(TEST_FILE));
    let left_alone = |why: &str| Ok(vec![format!("left Cargo alone: {why}")]);
    let text = files::read_text(&path).map_err(files::at(&path))?;
    let manifest = match text.parse::<Table>() {
        Ok(manifest) => manifest,
        Err(cause) => {
            let line = text[..cause.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            return left_alone(&format!("Cargo.toml:{line}: {}", cause.message()));
        }
    };
    let mut targets = manifest.get("test").and_then(Value::as_array).into_iter().flatten();
    if test.exists() || targets.any(|target| target.get("name").and_then(Value::as_str) == Some("controls")) {
        return left_alone("it has a test named `controls` already");
    }
    if !manifest.contains_key("package") {
        return left_alone("Cargo.toml has no package");
    }
    let lists_us = |key: &str| manifest.get(key).is_some_and(|list| list.get("mustfire").is_some());
    let has_dependency = ["dependencies", "dev-dependencies", "dev_dependencies"].into_iter().any(lists_us);
    let version = env!("CARGO_PKG_VERSION");
    let dependency = format!("\n[dev-dependencies.mustfire]\nversion = \"{version}\"\ndefault-features = false\n");
    let addition = format!("{}\n{TEST_TARGET}", if has_dependency { "" } else { &dependency });
    if format!("{text}{addition}").parse::<Table>().is_err() {
        return left_alone("Cargo.toml has its dev-dependencies or its tests inline, so add the target by hand");
    }
    let fixtures = project.show(&project.fixtures);
    let main = format!("fn main() -> std::process::ExitCode {{\n    mustfire::Harness::new({fixtures:?}).run()\n}}\n");
    std::fs::create_dir_all(project.root.join("tests"))?;
    files::create(&test, main.as_bytes())?;
    let addition = if text.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition };
    std::fs::File::options().append(true).open(&path)?.write_all(addition.as_bytes())?;
    let mut notes = vec![format!("wrote {TEST_FILE}, and added its target to Cargo.toml")];
    if !has_dependency {
        notes.push("to do: unless your registry has mustfire, give that dependency a `path` or `git`".into());
    }
    Ok(notes)
}
