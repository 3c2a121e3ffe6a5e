//! Where a report goes, and in which form.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::ColorChoice;
use clap::{Args, ValueEnum};

use crate::commands::glossary;
use crate::report::formats::Terminal;
use crate::report::text::Style;
use crate::report::{Report, formats};
use crate::util::error::Error;
use crate::util::{files, text};

/// Where GitHub Actions takes a job's summary.
const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    /// JUnit XML, for CI systems
    Junit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations and a job summary, in GitHub Actions
    Github,
    /// A validation card for each instrument
    Markdown,
    /// One page that works offline
    Html,
}

#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "Report")]
pub(super) struct Output {
    /// The form of the report on stdout
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
    /// Also write the report to FILE, in the form that its extension shows; may be repeated. markdown=DIR/ writes a file for each card
    #[arg(short, long = "output", value_name = "[FORMAT=]FILE", global = true)]
    outputs: Vec<PathBuf>,
    /// Show at most N entries of each list in a text report; 0 shows all
    #[arg(long, value_name = "N", default_value_t = 50, global = true)]
    max_report: usize,
    /// Show every control, reading and finding in full in a text report
    #[arg(short, long, global = true)]
    verbose: bool,
    /// A text report opens on the list of guardrails.
    #[arg(skip)]
    pub lists_guardrails: bool,
}

impl Output {
    pub(super) fn files(&self) -> impl Iterator<Item = (Format, &Path)> {
        self.outputs.iter().map(|given| {
            let named = given.to_str().and_then(|text| text.split_once('='));
            let named = named.and_then(|(format, path)| Some((Format::from_str(format, true).ok()?, Path::new(path))));
            let by_extension = [
                ("xml", Format::Junit),
                ("sarif", Format::Sarif),
                ("md", Format::Markdown),
                ("html htm", Format::Html),
                ("txt", Format::Text),
            ];
            let shown = by_extension
                .into_iter()
                .find(|(extensions, _)| files::has_extension(given, extensions))
                .map(|(_, format)| format);
            let is_json = files::has_extension(given, "json") && self.format != Format::Sarif;
            named.unwrap_or((shown.unwrap_or(if is_json { Format::Json } else { self.format }), given))
        })
    }

    /// For a command that gives no verdict, whose report would look like a pass in any other form.
    pub(super) fn demand_plain(&self) -> Result<(), Error> {
        let mut formats = self.files().map(|(format, _)| format).chain([self.format]);
        let is_plain = formats.all(|format| matches!(format, Format::Text | Format::Json));
        if is_plain {
            Ok(())
        } else {
            Err(Error::Usage("this command gives no verdict, so its report is text or json".into()))
        }
    }

    /// `report` must be masked already. Paths are from `folder`. One that cannot be written does not cost the others.
    pub(super) fn send(&self, report: &Report, folder: &Path) -> io::Result<()> {
        let colour = anstream::AutoStream::choice(&io::stdout());
        let mut written = vec![print(&self.render(self.format, report, colour))];
        written.extend(self.files().map(|(format, path)| self.write(format, report, &folder.join(path))));
        let is_on_github =
            self.files().map(|(format, _)| format).chain([self.format]).any(|format| format == Format::Github);
        if let Some(path) = std::env::var_os(SUMMARY_VARIABLE).filter(|path| is_on_github && !path.is_empty()) {
            let file = std::fs::File::options().append(true).create(true).open(&path);
            written.push(
                file.and_then(|mut file| file.write_all(formats::summary(report).as_bytes()))
                    .map_err(files::at(path.as_ref())),
            );
        }
        written.into_iter().collect()
    }

    fn write(&self, format: Format, report: &Report, path: &Path) -> io::Result<()> {
        let put = |path: &Path, text: &str| {
            path.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(path, text))
                .map_err(files::at(path))
        };
        if format != Format::Markdown || !(path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)) {
            return put(path, &self.render(format, report, ColorChoice::Never));
        }
        let mut taken = std::collections::HashSet::new();
        for (name, card) in formats::cards(report) {
            let words = name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            let stem: String = words.collect::<Vec<_>>().join("-").chars().take(60).collect();
            let free = text::numbered(&stem).find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
            // The ending keeps a card from replacing a README that has its instrument's name.
            put(&path.join(format!("{free}.card.md")), &card)?;
        }
        Ok(())
    }

    fn render(&self, format: Format, report: &Report, colour: ColorChoice) -> String {
        match format {
            Format::Text => {
                let style = Style { colour: colour != ColorChoice::Never };
                let (most, lists_guardrails, is_verbose) = (self.max_report, self.lists_guardrails, self.verbose);
                Terminal { style, most, lists_guardrails, is_verbose }.report(report)
            }
            Format::Json => formats::json(report),
            Format::Junit => formats::junit(report),
            Format::Sarif => formats::sarif(report, &glossary::BuiltIn),
            Format::Github => formats::annotations(report),
            Format::Markdown => formats::markdown(report),
            Format::Html => formats::html(report, &glossary::BuiltIn),
        }
    }
}

/// A reader that has gone is no error.
pub(super) fn print(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
