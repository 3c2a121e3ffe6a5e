//! The ways in which a world differs from the user's machine, and the signs that a run met one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::needs::Place;
use super::scene::Content;
use super::view::{Fate, looks_like_state};
use super::{Stage, Wishes};
use crate::claude::folders;
use crate::confine::Level;
use crate::git::revisions;
use crate::script::Script;
use crate::site::Site;
use crate::{files, text};

// What the system calls these errors. Such words only say where to look: the path beside them has to bear them out.
const DENIED: [&str; 6] =
    ["read-only file system", "erofs", "permission denied", "operation not permitted", "eacces", "eperm"];
const MISSING: [&str; 7] =
    ["no such file", "not found", "cannot find", "can't open", "cannot open", "could not open", "enoent"];
/// Errors that come of the walls, and may name no path.
const OF_MOUNTS: [&str; 3] =
    ["read-only file system", "value too large for defined data type", "no space left on device"];
const OF_RULES: [&str; 2] = ["operation not permitted", "eperm"];
/// For a system on which an attempt to reach the network cannot be seen.
const OFFLINE: [&str; 9] = [
    "could not resolve",
    "name resolution",
    "eai_again",
    "enotfound",
    "network is unreachable",
    "failed to connect",
    "couldn't connect",
    "dns error",
    "nodename nor servname",
];

/// Something that the result of a run may rest on.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub why: String,
    /// What to add, so that the run says something.
    pub fix: String,
    /// Where the run can be done again without the difference, to see whether it matters.
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Keep(PathBuf),
    /// Makes the fixed paths in these scripts lead into the copy.
    Relocate(Vec<PathBuf>),
}

/// What one run showed of its surroundings.
pub(crate) struct Signs<'a> {
    pub site: &'a Site,
    pub wishes: &'a Wishes,
    pub wanted_network: Option<bool>,
    pub missing_revisions: Option<&'a BTreeSet<String>>,
    /// From [`missed_paths`].
    pub missed: &'a [PathBuf],
    /// Its output, with the world's own paths.
    pub printed: &'a str,
    /// The text that it was given. A path there that it repeats is no sign of anything.
    pub input: &'a dyn Fn() -> String,
    pub crashed: bool,
}

/// What an instrument's code names of the things that a copied world has elsewhere.
struct Mentions {
    /// The scripts with a fixed path, if they or a command have any.
    fixed_paths: Option<Vec<PathBuf>>,
    linked_output: Option<PathBuf>,
}

impl Difference {
    pub(crate) fn network() -> Self {
        let fix = "Give the case a stand-in in bin/ for the program that goes out, or add `offline: true` if the answer \
            must not depend on the network.";
        Self::lasting("it tried to use the network, and a control has none".into(), fix)
    }

    pub(crate) fn lasting(why: String, fix: &str) -> Self {
        Self { why, fix: fix.into(), remedy: None }
    }
}

impl Stage {
    /// The differences that a run met. Its `code` is only read in a copied world.
    pub(crate) fn differences(&self, signs: &Signs, code: impl FnOnce() -> Vec<Script>) -> Vec<Difference> {
        let mut met = Vec::new();
        let is_confined = self.sandbox.reached().level != Level::None;
        let complains = || is_confined && lines_with(signs.printed, &OFFLINE).next().is_some();
        if !signs.wishes.offline && signs.wanted_network.unwrap_or_else(complains) {
            met.push(Difference::network());
        }
        met.extend(signs.missing_revisions.and_then(|missing| self.of_git(missing)));
        met.extend(is_confined.then(|| self.denial(signs)).flatten());
        let is_state = |path: &Path| self.relative(path).ancestors().any(looks_like_state);
        // Starting without state is the point of a world, so only a crash is excused by that.
        let missed = self.withheld(signs.missed, signs.site, signs.wishes).into_iter();
        met.extend(missed.filter(|path| signs.crashed || !is_state(path)).map(|path| self.left_out(&path)));
        if signs.site.copy.is_some() {
            met.extend(self.of_a_copy(signs, &self.mentions(&code())));
        }
        met
    }

    fn of_a_copy(&self, signs: &Signs, mentions: &Mentions) -> Vec<Difference> {
        let mut met = Vec::new();
        if let Some(scripts) = &mentions.fixed_paths {
            met.push(Difference {
                why: "it names /tmp, HOME or the project by a fixed path, and here a control runs in a copy".into(),
                fix: "Use $TMPDIR, $HOME and $CLAUDE_PROJECT_DIR, or run it where namespaces are allowed.".into(),
                remedy: Some(Remedy::Relocate(scripts.clone())),
            });
        }
        if let Some(shown) = mentions.linked_output.as_ref().map(|folder| self.shown(folder)) {
            let why = format!("it looks into {shown}, which is too large to copy and is only a link here");
            met.push(Difference::lasting(
                why,
                &format!("Add `keep: [{shown}]` to instrument.yaml, to have it copied."),
            ));
        }
        if signs.crashed && !self.sandbox.scratch.suits_a_copy() {
            let why = "it ran in a copy, in a temporary folder with an awkward name or where no program may start";
            met.push(Difference::lasting(why.into(), "Set TMPDIR to an ordinary folder."));
        }
        met
    }

    fn of_git(&self, missing: &BTreeSet<String>) -> Option<Difference> {
        match &self.reach.place {
            Place::Inside(checkout) => {
                let revision = revisions::present(&checkout.git, missing).pop_first()?;
                let key = if revision.contains(['~', '^']) { "commits" } else { "refs" };
                let why = format!("it asked git for {revision}, which the real repository has and a control's lacks");
                Some(Difference::lasting(why, &format!("Add it under `git.{key}` in the case.")))
            }
            Place::Unkept(top) => {
                let why = format!("it ran git, and no world can have the repository at {}", top.display());
                Some(Difference::lasting(why, "Give the case a stand-in for git in bin/."))
            }
            Place::Outside => None,
        }
    }

    /// A write that the user could make, and that the walls refused.
    fn denial(&self, signs: &Signs) -> Option<Difference> {
        let site = signs.site;
        let is_walled_off = |path: &Path| {
            let is_outside = match &site.copy {
                Some(copy) => !files::resolved(path).starts_with(copy),
                None => !site.writable.iter().any(|(_, folder)| path.starts_with(folder)),
            };
            is_outside && files::is_writable(path)
        };
        // The first path on such a line is often the program that complains.
        let is_a_target = |path: &&Path| !(signs.input)().contains(&*path.to_string_lossy()) && !is_a_program(path);
        let names_one =
            |line: &&str| paths_in(line).filter(is_a_target).any(|path| is_walled_off(&site.cwd.join(path)));
        let phrases = if site.copy.is_some() { &OF_RULES[..] } else { &OF_MOUNTS };
        let names_none = |line: &&str| !paths_in(line).filter(is_a_target).any(Path::is_absolute);
        let unexplained = || {
            lines_with(signs.printed, phrases).find(|line| signs.crashed || is_a_system_error(line) && names_none(line))
        };
        let line = lines_with(signs.printed, &DENIED).filter(is_a_system_error).find(names_one).or_else(unexplained)?;
        let why = format!("the confinement denied it something: {}", site.unlocate(line.trim()));
        Some(Difference::lasting(
            why,
            "Have it write below the project, HOME or $TMPDIR, or give the case a stand-in in bin/.",
        ))
    }

    /// The real paths behind `missed` that exist and that the world left out, unless the case removes them on purpose.
    pub(crate) fn withheld(&self, missed: &[PathBuf], site: &Site, wishes: &Wishes) -> Vec<PathBuf> {
        let is_removed = |path: &PathBuf| {
            let removals = wishes.scene.files.iter().filter(|file| matches!(file.content, Content::Absent));
            removals.map(|file| file.place(site, &wishes.scene)).any(|removed| path.starts_with(removed))
        };
        let real = missed.iter().filter(|path| !is_removed(path)).map(|path| site.unlocate(&path.to_string_lossy()));
        real.map(PathBuf::from).filter(|path| path.exists() && self.withholds(path)).collect()
    }

    /// The files that the project's world leaves out, that `scripts` name, and that are not evidently state.
    pub(crate) fn named_and_left_out(&self, scripts: &[Script]) -> Vec<PathBuf> {
        let is_named = |path: &PathBuf| scripts.iter().any(|script| script.line_of(&files::name(path)).is_some());
        let has_content = |path: &PathBuf| path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() > 0);
        let hidden = self.views[0].paths(&[Fate::Hidden]).filter(|path| !path.ends_with(".git"));
        hidden.filter(|path| !looks_like_state(path)).filter(is_named).filter(has_content).collect()
    }

    pub(crate) fn left_out(&self, path: &Path) -> Difference {
        let shown = self.shown(path);
        let below = path.strip_prefix(&self.reach.user_folder);
        let is_a_record = below.is_ok_and(|below| below.ancestors().any(folders::is_record));
        Difference {
            why: format!("it looked for {shown}, which a control's world leaves out"),
            fix: format!(
                "Add `keep: [{shown}]` to instrument.yaml, or `files: {{{shown}: null}}` if it must be absent."
            ),
            remedy: (!is_a_record).then(|| Remedy::Keep(path.to_owned())),
        }
    }

    /// `scripts` are an instrument's code, with the commands that start it.
    fn mentions(&self, scripts: &[Script]) -> Mentions {
        let (all, mut shared) = (self.fixed_folders(), self.fixed_folders());
        // The project's and HOME's paths in a command always lead into the copy.
        shared.retain(|folder| self.views.iter().all(|view| view.root != *folder));
        let has_fixed_path = |script: &&Script| {
            let folders = if script.inline_at.is_some() { &shared } else { &all };
            text::paths_below(&script.source, folders).next().is_some()
        };
        let fixed: Vec<_> = scripts.iter().filter(has_fixed_path).collect();
        let files = fixed.iter().filter(|script| script.inline_at.is_none()).map(|script| script.path.clone());
        let words = scripts.iter().flat_map(|script| {
            let operands = script.commands.iter().flat_map(|(words, _)| words.iter().skip(1));
            operands.chain(script.strings.iter().map(|spot| &spot.text))
        });
        let names: BTreeSet<_> = words.filter_map(|word| word.trim_end_matches('/').rsplit('/').next()).collect();
        let is_linked =
            |folder: &PathBuf| names.contains(&*files::name(folder)) && !self.copied_outputs().contains(folder);
        Mentions {
            fixed_paths: (!fixed.is_empty()).then(|| files.collect()),
            linked_output: self.outputs().find(is_linked),
        }
    }

    fn withholds(&self, path: &Path) -> bool {
        match self.view_of(path) {
            Some(view) => view.withholds(path) && !path.iter().any(|part| part == ".git"),
            None => {
                self.needs.hides(path)
                    && !self.reach.kept.iter().any(|kept| path.starts_with(kept) || kept.starts_with(path))
            }
        }
    }

    fn view_of(&self, path: &Path) -> Option<&super::view::View> {
        self.views.iter().filter(|view| path.starts_with(&view.root)).max_by_key(|view| view.root.as_os_str().len())
    }

    /// From the tree that it is in. What is in no tree is in a shared folder, such as `/tmp`.
    fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        self.view_of(path).and_then(|view| path.strip_prefix(&view.root).ok()).unwrap_or(path)
    }

    fn shown(&self, path: &Path) -> String {
        files::shown(path, &self.needs.project, &self.needs.home)
    }
}

/// Inside a world, after a run: the paths that `printed` calls missing, and that the run did not go on to make.
pub(crate) fn missed_paths(printed: &str, site: &Site) -> Vec<PathBuf> {
    let named = lines_with(printed, &MISSING).take(100).flat_map(paths_in);
    let paths: BTreeSet<_> = named.map(|path| files::normalize(&site.cwd.join(path))).collect();
    paths.into_iter().filter(|path| !path.exists()).collect()
}

fn lines_with<'t>(text: &'t str, phrases: &'t [&str]) -> impl Iterator<Item = &'t str> {
    text.lines().filter(|line| {
        let line = line.to_lowercase();
        phrases.iter().any(|phrase| line.contains(phrase))
    })
}

/// The pieces of an error message that may be paths: quoted text, and text between colons or spaces.
fn paths_in(line: &str) -> impl Iterator<Item = &Path> {
    let pieces = line.split(['\'', '"', '‘', '’', ':']).chain(line.split([' ', ':'])).map(str::trim);
    pieces.filter(|piece| piece.contains(['/', '.']) && piece.len() > 1).map(Path::new)
}

/// As against a hook's own sentence that has the same words.
fn is_a_system_error(line: &&str) -> bool {
    let line = line.trim_end().to_lowercase();
    DENIED.iter().any(|phrase| line.ends_with(&format!(": {phrase}")))
        || ["[errno ", "(os error ", "eacces:", "erofs:", "eperm:"].iter().any(|mark| line.contains(mark))
}

fn is_a_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && (files::is_executable(&meta) || files::is_code(path)))
}

pub(crate) fn tells_of_a_missing_file(printed: &str) -> bool {
    lines_with(printed, &["no such file", "enoent", "does not exist"]).next().is_some()
}
