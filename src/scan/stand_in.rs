//! A small script in place of the checker or formatter that a hook starts, and which programs may get one.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;

use super::hook::Hook;
use crate::script::{Language, Script};
use crate::util::{files, shell};

/// The file in a world's temporary folder to which each stand-in adds its command line.
pub(crate) const CALLS: &str = "stand-in-calls.txt";

/// The one function that has a stand-in, since JavaScript starts no program to call a service.
pub(super) const FETCH: &str = "fetch";

/// What a script computes with. A stand-in for one of these would replace a part of the hook itself.
const UTILITIES: &str = "awk base64 basename bash bc cat chmod cksum cmp column comm cp cut dash date dd df diff dirname du \
    echo egrep env envsubst expr false fd fgrep file find flock fold gawk gdate getconf ggrep git greadlink grealpath grep \
    gsed gstat gtimeout gzip head hostname iconv id jaq join jq kill ln ls mawk md5 md5sum mkdir mktemp mv nice nl nohup od \
    paste perl pgrep printenv printf ps pwd py readlink realpath rev rg rm rmdir ruby sed seq setsid sh sha1sum sha256sum \
    shasum sleep sort stat stdbuf tac tail tar tee test timeout touch tput tr true tty uname uniq uuidgen wc which whoami \
    xargs xxd yq zsh";
/// A shell that lacks one of these looks for a program of that name.
const BUILT_IN: &str = "declare disown function let local mapfile popd pushd readarray shopt source typeset";
/// These fetch, build or run a whole test suite, which a probe has neither the network nor the time for.
const SLOW: &str = "apt apt-get brew bun bundle bunx cargo composer curl docker dotnet flutter gh go gradle jest just make \
    mise mix mvn npm npx pip pip3 pipx pnpm poetry pytest tsc uv uvx vitest wget yarn";
/// No other system can install these.
const OF_MACOS: &str = "afplay caffeinate launchctl open osascript pbcopy pbpaste say sw_vers terminal-notifier";

#[derive(Clone, Debug, Default)]
pub(crate) struct StandIn {
    pub fails: bool,
    pub output: String,
    /// A call with one of these words starts the hook's own code, and goes on to the real program.
    passes_on: Vec<String>,
}

impl StandIn {
    /// One that passes, and says nothing.
    pub(super) fn for_program(hook: &Hook, program: &str) -> Self {
        let is_started_so = |word: &&String| {
            let has_both = |line: &str| {
                // A file without an ending, such as `check`, is also a plain word.
                let is_a_file = hook.scripts.iter().any(|script| files::name(&script.path) == **word);
                let spelling = if is_a_file && !word.contains('.') { format!("/{word}") } else { (*word).clone() };
                has_word(line, program) && line.contains(&spelling) && !line.trim_start().starts_with('#')
            };
            let is_its_interpreter = |source: &str| source.starts_with("#!") && has_word(first_line(source), program);
            hook.handlers().any(|handler| has_both(&handler.text()))
                || hook.scripts.iter().any(|script| {
                    script.source.lines().any(has_both)
                        || is_its_interpreter(&script.source) && files::name(&script.path) == **word
                })
        };
        Self { passes_on: hook.own_words().iter().filter(is_started_so).cloned().collect(), ..Self::default() }
    }

    pub(super) fn runs_the_hook(&self) -> bool {
        !self.passes_on.is_empty()
    }

    /// A module that puts it in place of `fetch`.
    pub(super) fn module(&self) -> String {
        let (body, status) =
            (json!(if self.output.is_empty() { "{}" } else { &self.output }), if self.fails { 500 } else { 200 });
        format!(
            "globalThis.fetch = async (url) => {{\n  require('fs').appendFileSync('${{tmp}}/{CALLS}', '{FETCH} ' + url + '\\n');\n  \
            return new Response({body}, {{ status: {status} }});\n}};\n"
        )
    }

    pub(super) fn script(&self, program: &str) -> String {
        let name = shell::quote(&files::name(Path::new(program)));
        let mut lines = vec!["#!/bin/sh".to_owned()];
        if self.runs_the_hook() {
            let patterns: Vec<_> = self.passes_on.iter().map(|word| format!("*{}*", shell::quote(word))).collect();
            lines.push(format!("case $* in {})", patterns.join(" | ")));
            lines.push(format!(
                r#"  IFS=:; for d in $PATH; do [ -x "$d"/{name} ] && ! [ "$d"/{name} -ef "$0" ] && exec "$d"/{name} "$@"; done"#
            ));
            lines.push("esac".into());
        }
        lines.push(format!(r#"set -f; echo {name} $* >> "${{tmp}}/{CALLS}""#));
        lines.extend((!self.output.is_empty()).then(|| format!(r"printf '%s\n' {}", shell::quote(&self.output))));
        lines.extend(self.fails.then(|| "exit 1".into()));
        lines.join("\n") + "\n"
    }
}

/// The name of the program in a line of the `CALLS` file.
pub(crate) fn program_in(call: &str) -> &str {
    call.split(' ').next().unwrap_or_default()
}

/// Those that every probe of `hook` has.
pub(super) fn from_the_start(hook: &Hook) -> BTreeMap<String, StandIn> {
    let named = SLOW.split_whitespace().filter(|program| is_named(hook, program) && which::which(program).is_ok());
    named.map(|program| (program.into(), StandIn::for_program(hook, program))).collect()
}

/// Whether a stand-in for `program` leaves the hook itself whole.
pub(super) fn may_replace(hook: &Hook, program: &str) -> bool {
    let is_a_name = program.starts_with(|c: char| c.is_ascii_lowercase());
    let is_a_part = is_among(program, UTILITIES)
        || is_among(program, BUILT_IN)
        || Language::of_interpreter(program).is_some() && !is_among(program, SLOW)
        || hook.own_words().iter().any(|own| own == program)
        || StandIn::for_program(hook, program).runs_the_hook() && which::which(program).is_err();
    is_a_name && !is_a_part && !is_of_another_system(program) && is_named(hook, program)
}

/// Whether a script that starts this program leaves some of its work to that.
#[cfg(feature = "cli")]
pub(crate) fn is_a_checker(name: &str) -> bool {
    ![UTILITIES, BUILT_IN, "["].iter().any(|names| is_among(name, names)) && Language::of_interpreter(name).is_none()
}

#[cfg(feature = "cli")]
pub(crate) fn is_slow(name: &str) -> bool {
    is_among(name, SLOW)
}

/// Whether it is a program that decides on text by a script of its own, which no trace shows.
pub(super) fn is_a_filter(program: &Path) -> bool {
    is_among(&files::name(program), "awk gawk grep jq mawk perl rg ruby sed")
}

pub(super) fn fetches(hook: &Hook) -> bool {
    let is_javascript = |script: &&Script| matches!(script.language, Language::JavaScript | Language::TypeScript);
    hook.scripts.iter().filter(is_javascript).any(|script| script.line_of("fetch(").is_some())
}

pub(super) fn is_of_another_system(program: &str) -> bool {
    is_among(program, OF_MACOS) && !cfg!(target_os = "macos") || program.ends_with(".exe") && !cfg!(windows)
}

/// As against one that some tool on the way looked for.
pub(super) fn is_named(hook: &Hook, program: &str) -> bool {
    hook.handlers().any(|handler| has_word(&handler.text(), program))
        || hook.scripts.iter().any(|script| script.line_of(program).is_some() && has_word(&script.source, program))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).any(|own| own == word)
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn is_among(word: &str, names: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}
