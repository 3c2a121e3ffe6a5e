//! Progress on stderr. It draws only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::run::Step;

/// A bar where the `length` is known, and otherwise a count. It is gone when the step is dropped.
pub(super) fn start(doing: &'static str, length: Option<usize>) -> Step {
    let template = if length.is_some() { "{msg} {bar:30} {pos}/{len}" } else { "{msg} {pos} ({elapsed})" };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(length.unwrap_or(0) as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_message(doing);
    Box::new(move || bar.inc(1))
}
