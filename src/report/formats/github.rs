//! GitHub's workflow commands, which become annotations.

use super::{Terminal, headline, in_repository};
use crate::report::Report;
use crate::report::text::{self, inert};

/// Worst first, because GitHub shows only the first ten of each level.
pub(crate) fn annotations(report: &Report) -> String {
    let data = |text: &str| inert(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut lines = Vec::new();
    for (owner, finding) in super::all(report, &super::of_the_run(report)) {
        // A warning would look like a pass with a remark.
        let level = if finding.counts() { "error" } else { "warning" };
        let file = finding.file.as_ref().and_then(|file| in_repository(report, file));
        let line = finding.line.filter(|_| file.is_some()).map(|line| format!("line={line},"));
        let outside = finding.file.as_ref().filter(|_| file.is_none()).map(|file| format!("file: {file}"));
        let details =
            text::details(finding, None).into_iter().map(|(label, text)| format!("{label}: {}", text.trim_end()));
        let message = [headline(finding)].into_iter().chain(outside).chain(details).collect::<Vec<_>>().join("\n");
        let place: String = file.map(|file| format!("file={},", property(&file))).into_iter().chain(line).collect();
        lines.push(format!(
            "::{level} {place}title={}::{}",
            property(&format!("{owner}: {}", finding.code)),
            data(&message)
        ));
    }
    let exempt = report.exempt.iter().map(|entry| {
        format!("::notice title=exempt%2C not proven::{}", data(&format!("{}: {}", entry.hook, entry.reason)))
    });
    let inventory = Some(Terminal::default().inventory(report)).filter(|lines| !lines.is_empty());
    lines
        .into_iter()
        .chain(exempt)
        .chain(inventory)
        .chain(super::terminal::summary(report))
        .map(|line| line + "\n")
        .collect()
}
