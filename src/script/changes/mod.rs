//! The small ways in which a script can be broken.

mod flow;
mod languages;
mod lists;
mod pattern;
mod shell;
mod variables;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use pattern::{Dialect, Pattern};
use regex::Regex;

use super::{Clue, Language, Script, sample};
use crate::util::syntax::{Node, descendants};

/// Stands in for a pattern that is gone.
const NEVER: &str = "mustfire-never";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Refusal,
    Negation,
    Alternative,
    Threshold,
    Field,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub bytes: Range<usize>,
    pub with: String,
    pub fault: Fault,
    /// Such as "`exit 2` becomes `exit 0`".
    pub what: String,
    pub clue: Clue,
}

#[derive(Default)]
pub(crate) struct Changes {
    pub changes: Vec<Change>,
    /// Where the code is that could not be parsed.
    pub unparsed: Vec<Range<usize>>,
}

/// Some bytes, and what is put there.
type Edit = (Range<usize>, String);

struct Finder<'s> {
    source: &'s str,
    /// The exit codes that mean that it fired.
    refusals: &'s [i32],
    found: Changes,
}

impl Changes {
    pub(crate) fn of(language: Language, source: &str, refusals: &[i32]) -> Self {
        let mut finder = Finder { source, refusals, found: Self::default() };
        let tree = language.parse(source);
        let (damaged, nodes): (Vec<_>, Vec<_>) =
            descendants(tree.root_node()).partition(crate::util::syntax::is_damaged);
        let nodes: Vec<_> = nodes.into_iter().filter(Node::is_named).collect();
        if language == Language::Shell {
            finder.shell(&nodes)
        } else {
            finder.language(language, &nodes)
        }
        finder.decisions(&nodes);
        finder.fields(language);

        let Self { mut changes, mut unparsed } = finder.found;
        unparsed.extend(damaged.iter().map(Node::byte_range));
        unparsed.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        unparsed.dedup_by(|inner, outer| inner.start <= outer.end);
        let comments: Vec<_> = nodes.iter().filter(|node| node.kind() == "comment").map(Node::byte_range).collect();
        changes.retain(|change| !unparsed.iter().chain(&comments).any(|range| range.contains(&change.bytes.start)));
        changes.sort_by(|a, b| (a.bytes.start, a.bytes.end, &a.with).cmp(&(b.bytes.start, b.bytes.end, &b.with)));
        changes.dedup_by(|a, b| (&a.bytes, &a.with) == (&b.bytes, &b.with));
        Self { changes, unparsed }
    }
}

impl<'s> Finder<'s> {
    fn text(&self, node: Node) -> &'s str {
        &self.source[node.byte_range()]
    }

    fn add(&mut self, fault: Fault, bytes: Range<usize>, with: impl Into<String>, what: String, clue: Clue) {
        self.found.changes.push(Change { bytes, with: with.into(), fault, what, clue });
    }

    fn refusal(&mut self, code: Node) {
        if let Some(own) = self.text(code).parse().ok().filter(|code| self.refusals.contains(code)) {
            for other in [1, 0].into_iter().filter(|other| !self.refusals.contains(other)).collect::<Vec<_>>() {
                self.add(
                    Fault::Refusal,
                    code.byte_range(),
                    other.to_string(),
                    format!("exit {own} becomes exit {other}"),
                    Clue::default(),
                );
            }
        }
    }

    fn negation(&mut self, bytes: Range<usize>, with: String) {
        let what = format!("the condition `{}` is negated", brief(&self.source[bytes.clone()]));
        self.add(Fault::Negation, bytes, with, what, Clue::default());
    }

    /// A step of one would be lost on a clock, so it is doubled and halved.
    fn threshold(&mut self, bytes: Range<usize>) {
        let Ok(own) = self.source[bytes.clone()].replace('_', "").parse::<f64>() else { return };
        let is_whole = !self.source[bytes.clone()].contains('.');
        let moves = if is_whole && own < 2.0 { vec![own + 1.0] } else { vec![own * 2.0, own / 2.0] };
        for moved in
            moves.into_iter().map(|moved| if is_whole { moved.floor() } else { moved }).filter(|moved| *moved != own)
        {
            let between = Some(own.midpoint(moved).ceil() as usize).filter(|length| (2..20_000).contains(length));
            let samples =
                between.into_iter().flat_map(|length| ["x".repeat(length), "x\n".repeat(length), length.to_string()]);
            let clue = Clue { samples: samples.collect(), swaps: Vec::new() };
            self.add(
                Fault::Threshold,
                bytes.clone(),
                moved.to_string(),
                format!("the threshold {own} moves to {moved}"),
                clue,
            );
        }
    }

    /// Drops each alternative of the pattern at `bytes`. `whole` takes all of it away, beside its `neighbours` in a list.
    fn pattern(&mut self, bytes: Range<usize>, dialect: Dialect, whole: Option<Edit>, neighbours: &[String]) {
        let pattern = Pattern::new(self.source, bytes.clone(), dialect);
        let swaps = |others: &[String], own: &[String]| {
            own.first()
                .into_iter()
                .flat_map(|own| others.iter().take(64).map(move |other| (other.clone(), own.clone())))
                .collect()
        };
        let alternatives = pattern.alternatives();
        if !alternatives.iter().any(|alternative| alternative.is_outermost)
            && !self.source[bytes.clone()].trim().is_empty()
        {
            let (removal, with) = whole.unwrap_or_else(|| (bytes.clone(), NEVER.into()));
            let what = format!("the pattern `{}` is dropped", brief(&self.source[bytes]));
            let samples = pattern.samples();
            self.add(Fault::Alternative, removal, with, what, Clue { swaps: swaps(neighbours, &samples), samples });
        }
        for alternative in alternatives {
            let others: Vec<_> = alternative.others.iter().take(64).flat_map(|other| sample::matching(other)).collect();
            let clue = Clue {
                samples: sample::matching(&alternative.narrowed),
                swaps: swaps(&others, &sample::matching(&alternative.own)),
            };
            let what = format!("the alternative `{}` is dropped", brief(&self.source[alternative.bytes]));
            self.add(Fault::Alternative, alternative.removal, "", what, clue);
        }
    }

    /// Each entry is its pattern, that pattern's dialect, and the edit that takes the entry out.
    fn list(&mut self, entries: Vec<(Range<usize>, Dialect, Edit)>) {
        let samples = |(bytes, dialect, _): &(Range<usize>, Dialect, _)| {
            Pattern::new(self.source, bytes.clone(), *dialect).samples()
        };
        let neighbours: Vec<_> = entries.iter().take(64).flat_map(samples).collect();
        for (bytes, dialect, removal) in entries {
            self.pattern(bytes, dialect, Some(removal), &neighbours);
        }
    }

    /// A list that is written as one text.
    fn pieces(&mut self, bytes: Range<usize>, is_a_gap: impl Fn(char) -> bool, dialect: Dialect) {
        let (mut entries, mut start) = (Vec::new(), bytes.start);
        for piece in self.source[bytes].split_inclusive(&is_a_gap) {
            let own = start..start + piece.trim_end_matches(&is_a_gap).len();
            entries.push((own.clone(), dialect, (own, NEVER.into())));
            start += piece.len();
        }
        self.list(entries);
    }

    /// A decision is a word in JSON, however the script builds that.
    fn decisions(&mut self, nodes: &[Node]) {
        static DECISION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(?:ecision|behavior)[\\"' :=]{1,8}(deny|block|ask)\b"#).expect("it is valid")
        });
        let mut words: Vec<_> =
            DECISION.captures_iter(self.source).filter_map(|found| Some(found.get(1)?.range())).collect();
        let is_passed_on = |node: &&Node| {
            let holder = node.parent().map_or("", |parent| parent.kind());
            matches!(node.kind(), "string" | "raw_string" | "word")
                && !holder.contains("compar")
                && holder != "binary_expression"
                && holder != "command_name"
        };
        for node in nodes.iter().filter(is_passed_on).filter(|_| self.source.contains("ecision")) {
            let word = self.text(*node).trim_matches(['"', '\'']);
            let start = node.start_byte() + (self.text(*node).len() - word.len()) / 2;
            words.extend(matches!(word, "deny" | "block" | "ask").then_some(start..start + word.len()));
        }
        for bytes in words {
            let own = &self.source[bytes.clone()];
            let other = if own == "block" { "approve" } else { "allow" };
            self.add(Fault::Refusal, bytes, other, format!("`{own}` becomes `{other}`"), Clue::default());
        }
    }

    fn fields(&mut self, language: Language) {
        let starts: Vec<_> = [0].into_iter().chain(self.source.match_indices('\n').map(|(at, _)| at + 1)).collect();
        for field in Script::parse(Path::new(""), language, self.source.into(), None).fields {
            let (key, start) = (field.text.rsplit('.').next().unwrap_or_default(), starts[field.line - 1]);
            let line = self.source[start..].lines().next().unwrap_or_default();
            let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
            let mut places = line
                .match_indices(key)
                .map(|(at, _)| at)
                .filter(|at| !line[at + key.len()..].starts_with(is_in_a_word));
            let read = places
                .clone()
                .find(|at| line[..*at].ends_with(['"', '\'', '.']))
                .map(|at| (at, format!("{key}_renamed")));
            let unpacked = places.find(|at| line[..*at].trim_end().ends_with(['{', ','])).map(|at| {
                let has_a_name = line[at + key.len()..].starts_with(':');
                (at, if has_a_name { format!("{key}_renamed") } else { format!("{key}_renamed: {key}") })
            });
            if let Some((at, with)) = read.or(unpacked).filter(|_| !key.is_empty() && key != "length") {
                let what = format!("the payload field `{}` is renamed", field.text);
                self.add(Fault::Field, start + at..start + at + key.len(), with, what, Clue::default());
            }
        }
    }

    /// Code in another language at `bytes`. A change that would end its quotes is left out.
    fn embedded(&mut self, language: Language, bytes: Range<usize>, quote: &str) {
        let code = &self.source[bytes.clone()];
        let Changes { changes, unparsed } = Changes::of(language, code, self.refusals);
        let shifted = |range: Range<usize>| range.start + bytes.start..range.end + bytes.start;
        let fits = |change: &Change| {
            quote.is_empty()
                || change.with.matches(quote).count() == code[change.bytes.clone()].matches(quote).count()
                || change.with.is_empty()
        };
        self.found.changes.extend(
            changes.into_iter().filter(fits).map(|change| Change { bytes: shifted(change.bytes.clone()), ..change }),
        );
        self.found.unparsed.extend(unparsed.into_iter().map(shifted));
    }
}

/// Whether a variable of this name probably holds an exit code.
fn names_an_exit_code(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "rc" || ["exit", "code", "status", "block", "deny"].iter().any(|word| name.contains(word))
}

/// The start of some code, on one line.
fn brief(code: &str) -> String {
    let line = code.split_whitespace().collect::<Vec<_>>().join(" ");
    // Half a credential would not be masked, so a cut falls between words.
    let cut = line.match_indices(' ').map(|(at, _)| at).find(|at| *at > 70);
    cut.map_or(line.clone(), |at| format!("{} …", &line[..at]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The changed lines, less their indentation.
    fn mutants(language: Language, source: &str) -> Vec<String> {
        let found = Changes::of(language, source, &[2]);
        assert!(found.unparsed.is_empty());
        let changed = |change: &Change| {
            let mutant = [&source[..change.bytes.start], &change.with, &source[change.bytes.end..]].concat();
            assert_eq!(language.errors(&mutant), 0, "{mutant}");
            mutant.lines().find(|line| !source.lines().any(|own| own == *line)).unwrap_or_default().trim().to_owned()
        };
        found.changes.iter().map(changed).collect()
    }

    #[test]
    fn shell_has_every_kind_of_change() {
        let source = r#"c=$(jq -r .tool_input.command)  # exit 2
max=50
list=(aa "b b")
case $c in x*|*y) exit 2;; *z*) echo '{"decision": "block"}';; esac
[[ $c =~ ^(p|q)\ r ]] && f
if [ ${#c} -gt $max ]; then f; fi
grep -qE 'u|v' a || true
python3 -c 'print(1 if "k" in s else 0)'
"#;
        let expected = [
            "c=$(jq -r .tool_input.command_renamed)  # exit 2",
            "max=100",
            "max=25",
            r#"list=( "b b")"#,
            "list=(aa )",
            r#"case $c in *y) exit 2;; *z*) echo '{"decision": "block"}';; esac"#,
            r#"case $c in x*) exit 2;; *z*) echo '{"decision": "block"}';; esac"#,
            r#"case $c in x*|*y) exit 0;; *z*) echo '{"decision": "block"}';; esac"#,
            r#"case $c in x*|*y) exit 1;; *z*) echo '{"decision": "block"}';; esac"#,
            r#"case $c in x*|*y) exit 2;; mustfire-never) echo '{"decision": "block"}';; esac"#,
            r#"case $c in x*|*y) exit 2;; *z*) echo '{"decision": "approve"}';; esac"#,
            r"! [[ $c =~ ^(p|q)\ r ]] && f",
            "[[ $c =~ mustfire-never ]] && f",
            r"[[ $c =~ ^(q)\ r ]] && f",
            r"[[ $c =~ ^(p)\ r ]] && f",
            "if ! [ ${#c} -gt $max ]; then f; fi",
            "! grep -qE 'u|v' a || true",
            "grep -qE 'v' a || true",
            "grep -qE 'u' a || true",
            r#"python3 -c 'print(1 if "mustfire-never" in s else 0)'"#,
            r#"python3 -c 'print(1 if not ("k" in s) else 0)'"#,
        ];
        let (mut found, mut expected) = (mutants(Language::Shell, source), expected.map(String::from));
        found.sort();
        expected.sort();
        pretty_assertions::assert_eq!(found, expected);
    }

    #[test]
    fn python_has_every_kind_of_change() {
        let source = r#"c = json.load(sys.stdin)["prompt"]
RULES = [(r"a|b", "why"), ("c", "why")]
run(["git", "status"])
if c.endswith((".x", ".y")):
    sys.exit(2)
big = len(c) > 10
out("deny", "permissionDecision")
"#;
        let expected = [
            r#"c = json.load(sys.stdin)["prompt_renamed"]"#,
            r#"RULES = [(r"b", "why"), ("c", "why")]"#,
            r#"RULES = [(r"a", "why"), ("c", "why")]"#,
            r#"RULES = [(r"a|b", "why"), ]"#,
            r#"if not (c.endswith((".x", ".y"))):"#,
            r#"if c.endswith((".y",)):"#,
            r#"if c.endswith((".x", )):"#,
            "sys.exit(0)",
            "sys.exit(1)",
            "big = len(c) > 20",
            "big = len(c) > 5",
            r#"out("allow", "permissionDecision")"#,
        ];
        pretty_assertions::assert_eq!(mutants(Language::Python, source), expected);
    }

    #[test]
    fn a_pattern_is_found_however_it_reaches_the_match() {
        let python = [
            r#"P="aa|bb"; re.search(P,c)"#,
            r#"P={"aa":"no","bb":"no"}; any(p in c for p in P)"#,
            r#"P={"aa":"no","bb":"no"}; P.get(word)"#,
            r#"FOR_ANOTHER_FILE={"aa":"no","bb":"no"}"#,
            "def check(p,why): re.search(p,c)\ncheck('aa','no'); check('bb','no')",
            r#"P=["aa","bb"]; P.append(more); any(p in c for p in P); "\n".join(P)"#,
            "def rules(): return ['aa','bb']\nany(p in c for p in rules())",
            r#"P=config.get("blocked",["aa","bb"]); any(p in c for p in P)"#,
            r#"P="aa bb".split(); any(p in c for p in P)"#,
            r#"P=[{"name":"One","pattern":"aa"},{"name":"Two","pattern":"bb"}]"#,
        ];
        let javascript = [
            "const P=Object.freeze(['aa','bb']); P.some(p=>c.includes(p))",
            "const P='aa|bb'; new RegExp(P)",
            "new RegExp(`aa|bb`)",
            "new RegExp(String.raw`aa|bb`)",
            "const P=new Map([['aa','no'],['bb','no']]); P.has(c)",
            "const P={aa:'no',bb:'no'}; P[word]",
            "const P=config.blocked||['aa','bb']; P.some(p=>c.includes(p))",
        ];
        let shell = [
            "check() { local p=$1; grep -qE \"$p\"; }; check 'aa' no; check 'bb' no",
            "B='aa|bb'; grep -qE \"$B\\$\"",
            "B='aa|bb'; [[ $c =~ ^$B ]]",
            "B='aa bb'; for p in $B; do [[ $c == *\"$p\"* ]]; done",
            "FOR_ANOTHER_FILE='aa|bb'",
            "grep --extended-regexp 'aa|bb'",
            "grep -iqe aa -e bb",
            "while read -r p; do [[ $c == *\"$p\"* ]]; done <<E\naa\nbb\nE\n",
            "P[\"aa\"]=no; P[\"bb\"]=no",
            "[[ $c == @(aa|bb) ]]",
            "awk '/aa|bb/ {f=1}'",
            "jq 'IN(\"aa\", \"bb\")'",
            "python3 - \"$c\" <<'E'\nre.search('aa|bb', c)\nE\n",
        ];
        let all = [(Language::Python, &python[..]), (Language::JavaScript, &javascript), (Language::Shell, &shell)];
        let mut wrong = Vec::new();
        for (language, source) in all.iter().flat_map(|(language, all)| all.iter().map(|source| (*language, *source))) {
            let changes = Changes::of(language, source, &[2]).changes.into_iter();
            let samples =
                changes.filter(|change| change.fault == Fault::Alternative).flat_map(|change| change.clue.samples);
            let samples: std::collections::BTreeSet<_> =
                samples.filter(|sample| ["aa", "bb", "no"].contains(&&**sample)).collect();
            wrong.extend((!samples.iter().eq(["aa", "bb"])).then(|| format!("{source} => {samples:?}")));
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn a_default_and_a_command_line_are_no_patterns() {
        let source = r#"name = os.getenv("N", "unknown"); name in known; run("git diff".split())"#;
        assert_eq!(mutants(Language::Python, source), [""; 0]);
    }

    #[test]
    fn a_bar_in_plain_text_is_no_alternative() {
        let source = r#"P = ["curl|sh"]; any(p in c for p in P)"#;
        assert_eq!(mutants(Language::Python, source), ["P = []; any(p in c for p in P)"]);
    }

    #[test]
    fn a_threshold_is_found_behind_a_default_or_a_key() {
        for (language, source) in [
            (Language::Python, r#"M = int(os.environ.get("M", "10")); len(c) > M"#),
            (Language::Python, r#"C = {"max": 10}; len(c) > C["max"]"#),
            (Language::JavaScript, "const M = Number(process.env.M || 10); c.length > M"),
            (Language::JavaScript, "const C = {max: 10}; c.length > C.max"),
            (Language::Shell, "M=$((10*3)); [ ${#c} -gt $M ]"),
        ] {
            assert_eq!(mutants(language, source), ["20", "5"].map(|moved| source.replace("10", moved)));
        }
    }

    #[test]
    fn javascript_has_every_kind_of_change() {
        let source = r#"const { prompt } = JSON.parse(readFileSync(0));
const MAX = 0.5, rules = [{ id: 'one', re: /a/ }, { id: 'two', re: /b/i }];
if (n >= MAX) process.exitCode = 2;
prompt.replace(/x/, '').includes('y');
"#;
        let expected = [
            "const { prompt_renamed: prompt } = JSON.parse(readFileSync(0));",
            "const MAX = 0.25, rules = [{ id: 'one', re: /a/ }, { id: 'two', re: /b/i }];",
            "const MAX = 1, rules = [{ id: 'one', re: /a/ }, { id: 'two', re: /b/i }];",
            "const MAX = 0.5, rules = [ { id: 'two', re: /b/i }];",
            "const MAX = 0.5, rules = [{ id: 'one', re: /a/ }, ];",
            "if (!(n >= MAX)) process.exitCode = 2;",
            "if (n >= MAX) process.exitCode = 0;",
            "if (n >= MAX) process.exitCode = 1;",
            "prompt.replace(/x/, '').includes('mustfire-never');",
        ];
        pretty_assertions::assert_eq!(mutants(Language::JavaScript, source), expected);
    }
}
