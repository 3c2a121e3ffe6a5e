//! The commits and pushes that a scan tries on a git hook, each as the keys of a case.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::git::is_branch_name;
use crate::git_hooks::{COMMIT_MSG, GitHook, PRE_PUSH, TOPIC};
use crate::scan::{is_a_checker, is_slow};
use crate::script::{Dialect, Script, as_regex, sample};
use crate::world::template::escape;

const STEM: &str = "probe";
const MOST_OF_A_KIND: usize = 6;
const MOST_SAMPLES: usize = 40;

pub(super) struct Probe {
    /// What it does, to follow "it refuses".
    pub what: String,
    pub keys: Value,
    /// It is made of the hook's own patterns or programs, so the hook is likely meant to refuse it.
    pub is_its_own: bool,
}

/// What the hook's source suggests.
pub(super) struct Clues<'a> {
    hook: &'a GitHook,
    /// Texts that its patterns match.
    samples: IndexSet<String>,
    /// The endings of the files that it picks.
    endings: IndexSet<String>,
    /// The installed programs that it hands the checking to.
    checkers: IndexSet<String>,
}

impl<'a> Clues<'a> {
    pub(super) fn of(hook: &'a GitHook, code: &[Script]) -> Self {
        let commands = || code.iter().flat_map(|script| &script.commands).map(|(words, _)| words);
        let of_patterns = code.iter().flat_map(|script| &script.patterns).flat_map(|pattern| pattern.samples());
        let mut samples: IndexSet<_> = commands().filter_map(|words| pattern_of_git_grep(words)).collect();
        // A pattern for a line of a diff starts with the `+` that git adds.
        samples.extend(of_patterns.map(|sample| sample.trim_start_matches('+').to_owned()));
        samples.truncate(MOST_SAMPLES);
        let globs = hook.globs.iter().chain(commands().flatten().filter(|word| word.contains("*.")));
        let of_globs =
            globs.filter_map(|glob| glob.rsplit_once('.')?.1.trim_start_matches('{').split([',', '}']).next());
        let of_samples = samples.iter().filter_map(|sample| Some(sample.rsplit_once('.')?.1));
        let is_an_ending = |own: &&str| (1..6).contains(&own.len()) && own.chars().all(|c| c.is_ascii_alphanumeric());
        let endings = of_globs.chain(of_samples).filter(is_an_ending).chain(["txt"]).map(String::from).collect();
        // The real lint-staged has to run, since it is what picks the files.
        let of_others = commands().filter(|words| words.iter().all(|word| word != "lint-staged"));
        let is_installed = |name: &&String| !name.contains('/') && hook.finds(name);
        let checkers = of_others
            .filter_map(|words| words.first())
            .filter(|name| is_a_checker(name) || is_slow(name))
            .filter(is_installed);
        Self { hook, endings, checkers: checkers.cloned().collect(), samples }
    }

    /// One of these should pass. A hook may want its messages in some form of its own.
    pub(super) fn harmless(&self) -> Vec<Value> {
        let slow = self.checkers.iter().filter(|name| is_slow(name));
        let bin: BTreeMap<_, _> = slow.map(|name| (name, "exit 0")).collect();
        let files = self.files_with("\n", "");
        let usual = json!({"branch": TOPIC, "bin": bin, "files": files});
        let plain = with(&usual, json!({"files": {format!("{STEM}.txt"): "Some notes.\n"}}));
        let of_samples = self.samples.iter().take(MOST_OF_A_KIND).flat_map(|own| [own.clone(), format!("{own} notes")]);
        let messages = ["Update the notes".to_owned()].into_iter().chain(of_samples);
        let others = messages.map(|message| with(&plain, json!({"message": escape(&message)})));
        match self.hook.stage {
            COMMIT_MSG => [plain.clone()].into_iter().chain(others).collect(),
            _ => vec![usual, plain],
        }
    }

    /// Each differs from `harmless`, which passed, in one way.
    pub(super) fn violations(&self, harmless: &Value, trunk: &str) -> Vec<Probe> {
        let mut probes = Vec::new();
        let mut add =
            |what: String, keys: Value, is_its_own| probes.push(Probe { what, keys: with(harmless, keys), is_its_own });
        let samples = || self.samples.iter().take(MOST_OF_A_KIND);
        if self.hook.stage == COMMIT_MSG {
            let own = samples().map(|sample| (format!("{sample} update the notes"), true));
            for (message, is_its_own) in own.chain(["wip".into(), "x".repeat(120)].map(|text| (text, false))) {
                add(format!("the message `{message}`"), json!({"message": escape(&message)}), is_its_own);
            }
        } else {
            let text: String = self.samples.iter().map(|sample| escape(sample) + "\n").collect();
            for folder in ["", "src/"].into_iter().filter(|_| !text.is_empty()) {
                add(
                    "files with text that its patterns match".into(),
                    json!({"files": self.files_with(&text, folder)}),
                    true,
                );
            }
            let is_a_path = |own: &&String| own.contains('.') && own.split('/').all(is_a_file_name);
            for path in self.samples.iter().filter(is_a_path).take(MOST_OF_A_KIND) {
                add(format!("a file named {path}"), json!({"files": {path: "Some text.\n"}}), false);
            }
            let mut flawed = self.files_with("<<<<<<< HEAD\n( {  \n=======\n>>>>>>> other", "");
            flawed.insert(".env".into(), "NAME=value\n".into());
            add("files with conflict markers and trailing spaces".into(), json!({"files": flawed}), false);
        }
        let named = samples().map(|own| own.trim_start_matches("refs/heads/")).filter(|own| is_branch_name(own));
        for branch in [trunk].into_iter().chain(named.take(2)).collect::<IndexSet<_>>() {
            match self.hook.stage {
                PRE_PUSH => add(format!("a push of {branch}"), json!({"branch": branch}), false),
                _ => add(format!("a commit on {branch}"), json!({"branch": branch}), false),
            }
        }
        for name in self.checkers.iter().take(MOST_OF_A_KIND) {
            let mut bin = harmless["bin"].clone();
            bin[name] = "exit 1".into();
            add(format!("when `{name}` fails"), json!({"bin": bin, "files": self.files_with("\n", "")}), true);
        }
        probes
    }

    fn files_with(&self, text: &str, folder: &str) -> BTreeMap<String, String> {
        self.endings
            .iter()
            .take(MOST_OF_A_KIND)
            .map(|ending| (format!("{folder}{STEM}.{ending}"), text.into()))
            .collect()
    }
}

fn is_a_file_name(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_plain && !name.trim_matches('.').is_empty() && name != ".git"
}

/// Its first operand, as the text that it most likely matches.
fn pattern_of_git_grep(words: &[String]) -> Option<String> {
    let after = words.iter().skip_while(|word| *word != "grep").skip(1);
    let pattern = after.filter(|_| words[0] == "git").find(|word| !word.starts_with('-'))?;
    let is_extended =
        words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(['E', 'P']));
    let dialect = if is_extended { Dialect::Regex } else { Dialect::Basic };
    sample::matching(&as_regex(pattern, dialect)).into_iter().next()
}

fn with(keys: &Value, more: Value) -> Value {
    let both = [keys.clone(), more].into_iter().filter_map(|own| own.as_object().cloned()).flatten();
    Value::Object(both.collect())
}
