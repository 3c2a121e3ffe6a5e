//! The rules on a command line.

use std::path::{Path, PathBuf};

use super::command::Pattern;
use super::line::{Line, Part, Sight, Word};
use super::paths::Access;
use super::programs::{self, HARMLESS_VARIABLES, HARMLESS_WRAPPERS, is_among};
use super::{Judge, Match, Mode, Standing};
use crate::report::Permission::{self, Allow, Ask, Deny};
use crate::util::files;

/// How far into the arguments of an unlisted program another may start.
const MOST_SKIPPED: usize = 8;
/// How deep a command line in a wrapper's argument is followed.
const MOST_NESTED: usize = 4;

/// The texts that a deny or an ask rule is tried on.
#[derive(Default)]
struct Forms {
    seen: Vec<String>,
    /// Each with the program that the client may or may not look past.
    uncertain: Vec<(String, String)>,
}

/// A file that a line names.
struct Named {
    access: Access,
    /// For a glob, the folder above it.
    path: PathBuf,
    /// The client cannot tell which file it is, and asks.
    is_unclear: bool,
    /// The program that names it, if it is not known whether the client looks at its arguments.
    unlisted: Option<String>,
}

impl Judge<'_> {
    fn patterns_in(&self, list: Permission) -> Vec<(usize, Pattern<'_>)> {
        self.rules_in(list).filter_map(|rule| Some((rule.index, Pattern::new(rule.content_for("Bash")?)))).collect()
    }

    /// `list` is that of deny or of ask.
    pub(super) fn rule_for_a_line(&self, list: Permission, line: &Line) -> Match {
        let (patterns, mut forms) = (self.patterns_in(list), Forms::default());
        if !patterns.is_empty() {
            forms.add_line(line, self.around.home, MOST_NESTED);
        }
        let holds = |pattern: &Pattern| {
            pattern.equals(&line.written)
                || pattern.equals(&line.spaced)
                || forms.seen.iter().any(|form| pattern.matches(form))
        };
        if let Some((rule, _)) = patterns.iter().find(|(_, pattern)| holds(pattern)) {
            return Match::Yes(*rule);
        }
        let mut doubt = patterns.iter().find_map(|(rule, pattern)| {
            let (program, _) = forms.uncertain.iter().find(|(_, form)| pattern.matches(form))?;
            Some(Match::Unknown(*rule, format!("it is not known whether the client looks past `{program}` here")))
        });
        for file in self.files_in(line).into_iter().filter(|_| list == Deny) {
            match (self.rule_for_a_path(Deny, file.access, &file.path), file.unlisted) {
                (Some(rule), None) => return Match::Yes(rule),
                (Some(rule), Some(program)) => {
                    let why =
                        format!("it is not known whether the client takes the arguments of `{program}` for files");
                    doubt.get_or_insert(Match::Unknown(rule, why));
                }
                (None, _) => {}
            }
        }
        doubt.unwrap_or(Match::No)
    }

    pub(super) fn standing_of_a_line(&self, line: &Line) -> Standing {
        let mut files = self.files_in(line);
        files.retain(|file| file.unlisted.is_none());
        let is_protected = |file: &Named| self.is_protected(&file.path) || self.around.project.starts_with(&file.path);
        if files.iter().any(|file| file.access == Access::Edit && !file.is_unclear && is_protected(file)) {
            return Standing::Protected;
        }
        let patterns = self.patterns_in(Allow);
        if let Some((rule, _)) = patterns.iter().find(|(_, pattern)| pattern.equals(&line.written)) {
            return Standing::Runs(Some(*rule));
        }
        let how_many = |name: &str| line.parts.iter().filter(|part| program_of(&part.words) == name).count();
        let is_within_reach = |file: &Named| !file.is_unclear && self.is_within_reach(file.access, &file.path);
        let may_write = |path: &str| self.may_edit(&self.path_of(path, self.around.cwd));
        let is_restricted = || [Deny, Ask].into_iter().any(|list| !self.patterns_in(list).is_empty());
        if line.sight != Sight::Clear
            || line.sets_a_variable && is_restricted()
            || how_many("cd") > usize::from(how_many("git") == 0)
            || !files.iter().all(is_within_reach)
            || !line.redirects.iter().all(|redirect| !redirect.is_a_write || may_write(&redirect.path))
        {
            return Standing::Prompts;
        }
        let mut needed = None;
        for part in &line.parts {
            let words = past_wrappers(&part.words, HARMLESS_WRAPPERS);
            if is_among(programs::EVALUATORS, program_of(words)) || programs::outruns_any_rule(words) {
                return Standing::Prompts;
            }
            let rule = patterns.iter().find(|(_, pattern)| allows(pattern, part));
            let words = past_wrappers(&part.words, "timeout");
            let needs_none =
                programs::is_read_only(words) || self.mode == Mode::AcceptEdits && programs::only_edits(words);
            match rule {
                _ if needs_none && has_harmless_variables(part) => {}
                Some((rule, _)) => needed = needed.or(Some(*rule)),
                None => return Standing::Prompts,
            }
        }
        Standing::Runs(needed)
    }

    fn files_in(&self, line: &Line) -> Vec<Named> {
        let (mut named, mut cwd) = (Vec::new(), self.around.cwd.to_owned());
        if line.sight == Sight::Unanalysable {
            return named;
        }
        for part in line.parts.iter().filter(|part| !part.is_substituted) {
            let words = past_wrappers(&part.words, &format!("{HARMLESS_WRAPPERS} env"));
            let (program, mut files) = (program_of(words), programs::files_of(words));
            let unlisted = (programs::is_unlisted(program) && !program.contains('/')).then(|| program.to_owned());
            if unlisted.is_some() {
                files.read.extend(words.iter().skip(1));
                files.written.extend(words.iter().skip(1));
            }
            for (access, words) in [(Access::Read, &files.read), (Access::Edit, &files.written)] {
                let each = words.iter().map(|word| self.named(access, word.value.trim_start_matches("--file="), &cwd));
                named.extend(each.map(|file| Named { unlisted: unlisted.clone(), ..file }));
            }
            if let ("cd", [folder]) = (program, &files.read[..]) {
                cwd = self.path_of(&folder.value, &cwd);
            }
        }
        let access = |is_a_write| if is_a_write { Access::Edit } else { Access::Read };
        named.extend(line.redirects.iter().map(|own| self.named(access(own.is_a_write), &own.path, &cwd)));
        named
    }

    fn named(&self, access: Access, word: &str, cwd: &Path) -> Named {
        let word = word.strip_prefix("$PWD/").unwrap_or(word);
        let glob = word.find(['*', '?', '[']).map(|at| &word[..word[..at].rfind('/').map_or(0, |slash| slash + 1)]);
        let leaves_nowhere = word.split_once("/..").is_some_and(|(start, _)| !self.path_of(start, cwd).exists());
        let is_unknown = word.contains(['$', '`']) || leaves_nowhere;
        let path = self.path_of(if is_unknown { "" } else { glob.unwrap_or(word) }, cwd);
        Named { access, path, is_unclear: is_unknown || glob.is_some() && access == Access::Edit, unlisted: None }
    }

    fn path_of(&self, word: &str, cwd: &Path) -> PathBuf {
        files::normalize(&files::written(word, cwd, self.around.home))
    }
}

impl Forms {
    fn add_line(&mut self, line: &Line, home: &Path, depth: usize) {
        if line.has_a_pipe || line.sight >= Sight::Substituted {
            // Its first words count as they do for an allow rule.
            let first = line.parts.first().map_or(0, |part| {
                part.assignments.len() + part.words.len() - past_wrappers(&part.words, HARMLESS_WRAPPERS).len()
            });
            self.seen.push(line.spaced.clone());
            self.seen.extend(line.spaced.splitn(first + 1, ' ').last().map(String::from));
        }
        for part in &line.parts {
            if !part.assignments.is_empty() {
                self.seen.extend(spellings(&[&part.assignments[..], &part.words].concat()));
            }
            self.add_command(&part.words, home, depth);
        }
    }

    fn add_command(&mut self, mut words: &[Word], home: &Path, depth: usize) {
        let mut uncertain = None::<String>;
        loop {
            match &uncertain {
                Some(program) => self.uncertain.extend(spellings(words).into_iter().map(|own| (program.clone(), own))),
                None => self.seen.extend(spellings(words)),
            }
            let Some(inner) = programs::unwrapped(words) else { break };
            if inner.is_uncertain {
                uncertain = Some(program_of(words).into());
            }
            words = inner.words;
            if inner.is_a_script && depth > 0 && uncertain.is_none() {
                return self.add_line(&Line::read(&words[0].value, home), home, depth - 1);
            }
        }
        let program = uncertain.or_else(|| programs::is_unlisted(program_of(words)).then(|| program_of(words).into()));
        for (program, skipped) in program.iter().cycle().zip(1..words.len().min(MOST_SKIPPED)) {
            self.uncertain.extend(spellings(&words[skipped..]).into_iter().map(|own| (program.clone(), own)));
        }
    }
}

/// With and without quotes, variables and the program's folder.
fn spellings(words: &[Word]) -> Vec<String> {
    let joined = |words: &[Word], text: fn(&Word) -> &str| Vec::from_iter(words.iter().map(text)).join(" ");
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let by_name = format!("{} {}", programs::name_in(&program.value), joined(arguments, |word| &word.value));
    let mut all = vec![
        joined(words, |word| &word.written),
        joined(words, |word| &word.plain),
        joined(words, |word| &word.value),
        by_name.trim_end().into(),
    ];
    all.dedup();
    all
}

/// Whether an allow rule covers a part. Only its program loses its quotes.
fn allows(pattern: &Pattern, part: &Part) -> bool {
    let is_exact = matches!(pattern, Pattern::Exact(_));
    let text = |words: &[Word]| {
        let arguments = words.iter().skip(1).map(|word| word.written.as_str());
        Vec::from_iter(words.first().map(|first| first.plain.as_str()).into_iter().chain(arguments)).join(" ")
    };
    let mut forms = vec![text(&[&part.assignments[..], &part.words].concat())];
    if has_harmless_variables(part) {
        let takes_no_option = |pair: &[Word]| is_among("time nohup", &pair[0].value) && pair[1].value.starts_with('-');
        let wrappers = if part.words.windows(2).any(takes_no_option) { "" } else { HARMLESS_WRAPPERS };
        let inner = past_wrappers(&part.words, wrappers);
        forms.extend([text(&part.words), text(inner)]);
        forms.extend((program_of(inner) == "xargs" && !is_exact).then(|| text(&inner[1..])));
    }
    (part.is_evenly_spaced || !is_exact) && forms.iter().any(|form| pattern.matches(form))
}

fn has_harmless_variables(part: &Part) -> bool {
    part.assignments.iter().filter_map(|word| word.plain.split_once('=')).all(|(name, value)| {
        let needs_a_locale = is_among("LANG LC_ALL LC_CTYPE", name);
        is_among(HARMLESS_VARIABLES, name) && (!needs_a_locale || value.starts_with(char::is_alphabetic))
    })
}

fn past_wrappers<'w>(mut words: &'w [Word], wrappers: &str) -> &'w [Word] {
    while is_among(wrappers, program_of(words))
        && let Some(inner) = programs::unwrapped(words)
    {
        words = inner.words;
    }
    words
}

fn program_of(words: &[Word]) -> &str {
    words.first().map_or("", |word| &word.value)
}
