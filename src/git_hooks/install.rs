//! What a fresh clone runs to install a hook.

use std::path::{Path, PathBuf};

use super::{GitHook, Manager};
use crate::util::{files, shell};

/// Where a project says how it is set up, after its package.json. What is run comes before what is read.
const PLACES: &str = "[Mm]akefile [Jj]ustfile Taskfile.y*ml *mise.toml composer.json .envrc *.sh scripts/* script/* tools/* \
    bin/* README* *.md .github/*.md docs/*.md";
/// The scripts that a package manager runs by itself.
const LIFECYCLE: [&str; 4] = ["prepare", "postinstall", "install", "preinstall"];
const LARGEST: u64 = 256 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Install {
    pub command: String,
    /// The line that says so. Without one, it is the manager's usual command.
    pub place: Option<(PathBuf, usize)>,
    /// It is run whenever the project's packages are installed.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub is_automatic: bool,
}

/// A text in which to look for commands.
struct Passage {
    file: PathBuf,
    /// Each with its line.
    commands: Vec<(Vec<String>, usize)>,
    is_automatic: bool,
}

impl GitHook {
    /// `None` where nothing in the project installs it.
    pub(crate) fn install(&self) -> Option<Install> {
        let usual = |command: &str| Some(Install { command: command.into(), place: None, is_automatic: false });
        let passages = || self.passages().into_iter();
        let declared = passages().find_map(|passage| self.install_in(&passage));
        match self.manager {
            _ if self.is_local() => None,
            Manager::OldHusky => None,
            // One project may name each stage in a place of its own.
            Manager::PreCommit => {
                let stages = |own: &Install| {
                    let words = Vec::from_iter(own.command.split([' ', '=']));
                    let named = words.windows(2).filter(|pair| ["-t", "--hook-type"].contains(&pair[0]));
                    Vec::from_iter(named.map(|pair| pair[1].to_owned()))
                };
                let mut all = passages().filter_map(|passage| self.install_in(&passage));
                let for_this_stage = all.find(|own| stages(own).iter().any(|stage| stage == self.stage));
                for_this_stage.or(declared.filter(|own| stages(own).is_empty())).or_else(|| usual("pre-commit install"))
            }
            Manager::Lefthook => declared.or_else(|| usual("lefthook install")),
            Manager::SimpleGitHooks => declared.or_else(|| usual("simple-git-hooks")),
            Manager::Husky | Manager::None => declared.or_else(|| passages().find_map(|own| self.installer_in(&own))),
        }
    }

    /// The commands of `passage` that install it. Others there may build the project, or need the network.
    fn install_in(&self, passage: &Passage) -> Option<Install> {
        let own = |(words, line): &(Vec<String>, usize)| Some((self.as_a_step(words)?, *line));
        let steps: Vec<_> = passage.commands.iter().filter_map(own).collect();
        let (_, line) =
            steps.iter().find(|(step, _)| !["cd ", "chmod ", "mkdir "].iter().any(|own| step.starts_with(own)))?;
        // Only in a package's script is it certain that a `cd` leads up to the manager.
        let counts = |step: &&str| passage.is_automatic || !step.starts_with("cd ");
        let commands: indexmap::IndexSet<_> = steps.iter().map(|(step, _)| step.as_str()).filter(counts).collect();
        Some(Install {
            command: Vec::from_iter(commands).join(" && "),
            place: Some((passage.file.clone(), *line)),
            is_automatic: passage.is_automatic,
        })
    }

    /// `words` as a command, if they are a step of installing it. A package runner before a manager is left off.
    fn as_a_step(&self, words: &[String]) -> Option<String> {
        let words: Vec<_> = words.iter().map(String::as_str).filter(|word| *word != "--install-hooks").collect();
        let folder = files::slashed(self.file.parent()?.strip_prefix(&self.root).ok()?);
        let names_it = || {
            words.iter().any(|word| {
                Path::new(word.trim_start_matches("./")).starts_with(&folder)
                    || word.ends_with(&format!("/{}", files::slashed(self.path_in_tree())))
            })
        };
        let is_for_this_user =
            words.iter().any(|word| word.contains(['$', '~']) || ["--global", "--system"].contains(word));
        let step = match (self.manager.program(), &words[..]) {
            _ if is_for_this_user => return None,
            (_, ["cd", _]) => &words[..],
            (None, ["git", "config", .., key, _]) if key.eq_ignore_ascii_case("core.hooksPath") && names_it() => &words,
            (None, ["cp" | "ln" | "install", .., target]) if target.contains(".git/hooks") && names_it() => &words,
            (None, ["chmod" | "mkdir", .., target]) if target.contains(".git/hooks") || names_it() => &words,
            (Some(program), [first, ..]) => {
                let is_a_runner =
                    "npx bunx pnpm yarn bun uv uvx poetry pipx python python3".split(' ').any(|own| own == *first);
                let at = words.iter().position(|word| *word == program).filter(|at| *at == 0 || is_a_runner)?;
                let fetches_it = words[..at].iter().any(|word| ["add", "install"].contains(word));
                let is_no_prose = |word: &&str| word.contains('-');
                match (self.manager, &words[at + 1..]) {
                    _ if fetches_it => return None,
                    (_, ["install", rest @ ..]) if rest.iter().all(is_no_prose) => &words[at..],
                    (Manager::Husky | Manager::SimpleGitHooks, []) => &words[at..],
                    (Manager::Husky, [folder] | ["install", folder]) if folder.ends_with(".husky") => &words[at..],
                    _ => return None,
                }
            }
            _ => return None,
        };
        let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "*+=./_-".contains(c));
        let written = |word: &&str| if is_plain(word) { (*word).into() } else { shell::quote(word) };
        Some(Vec::from_iter(step.iter().map(written)).join(" "))
    }

    /// A script of the project's that a package manager runs, and that names the hook's folder or its manager.
    fn installer_in(&self, passage: &Passage) -> Option<Install> {
        let sign = self.manager.program().unwrap_or(self.stage);
        let installs = |(words, _): &&(Vec<String>, usize)| {
            let script = shell::started_file(words, |word| Some(self.root.join(word)));
            script.and_then(|path| files::read_text(&path).ok()).is_some_and(|text| text.contains(sign))
        };
        let (words, line) = passage.commands.iter().filter(|_| passage.is_automatic).find(installs)?;
        let command = Vec::from_iter(words.iter().map(|word| shell::quote(word))).join(" ");
        Some(Install { command, place: Some((passage.file.clone(), *line)), is_automatic: true })
    }

    fn passages(&self) -> Vec<Passage> {
        let manifest = self.root.join("package.json");
        let text = files::read_text(&manifest).unwrap_or_default();
        let scripts = serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default()["scripts"].take();
        let of_script = |(name, script): (&String, &serde_json::Value)| {
            let line = text.lines().position(|line| line.contains(&format!("\"{name}\""))).unwrap_or(0) + 1;
            let commands = shell::commands(script.as_str().unwrap_or_default()).into_iter().map(|words| (words, line));
            Passage { file: manifest.clone(), commands: commands.collect(), is_automatic: LIFECYCLE.contains(&&**name) }
        };
        let mut passages: Vec<_> = scripts.as_object().into_iter().flatten().map(of_script).collect();
        passages.sort_by_key(|passage| !passage.is_automatic);
        let others = PLACES.split_whitespace().flat_map(|pattern| files::matching(&self.root, pattern));
        let beside = files::list(self.file.parent().unwrap_or(&self.root)).unwrap_or_default();
        let beside = beside.into_iter().filter(|_| self.manager == Manager::None);
        let is_short = |file: &PathBuf| file.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= LARGEST);
        passages.extend(others.chain(beside).filter(is_short).map(|file| self.passage_of(file)));
        passages
    }

    /// A command may stand in prose, in a comment or in a recipe, so each line is read by itself.
    fn passage_of(&self, file: PathBuf) -> Passage {
        let text = files::read_text(&file).unwrap_or_default();
        let signs = [self.manager.program().unwrap_or("hook"), self.stage];
        let lines = text.lines().zip(1..).filter(|(line, _)| signs.iter().any(|sign| line.contains(sign)));
        let of_line = |(line, number): (&str, usize)| {
            let pieces = line.split(['`']).flat_map(|piece| piece.split(": "));
            let commands =
                pieces.flat_map(|piece| shell::commands(piece.trim_start_matches([' ', '\t', '#', '@', '$', '-'])));
            // A manager's name alone in prose is no command.
            Vec::from_iter(commands.filter(|words| words.len() > 1).map(|words| (words, number)))
        };
        // Which files a variable stands for is not known, so the hook is taken to be among them.
        let sets_a_mode = text.lines().position(|line| line.contains("chmod ") && line.contains('$'));
        let path = files::slashed(self.file.strip_prefix(&self.root).unwrap_or(&self.file));
        let chmod = sets_a_mode.map(|index| (vec!["chmod".into(), "+x".into(), path], index + 1));
        Passage { commands: chmod.into_iter().chain(lines.flat_map(of_line)).collect(), file, is_automatic: false }
    }
}
