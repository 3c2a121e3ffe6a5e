//! What the client knows of programs. The lists are those that were seen; of any other program nothing is known.

use super::line::Word;

/// A program that starts another.
struct Wrapper {
    name: &'static str,
    /// The options that it is seen through: those without a value, and those with one.
    flags: &'static str,
    options: &'static str,
    /// How many words stand between those and the program.
    operands: usize,
    /// The option after which the command is one string.
    script: &'static str,
}

const fn wrapper(name: &'static str, flags: &'static str, options: &'static str) -> Wrapper {
    Wrapper { name, flags, options, operands: 0, script: "" }
}

#[rustfmt::skip]
static WRAPPERS: [Wrapper; 26] = [
    wrapper("builtin", "", ""),
    wrapper("command", "-p", ""),
    wrapper("doas", "-n", "-u"),
    wrapper("exec", "-c -l", "-a"),
    wrapper("ionice", "-t", "-c -n"),
    wrapper("ltrace", "-f -c", "-o -e"),
    wrapper("nice", "", "-n"),
    wrapper("nocorrect", "", ""),
    wrapper("noglob", "", ""),
    wrapper("nohup", "", ""),
    wrapper("nsenter", "-a -m -u -i -n -p", "-t"),
    wrapper("pkexec", "", "--user"),
    wrapper("setsid", "-f -w", ""),
    wrapper("stdbuf", "-oL -o0 -eL -e0 -i0", ""),
    wrapper("strace", "-f -c", "-o -e -s"),
    wrapper("sudo", "-E -H -n -i -s -S -b -k", "-u -g"),
    wrapper("time", "-p", ""),
    wrapper("unshare", "-m -u -i -n -p -U -r -f", ""),
    wrapper("watch", "-d -t", "-n"),
    wrapper("xargs", "-0 -r -t", "-I -n -P -L -d"),
    Wrapper { script: "-S", ..wrapper("env", "-i -0", "-u -C") },
    Wrapper { script: "-c", ..wrapper("script", "", "") },
    Wrapper { operands: 1, ..wrapper("chrt", "-f -r -o -b -i", "") },
    Wrapper { operands: 1, ..wrapper("taskset", "-c -a", "") },
    Wrapper { operands: 1, ..wrapper("timeout", "--foreground --preserve-status -v", "-s -k --signal --kill-after") },
    Wrapper { operands: 1, script: "-c", ..wrapper("flock", "-n -s -x", "-w -E") },
];

/// An allow rule looks past these.
pub(super) const HARMLESS_WRAPPERS: &str = "timeout time nice nohup stdbuf command builtin noglob";
pub(super) const HARMLESS_VARIABLES: &str = "ANTHROPIC_API_KEY BLOCKSIZE BLOCK_SIZE CGO_ENABLED CHARSET CI CLICOLOR \
    CLICOLOR_FORCE COLORTERM COLUMNS DEBIAN_FRONTEND FORCE_COLOR GCC_COLORS GIT_TERMINAL_PROMPT GO111MODULE GOARCH \
    GOEXPERIMENT GOOS GREP_COLOR GREP_COLORS LANG LANGUAGE LC_ALL LC_CTYPE LC_TIME LINES LSCOLORS LS_COLORS NODE_ENV \
    NO_COLOR PYTEST_DEBUG PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG \
    TERM TIME_STYLE TZ";

/// Each operand is a file that they read.
const READERS: &str = "base64 cat cd cmp column comm cut diff expand file find fmt fold head hexdump ls md5sum nl numfmt od \
    paste pr rev sha1sum sha256sum sort stat strings tac tail tsort unexpand uniq wc";
/// The same, but for a first one that is a pattern or a program.
const SEARCHERS: &str = "awk egrep fgrep gawk grep jq rg sed";
const WRITERS: &str = "cp mkdir mv rm rmdir tee touch";
/// They run without a rule, and their operands are not taken for files.
const HARMLESS: &str = "basename cal date df dirname du echo expr false fd free groups history hostname id ifconfig \
    locale lsof man netstat nproc pgrep printf ps pwd readlink realpath seq sleep ss test tput tr tree true type uname \
    uptime which whoami";
/// No rule for a part of a line allows these, since they run text.
pub(super) const EVALUATORS: &str = ". alias coproc eval source trap";
/// The client sees neither a program nor a file in their arguments.
const OPAQUE: &str = "ack ag arch aws b2sum base32 bash bat bun bundle bunx busybox bwrap bzip2 caffeinate cargo chgrp chmod chown \
    chronic chroot cksum code conda cross-env csplit curl dd deno direnv docker dotenv export fakeroot firejail gcc gdb gh \
    git go gosu gtimeout gunzip gzip helm hyperfine iconv install java join kubectl less ln make mawk md5 mise more nano \
    nawk node npm npx open openssl parallel patch perf perl php pip pipenv pipx pnpm poetry python python3 rake rsync \
    ruby runuser scp screen sh sha224sum sha512sum shasum shred split sqlite3 ssh su sum tar terraform tmux truncate \
    unlink unzip uv uvx valgrind vi view vim wget xvfb-run xxd xz yarn yq zcat zgrep zip zsh";
const READ_ONLY_IN_GIT: &str = "blame cat-file describe diff for-each-ref grep log ls-files ls-remote merge-base rev-list \
    rev-parse shortlog show status";

pub(super) fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

/// What a rule sees of a program's path.
pub(super) fn name_in(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or_default();
    name.strip_suffix(".exe").unwrap_or(name)
}

/// Whether it may be a wrapper or a file command that was never seen. A script is neither.
pub(super) fn is_unlisted(program: &str) -> bool {
    let name = name_in(program);
    name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        && ![READERS, SEARCHERS, WRITERS, HARMLESS, EVALUATORS, OPAQUE].iter().any(|list| is_among(list, name))
        && WRAPPERS.iter().all(|wrapper| wrapper.name != name)
}

pub(super) fn takes_files(name: &str) -> bool {
    [READERS, SEARCHERS, WRITERS].iter().any(|list| is_among(list, name))
}

/// What a wrapper starts.
pub(super) struct Wrapped<'w> {
    pub words: &'w [Word],
    /// Those words are one string, which is a command line.
    pub is_a_script: bool,
    /// The wrapper has an option that was never seen.
    pub is_uncertain: bool,
}

/// `None` where `words` do not start with a wrapper that starts something.
pub(super) fn unwrapped(words: &[Word]) -> Option<Wrapped<'_>> {
    let wrapper = WRAPPERS.iter().find(|own| words.first().is_some_and(|first| own.name == name_in(&first.value)))?;
    let (mut at, mut operands, mut is_uncertain) = (1, wrapper.operands, false);
    loop {
        let word = words.get(at)?.value.as_str();
        let has_its_value = |option: &str| word.starts_with(option) && word != option;
        match word {
            "-v" | "-V" if wrapper.name == "command" => return None,
            _ if !word.is_empty() && word == wrapper.script => {
                return Some(Wrapped { words: words.get(at + 1..at + 2)?, is_a_script: true, is_uncertain });
            }
            _ if is_among(wrapper.options, word) => at += 1,
            _ if word.starts_with('-') => {
                let is_a_number = word[1..].parse::<u8>().is_ok();
                is_uncertain |= !(word == "--" || is_a_number || is_among(wrapper.flags, word))
                    && !wrapper.options.split_whitespace().any(has_its_value);
            }
            _ if word.contains('=') && ["env", "sudo"].contains(&wrapper.name) => {}
            _ if operands > 0 => operands -= 1,
            _ if wrapper.name == "script" => return None,
            _ => {
                let is_a_script = wrapper.name == "watch" && at + 1 == words.len();
                return Some(Wrapped { words: &words[at..], is_a_script, is_uncertain });
            }
        }
        at += 1;
    }
}

/// The files that a command names.
#[derive(Default)]
pub(super) struct Files<'w> {
    pub read: Vec<&'w Word>,
    pub written: Vec<&'w Word>,
}

pub(super) fn files_of(words: &[Word]) -> Files<'_> {
    let Some((program, arguments)) = words.split_first() else { return Files::default() };
    let (name, arguments) = match (program.value.as_str(), arguments.first().map(|word| word.value.as_str())) {
        ("git", Some(inner @ ("diff" | "grep"))) => (inner, &arguments[1..]),
        (name, _) => (name, arguments),
    };
    let operands = operands_of(name, arguments);
    match name {
        "cp" | "mv" => Files { read: operands[..operands.len().saturating_sub(1)].to_vec(), written: operands },
        "sed" if !is_read_only(words) => Files { read: operands.clone(), written: operands },
        _ if is_among(WRITERS, name) => Files { read: Vec::new(), written: operands },
        _ if takes_files(name) => Files { read: operands, written: Vec::new() },
        _ => Files::default(),
    }
}

fn operands_of<'w>(name: &str, arguments: &'w [Word]) -> Vec<&'w Word> {
    let with_a_value = match name {
        "cut" | "paste" | "sort" | "column" => "-d -t -k -f -c -s",
        "awk" | "gawk" => "-e -F -v",
        _ if is_among(SEARCHERS, name) => "-e --regexp --expression -A -B -C -m -g -t --include --exclude --glob",
        _ => "",
    };
    let gives_the_pattern = |word: &Word| ["-e", "-f", "--file", "--regexp"].contains(&option_in(&word.value));
    let mut lacks_its_pattern = is_among(SEARCHERS, name) && (name == "jq" || !arguments.iter().any(gives_the_pattern));
    let (mut operands, mut previous, mut has_had_an_option) = (Vec::new(), "", false);
    for word in arguments {
        let is_an_option = word.value.starts_with('-') && !word.value.starts_with("--file=");
        let is_a_value =
            is_among(with_a_value, previous) || name == "find" && has_had_an_option && previous != "-newer";
        if !is_an_option && !is_a_value && !std::mem::take(&mut lacks_its_pattern) {
            operands.push(word);
        }
        (previous, has_had_an_option) = (&word.value, has_had_an_option || is_an_option);
    }
    operands
}

fn option_in(word: &str) -> &str {
    word.split('=').next().unwrap_or_default()
}

/// Whether its options make the client ask, whatever prefix is allowed.
pub(super) fn outruns_any_rule(words: &[Word]) -> bool {
    let is_a_copy = words.first().is_some_and(|first| is_among("cp mv", &first.value));
    is_a_find_that_acts(words) || is_a_copy && words.iter().any(|word| word.value.starts_with('-'))
}

/// Whether `find` is told to run or to change something.
fn is_a_find_that_acts(words: &[Word]) -> bool {
    let acts =
        |word: &Word| ["-exec", "-delete", "-ok", "-fprint", "-fls"].iter().any(|own| word.value.starts_with(own));
    words.first().is_some_and(|first| first.value == "find") && words.iter().any(acts)
}

/// Whether it runs without a rule, given that its files are in a working folder.
pub(super) fn is_read_only(words: &[Word]) -> bool {
    let plain: Vec<_> = words.iter().map(|word| word.value.as_str()).collect();
    let has = |options: &str| plain.iter().any(|word| is_among(options, option_in(word)));
    let only_options = |words: &[&str]| words.iter().all(|word| word.starts_with('-'));
    match plain[..] {
        ["git", "branch" | "tag" | "remote", ref rest @ ..] => {
            only_options(rest) && !has("-d -D -m -M -c -C -f -u --delete --unset-upstream") || has("-l --list")
        }
        ["git", "stash", "list" | "show", ..] | ["git", "worktree", "list", ..] | ["git", "config", "--get", ..] => {
            true
        }
        ["git", "reflog", ref rest @ ..] => only_options(rest),
        ["git", inner, ..] => is_among(READ_ONLY_IN_GIT, inner) && !has("--output"),
        ["docker", "ps" | "images" | "logs" | "inspect", ..] | ["ip", "addr"] => true,
        ["node", "-v"] | ["node" | "python" | "python3", "--version"] => true,
        ["xargs", "echo" | "printf" | "grep" | "wc" | "head" | "tail", ..] => true,
        ["sed", "-n", script, ..] => script.chars().all(|c| c.is_ascii_digit() || ",;p".contains(c)) && !has("-i"),
        ["sed", script] => script.starts_with("s/"),
        ["sed" | "awk" | "gawk", ..] | [] => false,
        ["find", ..] => !is_a_find_that_acts(words),
        ["jq", ..] => !plain.iter().any(|word| word.contains("env")),
        ["arch" | "uniq" | "hostname", ref rest @ ..] => only_options(rest),
        ["sort" | "tree", ..] => !has("-o --output"),
        ["rg" | "fd", ..] => !has("--pre --exec --exec-batch"),
        ["date", ..] => !has("-s --set"),
        ["printf", ..] => !has("-v"),
        [name, ..] => [READERS, SEARCHERS, HARMLESS].iter().any(|list| is_among(list, name)),
    }
}

/// Whether it runs without a rule where edits are accepted.
pub(super) fn only_edits(words: &[Word]) -> bool {
    match words.first().map_or("", |first| first.value.as_str()) {
        "cp" | "mkdir" | "rm" | "rmdir" | "touch" => true,
        "sed" => words.iter().any(|word| word.value == "-i"),
        _ => false,
    }
}
