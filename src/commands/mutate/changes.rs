//! The small ways in which a script can be broken.

use std::collections::HashMap;
use std::ops::Range;

use crate::script::{Clue, Condition, ExitNumber, Opposite, Pattern, Script, Spot};

/// Stands in for a pattern that is gone.
const NEVER: &str = "mustfire-never";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChangeKind {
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
    pub kind: ChangeKind,
    /// Such as "`exit 2` becomes `exit 0`".
    pub what: String,
    pub clue: Clue,
    /// Which of the script's patterns it drops, or drops a part of.
    pub pattern: Option<usize>,
}

/// Every change to `script`, in the order of its source. `refusals` are the exit codes which mean that it fired.
pub(crate) fn of(script: &Script, refusals: &[i32]) -> Vec<Change> {
    let source = script.source.as_str();
    let mut changes = without_each_pattern(script);
    changes.extend(script.exit_codes.iter().flat_map(|number| other_exit_codes(number, refusals)));
    changes.extend(script.decisions.iter().map(|word| approval(source, word)));
    changes.extend(script.conditions.iter().map(|condition| negation(source, condition)));
    changes.extend(script.thresholds.iter().flat_map(|number| moved_thresholds(source, number)));
    changes.extend(script.fields.iter().filter_map(|field| renaming(source, field)));

    let is_code = |at: usize| !script.unparsed.iter().chain(&script.comments).any(|bytes| bytes.contains(&at));
    changes.retain(|change| is_code(change.bytes.start));
    changes.sort_by(|a, b| (a.bytes.start, a.bytes.end, &a.with).cmp(&(b.bytes.start, b.bytes.end, &b.with)));
    changes.dedup_by(|a, b| (&a.bytes, &a.with) == (&b.bytes, &b.with));
    changes
}

impl Change {
    fn new(kind: ChangeKind, bytes: &Range<usize>, with: impl ToString, what: String) -> Self {
        Self { bytes: bytes.clone(), with: with.to_string(), kind, what, clue: Clue::default(), pattern: None }
    }
}

fn other_exit_codes(ExitNumber { code, bytes }: &ExitNumber, refusals: &[i32]) -> Vec<Change> {
    let others = [1, 0].into_iter().filter(|other| refusals.contains(code) && !refusals.contains(other));
    others
        .map(|other| Change::new(ChangeKind::Refusal, bytes, other, format!("exit {code} becomes exit {other}")))
        .collect()
}

fn approval(source: &str, word: &Range<usize>) -> Change {
    let own = &source[word.clone()];
    let other = if own == "block" { "approve" } else { "allow" };
    Change::new(ChangeKind::Refusal, word, other, format!("`{own}` becomes `{other}`"))
}

fn negation(source: &str, Condition { bytes, opposite }: &Condition) -> Change {
    let own = &source[bytes.clone()];
    let with = match opposite {
        Opposite::Between(before, after) => format!("{before}{own}{after}"),
        Opposite::Without(not) => own.replacen(not, "", 1),
    };
    Change::new(ChangeKind::Negation, bytes, with, format!("the condition `{}` is negated", brief(own)))
}

/// A step of one would be lost on a clock, so it is doubled and halved.
fn moved_thresholds(source: &str, number: &Range<usize>) -> Vec<Change> {
    let written = &source[number.clone()];
    let Ok(own) = written.replace('_', "").parse::<f64>() else { return Vec::new() };
    let moves = match written.contains('.') {
        true => vec![own * 2.0, own / 2.0],
        false if own < 2.0 => vec![own + 1.0],
        false => vec![own * 2.0, (own / 2.0).floor()],
    };
    let change = |moved: f64| {
        let mut change =
            Change::new(ChangeKind::Threshold, number, moved, format!("the threshold {own} moves to {moved}"));
        let between = own.midpoint(moved).ceil() as usize;
        if (2..20_000).contains(&between) {
            change.clue.samples = vec!["x".repeat(between), "x\n".repeat(between), between.to_string()];
        }
        change
    };
    moves.into_iter().filter(|moved| *moved != own).map(change).collect()
}

fn without_each_pattern(script: &Script) -> Vec<Change> {
    let mut samples_of_lists = HashMap::<_, Vec<_>>::new();
    for pattern in script.patterns.iter().filter(|pattern| pattern.list.is_some()) {
        samples_of_lists.entry(pattern.list).or_default().extend(pattern.samples());
    }
    let neighbours = |pattern: &Pattern| samples_of_lists.get(&pattern.list).map_or(&[][..], Vec::as_slice);
    let mut changes = Vec::new();
    for (index, pattern) in script.patterns.iter().enumerate() {
        let own = without_its_parts(&script.source, pattern, neighbours(pattern));
        changes.extend(own.into_iter().map(|change| Change { pattern: Some(index), ..change }));
    }
    changes
}

/// Drops each alternative of `pattern`, and all of it unless those add up to that.
fn without_its_parts(source: &str, pattern: &Pattern, neighbours: &[String]) -> Vec<Change> {
    let (written, alternatives) = (&source[pattern.bytes.clone()], pattern.alternatives());
    let mut changes = Vec::new();
    if !alternatives.iter().any(|alternative| alternative.is_outermost) && !written.trim().is_empty() {
        let (bytes, with) = match &pattern.entry {
            Some(entry) => {
                (&entry.bytes, entry.survivor.clone().map_or(String::new(), |kept| format!("{},", &source[kept])))
            }
            None => (&pattern.bytes, NEVER.into()),
        };
        let what = format!("the pattern `{}` is dropped", brief(written));
        changes
            .push(Change { clue: pattern.clue(neighbours), ..Change::new(ChangeKind::Alternative, bytes, with, what) });
    }
    for alternative in alternatives {
        let what = format!("the alternative `{}` is dropped", brief(&source[alternative.bytes.clone()]));
        changes.push(Change {
            clue: alternative.clue(),
            ..Change::new(ChangeKind::Alternative, &alternative.removal, "", what)
        });
    }
    changes
}

fn renaming(source: &str, field: &Spot) -> Option<Change> {
    let key = field.text.rsplit('.').next().filter(|key| !key.is_empty() && *key != "length")?;
    let start: usize = source.split_inclusive('\n').take(field.line - 1).map(str::len).sum();
    let line = source[start..].lines().next()?;
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    let places =
        || line.match_indices(key).map(|(at, _)| at).filter(|at| !line[at + key.len()..].starts_with(is_in_a_word));
    let (at, with) = match places().find(|at| line[..*at].ends_with(['"', '\'', '.'])) {
        Some(read) => (read, format!("{key}_renamed")),
        None => {
            let unpacked = places().find(|at| line[..*at].trim_end().ends_with(['{', ',']))?;
            let has_a_name = line[unpacked + key.len()..].starts_with(':');
            (unpacked, if has_a_name { format!("{key}_renamed") } else { format!("{key}_renamed: {key}") })
        }
    };
    let what = format!("the payload field `{}` is renamed", field.text);
    Some(Change::new(ChangeKind::Field, &(start + at..start + at + key.len()), with, what))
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
    use crate::script::Language;

    fn read(language: Language, source: &str) -> Script {
        Script::parse("".as_ref(), language, source.into(), None)
    }

    /// The changed lines, less their indentation.
    fn mutants(language: Language, source: &str) -> Vec<String> {
        let script = read(language, source);
        assert!(script.unparsed.is_empty());
        let changed = |change: &Change| {
            let mutant = [&source[..change.bytes.start], &change.with, &source[change.bytes.end..]].concat();
            assert_eq!(language.errors(&mutant), 0, "{mutant}");
            mutant.lines().find(|line| !source.lines().any(|own| own == *line)).unwrap_or_default().trim().to_owned()
        };
        of(&script, &[2]).iter().map(changed).collect()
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
            let changes = of(&read(language, source), &[2]).into_iter();
            let samples =
                changes.filter(|change| change.kind == ChangeKind::Alternative).flat_map(|change| change.clue.samples);
            let samples: std::collections::BTreeSet<_> =
                samples.filter(|sample| ["aa", "bb", "no"].contains(&&**sample)).collect();
            wrong.extend((!samples.iter().eq(["aa", "bb"])).then(|| format!("{source} => {samples:?}")));
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn inline_code_is_read_as_the_shell_unquotes_it() {
        let source = r#"python3 -c "print(1 if c in (\"aa\", \"bb\") else 0)""#;
        let expected = [
            r#"python3 -c "print(1 if not (c in (\"aa\", \"bb\")) else 0)""#,
            r#"python3 -c "print(1 if c in (\"bb\",) else 0)""#,
            r#"python3 -c "print(1 if c in (\"aa\", ) else 0)""#,
        ];
        pretty_assertions::assert_eq!(mutants(Language::Shell, source), expected);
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
