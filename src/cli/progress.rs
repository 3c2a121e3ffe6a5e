//! Progress on stderr. It draws only on a terminal, and is gone when it is dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar where the `length` is known, and otherwise a count.
pub(super) fn start(doing: &'static str, length: Option<usize>) -> ProgressBar {
    let template = if length.is_some() { "{msg} {bar:30} {pos}/{len}" } else { "{msg} {pos} ({elapsed})" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length.unwrap_or(0) as u64).with_style(style).with_message(doing);
    bar.with_finish(ProgressFinish::AndClear)
}

/// For work whose `total` is only known once it has begun.
pub(super) fn step(bar: &ProgressBar, total: usize) {
    bar.set_length(total as u64);
    bar.inc(1);
}
