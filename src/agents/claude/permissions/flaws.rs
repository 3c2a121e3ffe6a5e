//! Rules that people write, and that can never match what they name.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Judge;
use super::command::Pattern;
use super::line::Line;
use super::programs::{self, is_among};
use super::syntax::Rule;
use crate::agents::claude::folders::FOLDERS;
use crate::agents::claude::tools::TOOLS;
use crate::agents::{Flaw, Scope};
use crate::git::ignores::Ignores;
use crate::report::Permission::Ask;

/// The folders at the root of a Linux or a macOS machine.
const AT_THE_ROOT: &str = "Applications Library System Users Volumes bin boot dev etc home media mnt opt private proc root \
    run sbin srv sys tmp usr var";
/// What the user's own folder may come to hold, beside what the client records there.
const OF_THE_USER: &str = "CLAUDE.md agents commands hooks plugins rules settings.json skills";
/// Their tasks have colons in their names, as in `db:migrate`.
const TASK_RUNNERS: &str = "artisan bun composer console gradle gradlew heroku just make mise mvn nx pnpm rails rake sf \
    sfdx task turbo yarn";

const WITH_SUBCOMMANDS: &str = "aws cargo docker gh git helm kubectl npm pip pnpm terraform yarn";

/// For a rule of which it is not clear what it should say.
const NO_FORM: [&str; 0] = [];

fn flaw<T: Into<String>>(cause: impl Into<String>, instead: impl IntoIterator<Item = T>) -> Option<Flaw> {
    Some(Flaw { cause: cause.into(), instead: instead.into_iter().map(Into::into).collect() })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(super) fn find(judge: &Judge, rule: &Rule) -> Option<Flaw> {
    if let Some(flaw) = in_its_syntax(rule).or_else(|| in_its_name(rule)) {
        return Some(flaw);
    }
    let (tool, content) = (rule.tool, rule.content.as_deref().filter(|_| judge.field_of(rule).is_none())?);
    let in_place = |Flaw { cause, instead }| flaw(cause, instead.iter().map(|own: &String| format!("{tool}({own})")));
    match tool {
        _ if content.is_empty() || content == ":*" => flaw("it has no pattern", [tool]),
        "Bash" => in_a_command(content).and_then(in_place),
        "Read" | "Edit" => {
            let by_the_files = || in_its_root(judge, rule, content).or_else(|| in_its_brackets(judge, rule, content));
            in_a_path(content).or_else(by_the_files).and_then(in_place)
        }
        "Write" | "NotebookEdit" => flaw(format!("{tool} takes no path; Edit covers it"), [format!("Edit({content})")]),
        "Glob" | "Grep" => flaw(format!("{tool} takes no path; Read covers it"), [format!("Read({content})")]),
        "WebFetch" => in_a_domain(content).and_then(in_place),
        "Agent" | "Skill" if rule.written.list == Ask => {
            flaw(format!("the client never asks about one {tool} by its name, so only a deny rule holds"), NO_FORM)
        }
        "Agent" if content.contains('*') => flaw("an agent's name is compared exactly", NO_FORM),
        "Skill" if content.trim_end_matches(" *").trim_end_matches(":*").contains('*') => {
            let start = content.strip_suffix('*').filter(|start| !start.contains('*'));
            flaw("a `*` in a skill's name is only text", start.map(|start| format!("Skill({start}:*)")))
        }
        _ if tool.starts_with(TOOLS.mcp.prefix) => {
            let named = TOOLS.mcp.server_of(tool).is_none() && content != "*";
            flaw(
                "an MCP tool is named without brackets",
                [if named { format!("{tool}__{content}") } else { tool.into() }],
            )
        }
        _ => None,
    }
}

/// Text that is not one `Tool(content)`.
fn in_its_syntax(rule: &Rule) -> Option<Flaw> {
    static JOINED: LazyLock<Regex> = LazyLock::new(|| regex(r"\)\s*[,|]?\s*([A-Z]\w+\()"));
    let text = rule.written.text.as_str();
    let first_word = text.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    if !TOOLS.exists(first_word) {
        return None;
    }
    if JOINED.captures(text).is_some_and(|found| TOOLS.exists(found[1].trim_end_matches('('))) {
        return flaw("it is several rules in one string", JOINED.replace_all(text, ")\n$1").lines());
    }
    if rule.tool == first_word || rule.tool.contains('*') && !rule.tool.contains(['(', ':', ' ']) {
        return None;
    }
    let rest = text.trim()[first_word.len()..].trim_start();
    match rest.strip_prefix('(') {
        Some(inside) => {
            let content = inside.rsplit_once(')').map_or(inside, |(content, _)| content);
            flaw("a rule is exactly `Tool(pattern)`, with nothing around it", [format!("{first_word}({content})")])
        }
        None if rest.is_empty() || rest.starts_with(['|', ',']) => {
            flaw("a rule names one tool, with no space around it", text.split(['|', ',']).map(str::trim))
        }
        None => flaw("its pattern is not in brackets", [format!("{first_word}({})", rest.trim_start_matches(':'))]),
    }
}

fn in_its_name(rule: &Rule) -> Option<Flaw> {
    let (tool, text) = (rule.tool, &rule.written.text);
    let renamed = |name: &str| [text.replacen(tool, name, 1)];
    if tool.starts_with(TOOLS.mcp.prefix) {
        return match tool {
            _ if tool.contains(".*") => flaw("it is a regex, and a rule takes only `*`", [text.replace(".*", "*")]),
            _ if tool.ends_with(TOOLS.mcp.separator) => {
                flaw("it names no tool of that server", renamed(&format!("{tool}*")))
            }
            _ => None,
        };
    }
    let unknown = format!("the client has no tool `{tool}`");
    match tool {
        _ if TOOLS.exists(tool) => None,
        _ if let Some(name) = TOOLS.names().find(|name| name.eq_ignore_ascii_case(tool)) => {
            flaw(unknown, renamed(name))
        }
        // A tool that is gone needs no rule, unless that rule was meant for a file.
        "MultiEdit" if rule.content.is_some() => flaw(unknown, renamed("Edit")),
        "LS" | "NotebookRead" if rule.content.is_some() => flaw(unknown, renamed("Read")),
        "Shell" => flaw(unknown, renamed("Bash")),
        "SlashCommand" => flaw(unknown, renamed("Skill")),
        "*" if rule.content.is_some() => flaw("a glob for tools takes no pattern", NO_FORM),
        _ if tool.starts_with(['.', '/', '~']) || tool.starts_with("*.") || tool.starts_with("**/") => {
            flaw("it names no tool", [format!("Read({text})")])
        }
        _ if tool.starts_with(char::is_lowercase) && rule.content.is_none() => {
            let end = if text.contains('*') { "" } else { " *" };
            flaw("it names no tool", (!tool.contains('_')).then(|| format!("Bash({text}{end})")))
        }
        _ => None,
    }
}

fn in_a_command(content: &str) -> Option<Flaw> {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| regex(r"\(([\w -]+(?:\|[\w -]+)+)\)|\{([\w.-]+(?:,[\w.-]+)+)\}"));
    static TIGHT_PIPE: LazyLock<Regex> = LazyLock::new(|| regex(r"\w\|[\w* ]|[\w* ]\|\w"));
    static CLASS: LazyLock<Regex> = LazyLock::new(|| regex(r"\\s[+*]?"));
    if let Some(rest) = content.strip_prefix("command:").filter(|rest| *rest != "*") {
        return flaw("`command:` is taken for a part of the command", [rest]);
    }
    if let Some(end) = content.strip_prefix("*:").filter(|end| *end != "*") {
        return flaw("the colon after its `*` is only text", [format!("*{end}")]);
    }
    if let Some(flaw) = in_its_colon(content) {
        return Some(flaw);
    }
    let is_regex = "it is a regex, and a rule takes only `*`";
    if let Some(choice) = CHOICE.captures(content) {
        let (whole, [words]) = choice.extract();
        return flaw(
            "a rule has no alternatives",
            words.split(['|', ',']).map(|word| content.replacen(whole, word, 1)),
        );
    }
    if content.starts_with('^') || CLASS.is_match(content) || has_any_text_as_a_regex(content) {
        let plain = CLASS.replace_all(content.trim_start_matches('^').trim_end_matches('$'), " ").replace(".*", "*");
        return flaw(is_regex, [plain]);
    }
    match Pattern::new(content) {
        Pattern::Exact(text) if text.trim() != text => flaw("the spaces around it are a part of it", [text.trim()]),
        Pattern::Prefix(prefix) if prefix.trim() != prefix => {
            flaw("the space beside it is a part of it", [format!("{} *", prefix.trim())])
        }
        Pattern::Wildcard(pattern) if TIGHT_PIPE.is_match(&pattern) && !pattern.contains(['"', '\'']) => {
            let spaced = Vec::from_iter(pattern.split('|').map(str::trim)).join(" | ");
            flaw("the client has a space on each side of a pipe", [spaced])
        }
        _ => None,
    }
}

/// `:*` is a wildcard only at the very end, and then it is the only one.
fn in_its_colon(content: &str) -> Option<Flaw> {
    let (start, rest) = content.split_once(":*")?;
    let words: Vec<_> = start.split(' ').map(programs::name_in).collect();
    if rest.is_empty() {
        // The shell's own glob, as in `rm -rf /*`, is often just what is meant.
        let is_a_glob = |word: &str| word != "*" && word.contains(['/', '.']) || programs::takes_files(words[0]);
        let is_meant =
            start.split(' ').enumerate().all(|(position, word)| !word.contains('*') || position > 0 && is_a_glob(word));
        if is_meant && start.ends_with('=') {
            return flaw("`:*` needs a space before what follows, and a value has none", [format!("{start}*")]);
        }
        return flaw("beside `:*`, any other `*` is only text", [format!("{start}*")]).filter(|_| !is_meant);
    }
    let is_a_task = words.iter().any(|word| is_among(TASK_RUNNERS, word)) || start.contains("npm run ");
    let is_an_address = rest.starts_with('/')
        || start.rsplit(' ').next().is_none_or(|last| last.is_empty() || last.contains(['*', '/', '.', '@']));
    let plain = format!("{start} *{}", rest.trim_start_matches('*').replace(":*", " *"));
    flaw("before the end, the colon of `:*` is only text", [plain]).filter(|_| !is_a_task && !is_an_address)
}

/// Whether it has a `.*` that stands for no file's name.
fn has_any_text_as_a_regex(content: &str) -> bool {
    let words: Vec<_> = content.split(' ').collect();
    let takes_files = programs::takes_files(words[0])
        || is_among(". * bat chmod chown code du less more nano open scp source tar vi vim zip", words[0])
        || words[0] == "git" && words.get(1).is_some_and(|inner| is_among("add checkout clean diff restore rm", inner));
    let is_a_regex = |(position, word): (usize, &&str)| {
        let Some((start, rest)) = word.split_once(".*") else { return false };
        // A name can go on after a dot, as `mkfs.*` and `python3.*` do. An option, a subcommand or `sudo` cannot.
        let ends_there = match position {
            0 => !programs::is_unlisted(start) && !start.ends_with(|c: char| c.is_ascii_digit()),
            _ => start.is_empty() || start.starts_with('-') || position == 1 && is_among(WITH_SUBCOMMANDS, words[0]),
        };
        !start.contains(['.', '/', '*', '~']) && (ends_there || !rest.is_empty())
    };
    !takes_files && words.iter().enumerate().any(is_a_regex)
}

/// For a rule that does not hold for its own `example`.
pub(super) fn of_a_redirect(example: &str, rule: &Rule) -> Option<Flaw> {
    Line::read(example, Path::new("")).redirects.first()?;
    let (_, target) = rule.content.as_ref()?.rsplit_once('>')?;
    let target = Some(target.trim()).filter(|own| !own.trim_matches('*').is_empty());
    let path = target.map(|own| format!("Edit({}{own})", if own.starts_with('/') { "/" } else { "" }));
    flaw("the client removes a command's redirects before it tries a rule", path)
}

fn in_a_path(content: &str) -> Option<Flaw> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\$\{?([A-Z_]+)\}?(/.*)"));
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| regex(r"\{([^{}]*,[^{}]*)\}"));
    if let Some(found) = VARIABLE.captures(content) {
        let root = [("HOME", "~"), ("CLAUDE_PROJECT_DIR", ""), ("PWD", "")].into_iter().find(|own| own.0 == &found[1]);
        return flaw("a rule has no variables", root.map(|(_, root)| format!("{root}{}", &found[2])));
    }
    if let Some(choice) = CHOICE.captures(content) {
        let (whole, [words]) = choice.extract();
        return flaw(
            "a rule has no alternatives",
            words.split(',').map(|word| content.replacen(whole, word.trim(), 1)),
        );
    }
    let unquoted = content.trim().trim_matches(['"', '\'']);
    match content {
        _ if content.split('/').any(|name| name == "..") => {
            flaw("`..` in a rule leads nowhere; start it with `//` or `~/`", NO_FORM)
        }
        _ if let Some(rest) = content.strip_prefix("file_path:") => {
            flaw("`file_path:` is taken for a part of the path", [rest])
        }
        _ if let Some(start) = content.strip_suffix(":*") => flaw("`:*` is only for commands", [format!("{start}*")]),
        _ if content.contains(", ") => flaw("a rule has one pattern", content.split(',').map(str::trim)),
        _ if unquoted != content.trim_end() => {
            flaw("its quotes or spaces are taken for a part of the path", [unquoted])
        }
        _ if content.starts_with('^')
            || content.ends_with('$')
            || content.contains('|')
            || content.contains(r".*\.") =>
        {
            let plain = content.trim_start_matches('^').trim_end_matches('$').replace(".*", "*").replace(r"\.", ".");
            flaw("it is a regex, and a rule takes a glob", (!content.contains(['|', '('])).then_some(plain))
        }
        _ => None,
    }
}

/// A single `/` starts from the project, or in the user's settings from their folder.
fn in_its_root(judge: &Judge, rule: &Rule, content: &str) -> Option<Flaw> {
    let rest = content.strip_prefix('/').filter(|rest| !rest.starts_with('/'))?;
    let (root, first) = (judge.anchored(rule, content).roots.remove(0), rest.split('/').next()?);
    let (named, project) = (root.join(first), judge.around.project);
    if named.symlink_metadata().is_ok() || first.contains(['*', '?', '[']) {
        return None;
    }
    let is_absolute = is_among(AT_THE_ROOT, first) || Path::new(content).starts_with(project);
    if rule.written.scope == Scope::User && !is_among(OF_THE_USER, first) && !FOLDERS.records.contains(&first) {
        let instead = if is_absolute { format!("/{content}") } else { format!("//**{content}") };
        return flaw("in the user's settings, a single `/` starts from their own folder", [instead]);
    }
    // A folder that git ignores may yet come to be.
    let may_come = || Ignores::at(&root).matches_folder(&named) || Ignores::at(&named).matches_file(&named.join("a"));
    let cause = format!("a single `/` starts from the project, which has no `{first}`");
    flaw(cause, [format!("/{content}")]).filter(|_| is_absolute && !may_come())
}

/// Some frameworks name folders so, as in `app/[id]`.
fn in_its_brackets(judge: &Judge, rule: &Rule, content: &str) -> Option<Flaw> {
    let anchored = judge.anchored(rule, content);
    let names = anchored.glob.trim_start_matches("**/").split('/').take_while(|name| !name.contains('*'));
    let literal = Vec::from_iter(names).join("/");
    let is_meant = literal.contains('[') && anchored.roots[0].join(&literal).exists();
    flaw("its brackets stand for any one character between them", [content.replace(['[', ']'], "?")])
        .filter(|_| is_meant)
}

fn in_a_domain(content: &str) -> Option<Flaw> {
    let address = content.strip_prefix("domain:").or(content.strip_prefix("url:")).unwrap_or(content);
    let host = address.split_once("://").map_or(address, |(_, rest)| rest).split(['/', ':']).next()?;
    let working = format!("domain:{host}");
    (working != content).then(|| Flaw { cause: "it takes only `domain:` and a host".into(), instead: vec![working] })
}
