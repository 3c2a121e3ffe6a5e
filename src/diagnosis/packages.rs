//! A hook that lacks a package which its project declares. That is no fault of the hook.

use std::path::Path;

use serde_json::Value;

use crate::run::{Doubt, DoubtKind};
use crate::trace::{Role, Trace};
use crate::util::files;

/// Each file that declares packages, the folder that they go to, and what puts them there.
const MANIFESTS: [(&str, &str, &str); 4] = [
    ("package.json", "node_modules", "npm install"),
    ("pyproject.toml", ".venv", "uv sync"),
    ("requirements.txt", ".venv", "pip install -r requirements.txt"),
    ("requirements-dev.txt", ".venv", "pip install -r requirements-dev.txt"),
];

/// `errors` is what the hook printed, and `roots` are the project and its plugins. A package runner that `went_out`
/// to the network says nothing of what it lacked.
pub(crate) fn not_installed(trace: &Trace, errors: &str, went_out: bool, roots: &[&Path]) -> Option<Doubt> {
    let caught = trace.own().filter(|step| matches!(trace.point(*step).role, Role::Catch { .. }));
    let errors = caught.filter_map(|step| trace.steps[step].value.as_deref()).chain([errors]);
    let modules = errors.flat_map(str::lines).filter_map(missing_module);
    let programs = trace.own().flat_map(|step| &trace.steps[step].missing_programs).map(String::as_str);
    let names: Vec<_> = modules.chain(programs).collect();
    let missed = || trace.lookups.iter().flatten().filter(|own| !own.was_found).map(|own| &own.path);
    let is_wanted = |manifest: &str, packages: &Path| {
        let is_absent = |name: &&&str| !packages.join(name).exists() && !packages.join(".bin").join(name).exists();
        let looked_there = missed().any(|path| path.starts_with(packages)) && (went_out || names_it(trace, packages));
        names.iter().filter(is_absent).any(|name| declares(manifest, name)) || !packages.exists() && looked_there
    };
    let beside_its_code = trace.tracer.scripts.iter().flat_map(|script| script.path.ancestors().skip(1));
    let folders = beside_its_code.filter(|folder| roots.iter().any(|root| folder.starts_with(root)));
    for folder in folders.chain(roots.iter().copied()) {
        for (manifest, packages, install) in MANIFESTS {
            if declarations_in(&folder.join(manifest)).is_some_and(|text| is_wanted(&text, &folder.join(packages))) {
                let why = format!("it needs the packages that {manifest} declares, and they are not installed");
                let fix = format!("Install them, as with `{install}`, and run it again.");
                return Some(Doubt { kind: DoubtKind::NotInstalled, why, fix });
            }
        }
    }
    None
}

/// The text of a manifest, less the settings that other tools keep in a package.json.
fn declarations_in(manifest: &Path) -> Option<String> {
    let text = files::read_text(manifest).ok()?;
    let Ok(Value::Object(mut keys)) = serde_json::from_str(&text) else { return Some(text) };
    keys.retain(|key, _| key == "scripts" || key.to_lowercase().ends_with("dependencies"));
    Some(Value::Object(keys).to_string())
}

/// Whether its code starts a program from `packages`.
fn names_it(trace: &Trace, packages: &Path) -> bool {
    let programs = [".bin", "bin"].map(|folder| format!("{}/{folder}", files::name(packages)));
    trace.tracer.scripts.iter().any(|script| programs.iter().any(|path| script.line_of(path).is_some()))
}

/// The package that Python, Node or Bun says it cannot find.
fn missing_module(line: &str) -> Option<&str> {
    let (_, rest) = ["No module named ", "Cannot find module ", "Cannot find package "]
        .iter()
        .find_map(|own| line.split_once(own))?;
    let name = rest.split(['\'', '"']).nth(1).filter(|name| !name.starts_with(['.', '/']))?;
    if name.starts_with('@') { Some(name) } else { name.split(['/', '.']).next() }
}

/// A module's name is often its package's without `py` or `python-` before it.
fn declares(manifest: &str, name: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let names = manifest.split(|c: char| !c.is_alphanumeric() && !"_-@/".contains(c)).map(plain);
    names.into_iter().any(|own| ["", "py", "python-"].iter().any(|start| own.strip_prefix(start) == Some(&plain(name))))
}
