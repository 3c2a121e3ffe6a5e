//! A pattern that its own engine cannot match with.

use std::sync::LazyLock;

use regex::Regex;

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::trace::{Relation, Trace};

pub(super) static RULE: Rule = Rule {
    code: "dead-pattern",
    meaning: "`grep` and `[[ =~ ]]` have no lookahead and no `\\d`, and a pattern that they cannot read matches nothing. \
        The hook's other rules still work, so nobody notices.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

static ONLY_PERL_HAS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[^\\])(?:\\\\)*(\(\?<?[=!:a-z]|\\[dD])").expect("it is valid"));

/// Whether the shell test at `step` failed on its pattern, or missed a text that the pattern was written to match.
pub(in crate::scan) fn is_a_dead_pattern(trace: &Trace, step: usize) -> bool {
    let Some(comparison) = trace.steps[step].comparison.as_ref().filter(|_| trace.point(step).words.is_some()) else {
        return false;
    };
    let (Relation::Regex(flags), Some(subject)) = (&comparison.relation, &comparison.subject) else { return false };
    let is_in_perls_syntax = |pattern: &str| {
        !flags.contains(['p', 'b']) && ONLY_PERL_HAS.is_match(pattern) || flags.contains('b') && pattern.contains(r"\d")
    };
    match trace.steps[step].status {
        Some(2) => true,
        Some(1) if comparison.patterns.iter().any(|pattern| is_in_perls_syntax(pattern)) => {
            !trace.point(step).test().is_some_and(|test| test.is_negated)
                && comparison.matching(subject).is_some_and(is_in_perls_syntax)
        }
        _ => false,
    }
}

fn find(hook: &Hook) -> Vec<Finding> {
    let mut findings = Vec::<Finding>::new();
    let mut patterns = Vec::new();
    // Where the same input is refused by another rule, nothing gets through. Such runs come last.
    let mut probes: Vec<_> = hook.real_probes().collect();
    probes.sort_by_key(|probed| probed.fired());
    for probed in probes {
        let Some(trace) = &probed.trace else { continue };
        for step in trace.own().filter(|step| is_a_dead_pattern(trace, *step)) {
            let Some(comparison) =
                trace.steps[step].comparison.as_ref().filter(|own| !patterns.contains(&&own.patterns))
            else {
                continue;
            };
            patterns.push(&comparison.patterns);
            let pattern = comparison.patterns.join("` or `");
            let message = match ONLY_PERL_HAS.captures(&pattern) {
                Some(found) => format!(
                    "`{}` is Perl's syntax, which this test lacks, so `{pattern}` misses what it is meant for",
                    &found[1]
                ),
                None => format!("this test cannot read the pattern `{pattern}`, so it never matches"),
            };
            let fix = "Write it in POSIX syntax, with `[0-9]` for `\\d` and a second test for a lookahead.";
            let is_the_hooks_own = !probed.probe.setup.is_contrived() && hook.is_a_rule(trace, step);
            let finding = Finding::new(severity(!probed.fired() && is_the_hooks_own), RULE.code, message, fix);
            let (test, written) = (trace.place(step), hook.place_of_pattern(comparison));
            findings.push(probed.shows(match written.filter(|written| *written != test) {
                Some((file, line)) => finding.at(file, line).also_at(&test.0, test.1, "it is used here"),
                None => finding.at(test.0, test.1),
            }));
        }
    }
    findings
}
