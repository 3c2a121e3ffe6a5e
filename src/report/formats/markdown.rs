//! A validation card for each instrument, to keep beside it.

use super::sheet::{self, Sheet, Shown};
use crate::report::text::inert;
use crate::report::{Report, guardrail};
use crate::util::text::in_one_line;

/// GitHub drops a job summary of over 1 MiB whole.
const LONGEST_SUMMARY: usize = 900 << 10;
/// And it refuses a comment of over 64 kB.
const MOST_CHANGES: usize = 150;

pub(crate) fn markdown(report: &Report) -> String {
    cards(report).into_iter().fold(overview(report), |page, (_, card)| page + "\n#" + &card)
}

/// As many of the cards as a job summary has room for.
pub(crate) fn summary(report: &Report) -> String {
    let (mut page, cards) = (overview(report), cards(report));
    let mut shown = 0;
    for (_, card) in &cards {
        if page.len() + card.len() < LONGEST_SUMMARY {
            page += &format!("\n#{card}");
            shown += 1;
        }
    }
    page.extend((shown < cards.len()).then(|| format!("\nShowing {shown} of {} cards.\n", cards.len())));
    page
}

/// Each with its name.
pub(crate) fn cards(report: &Report) -> Vec<(String, String)> {
    let mut of_the_run = super::of_the_run(report);
    // The changes have their table.
    of_the_run.drain(..report.changes.as_ref().map_or(0, Vec::len));
    let examined = sheet::all(report, &of_the_run)
        .into_iter()
        .filter(|sheet| !sheet.verdicts.is_empty() || !sheet.findings.is_empty());
    examined.map(|sheet| (sheet.name.into(), card(&sheet))).collect()
}

fn overview(report: &Report) -> String {
    let of_the_run = super::of_the_run(report);
    let guardrails = report
        .guardrails
        .iter()
        .map(|own| vec![own.name.clone(), own.state.to_string(), own.kind.to_string(), own.place(), own.remarks()]);
    let others = sheet::all(report, &of_the_run).into_iter().filter(|sheet| sheet.state.is_none() && sheet.is_news());
    let others = others.map(|sheet| vec![sheet.name.into(), verdicts(&sheet), sheet.findings.len().to_string()]);
    let stale = report.exempt.iter().filter(|entry| entry.covers_nothing());
    let lines = [format!("{} (exit {})", report.outcome().0, u8::from(report.exit))]
        .into_iter()
        .chain((!report.guardrails.is_empty()).then(|| guardrail::total(&report.guardrails)))
        .chain(super::terminal::summary(report))
        .chain(stale.map(|entry| format!("exempt, not proven: {}: {}", entry.hook, entry.reason)))
        .chain(report.notes.clone());
    format!(
        "# mustfire\n\n{}{}{}{}",
        list(lines),
        changes(report),
        table(&["Guardrail", "State", "Kind", "Where", "Why"], guardrails),
        table(&["Also in this report", "Verdict", "Findings"], others)
    )
}

/// For a comment on a pull request.
fn changes(report: &Report) -> String {
    let changes = report.changes.as_deref().unwrap_or_default();
    let rows = changes.iter().take(MOST_CHANGES).map(|change| {
        let (weakens, about) = (if change.weakens { "yes" } else { "no" }, in_one_line(&change.about, 200));
        vec![
            weakens.into(),
            change.guardrail.clone(),
            about,
            change.before.clone(),
            change.after.clone(),
            change.why.clone(),
        ]
    });
    let cut =
        (changes.len() > MOST_CHANGES).then(|| format!("\nShowing {MOST_CHANGES} of {} changes.\n", changes.len()));
    table(&["Weakens", "Guardrail", "Input", "Before", "After", "Why"], rows) + &cut.unwrap_or_default()
}

fn verdicts(sheet: &Sheet) -> String {
    match &sheet.verdicts[..] {
        [(_, only)] => only.clone(),
        all => all.iter().map(|(topic, verdict)| format!("{topic} {verdict}")).collect::<Vec<_>>().join(", "),
    }
}

fn card(sheet: &Sheet) -> String {
    let heading = [sheet.name.to_owned(), verdicts(sheet)]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(": ");
    let facts: String = sheet.facts.iter().map(|(label, text)| format!("- **{label}:** {}\n", escape(text))).collect();
    let registrations = sheet.registrations.iter().map(|one| {
        vec![
            one.event.clone(),
            one.matcher.clone().unwrap_or_default(),
            one.command.clone(),
            format!("{}:{}", one.file, one.line),
        ]
    });
    let controls = sheet.controls.iter().map(|control| {
        let why = control.known_gap.clone().or(control.why.clone()).unwrap_or_default();
        vec![control.title(), control.result().into(), control.expected.to_string(), control.observed.to_string(), why]
    });
    let spots = if sheet.blind_spots.is_empty() && !sheet.controls.is_empty() {
        "None is declared.\n".into()
    } else {
        list(&sheet.blind_spots)
    };
    let sections = [
        ("Registered for", table(&["Event", "Matcher", "Command", "Where"], registrations)),
        ("Controls", table(&["Control", "Result", "Expected", "Observed", "Why"], controls)),
        ("Blind spots", spots),
        ("Notes", list(&sheet.notes)),
        ("Findings", sheet.findings.iter().map(finding).collect()),
    ];
    let sections = sections.into_iter().filter(|(_, body)| !body.is_empty());
    sections.fold(format!("# {}\n\n{facts}", escape(&heading)), |card, (title, body)| {
        format!("{card}\n### {title}\n\n{}\n", body.trim())
    })
}

fn finding(finding: &Shown) -> String {
    let mut text =
        format!("\n#### {} ({})\n\n{}\n\n", escape(finding.code), finding.severity, escape(&finding.message));
    for (place, source, what) in &finding.places {
        text += &format!("- **at:** {}\n", escape(format!("{place} {what}").trim()));
        text.extend(source.as_deref().map(fenced));
    }
    for (label, detail) in &finding.details {
        text += &match *label {
            "input" | "stdout" | "stderr" | "reproduce" | "diff" => format!("- **{label}:**\n{}", fenced(detail)),
            _ => format!("- **{label}:** {}\n", escape(detail)),
        };
    }
    text
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| format!("- {}\n", escape(item.as_ref()))).collect()
}

fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: String = rows
        .map(|row| format!("| {} |\n", row.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | ")))
        .collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
    }
}

/// A block in a list item. Its fence is longer than any that the text could close it with.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let lines: String = inert(text.trim_end()).lines().map(|line| format!("  {line}\n")).collect();
    format!("  {fence}text\n{lines}  {fence}\n")
}

/// One line that CommonMark and GitHub show as it is.
fn escape(text: &str) -> String {
    let text: Vec<_> = inert(text).split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    let is_in_a_word = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|c| c.is_alphanumeric());
    let is_special = |at: usize| match text[at] {
        '_' => !is_in_a_word(at.checked_sub(1)) || !is_in_a_word(Some(at + 1)),
        '-' | '+' | '=' => at == 0,
        '.' | ')' => text[..at].iter().all(char::is_ascii_digit) && at > 0 || text[..at].ends_with(&['w'; 3]),
        ':' => text.get(at + 1) == Some(&'/'),
        c => "\\`*[]#|~$@".contains(c),
    };
    let mut escaped = String::new();
    for (at, c) in text.iter().enumerate() {
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            _ => escaped.extend(is_special(at).then_some('\\').into_iter().chain([*c])),
        }
    }
    escaped
}
