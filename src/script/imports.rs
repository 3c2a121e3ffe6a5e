//! Follows wrappers and local imports.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Language, Script};
use crate::util::files;

/// Enough for a hook and its helpers. A dispatcher that can load a whole framework is cut off here.
const MOST_FILES: usize = 24;

/// `entries`, and then the local files that they load or start. `roots` are other folders to look in.
pub(crate) fn with_imports(entries: &[PathBuf], roots: &[&Path]) -> Vec<Script> {
    following_imports(entries.iter().filter_map(|path| Script::load(path)).collect(), roots)
}

/// The same, for scripts that are read already.
pub(crate) fn following_imports(mut scripts: Vec<Script>, roots: &[&Path]) -> Vec<Script> {
    let mut next = 0;
    while let Some(script) = scripts.get(next) {
        let found: Vec<_> = script.imports.iter().filter_map(|import| resolve(import, script, roots)).collect();
        for path in found {
            if scripts.len() < MOST_FILES && scripts.iter().all(|known| known.path != path) {
                scripts.extend(Script::load(&path));
            }
        }
        next += 1;
    }
    scripts
}

/// The code that `scripts` load and that is not among them, because it is past a limit or in another language.
pub(crate) fn left_out(scripts: &[Script], roots: &[&Path]) -> Vec<PathBuf> {
    let loaded =
        scripts.iter().flat_map(|script| script.imports.iter().filter_map(|import| resolve(import, script, roots)));
    let paths: BTreeSet<_> = loaded.filter(|path| files::is_code(path)).collect();
    paths.into_iter().filter(|path| scripts.iter().all(|script| script.path != *path)).collect()
}

fn resolve(import: &str, from: &Script, roots: &[&Path]) -> Option<PathBuf> {
    let folder = from.path.parent()?;
    let (stem, endings): (String, &[&str]) = match from.language {
        // What comes before the last variable or substitution is the script's folder or one of the roots.
        Language::Shell => {
            let after = import
                .rfind(['$', ')', '}', '~'])
                .and_then(|at| import[at..].split_once('/'))
                .map_or(import, |(_, rest)| rest);
            (after.into(), &[""])
        }
        Language::Python => (import.trim_start_matches('.').replace('.', "/"), &[".py", "/__init__.py"]),
        Language::JavaScript | Language::TypeScript if import.starts_with('.') => {
            (import.into(), &["", ".js", ".cjs", ".mjs", ".ts", "/index.js"])
        }
        Language::JavaScript | Language::TypeScript => return None,
    };
    let bases = [folder.to_owned(), folder.join("lib"), folder.join("..")]
        .into_iter()
        .chain(roots.iter().map(|root| (*root).to_owned()));
    let mut candidates =
        bases.flat_map(|base| endings.iter().map(|ending| base.join(format!("{stem}{ending}"))).collect::<Vec<_>>());
    candidates.find(|path| path.is_file()).map(|path| files::normalize(&path))
}

/// The name and the command of the script in `package.json` that a command such as `npm run NAME` starts.
pub(crate) fn package_script(words: &[impl AsRef<str>], project: &Path) -> Option<(String, String)> {
    let mut words = words.iter().map(AsRef::as_ref).filter(|word| !word.starts_with('-') && *word != "run");
    words.next().filter(|runner| ["npm", "pnpm", "yarn", "bun"].contains(runner))?;
    let (name, manifest) = (words.next()?, files::read_text(&project.join("package.json")).ok()?);
    let manifest: serde_json::Value = serde_json::from_str(&manifest).ok()?;
    Some((name.into(), manifest["scripts"][name].as_str()?.into()))
}
