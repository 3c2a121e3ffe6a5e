//! Progress on stderr. It draws only on a terminal.

use std::io::Write;
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::run::Step;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A line above the bar.
pub(super) fn print(line: &str) {
    BARS.suspend(|| drop(writeln!(std::io::stderr().lock(), "{line}")));
}

/// A bar where the `length` is known, and otherwise a count. It is gone when the step is dropped.
pub(super) fn start(doing: &'static str, length: Option<usize>) -> Step {
    let template = if length.is_some() { "{msg} {bar:30} {pos}/{len}" } else { "{msg} {pos} ({elapsed})" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length.unwrap_or(0) as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let bar = BARS.add(bar);
    bar.set_message(doing);
    Box::new(move || bar.inc(1))
}
