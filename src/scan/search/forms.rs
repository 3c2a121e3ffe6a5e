//! Text that a pattern matches, and the ways to put it into one of a probe's texts.

use std::sync::LazyLock;

use regex::Regex;

use super::texts::{Form, Text, View};
use crate::scan::inputs;
use crate::script::sample::{self, WORD};
use crate::trace::{Comparison, Relation};

/// A text is not padded beyond this to pass a limit.
const LONGEST: i64 = 200_000;

/// Texts that the one pattern of `wanted` matches.
pub(super) fn samples(wanted: &Comparison, alternative: usize, form: Form) -> Vec<String> {
    let pattern = &wanted.patterns[0];
    if !matches!(wanted.relation, Relation::Regex(_) | Relation::Glob) {
        return vec![pattern.clone()];
    }
    let gaps: &[&str] = if form == Form::Words { &[" ", " notes ", WORD, ""] } else { &["", WORD, "/"] };
    let regex = wanted.as_regex(pattern);
    let mut samples: Vec<_> = gaps.iter().flat_map(|gap| sample::by_alternative(&regex, alternative, gap)).collect();
    // An alternative such as the space in `(^| )` is only taken with something beyond it.
    let plainest = sample::by_alternative(&regex, 0, gaps[0]);
    for sample in
        samples.iter_mut().filter(|own| alternative > 0 && plainest.iter().any(|plain| plain.trim() == own.trim()))
    {
        let (opens, ends) = (sample.starts_with(' '), sample.ends_with(' '));
        *sample = [if opens { "true &&" } else { "" }, sample, if ends { WORD } else { "" }].concat();
    }
    let single_spaced = |sample: &String| sample.replace("   ", " ").replace("  ", " ");
    samples = samples.iter().flat_map(|sample| [single_spaced(sample), sample.clone()]).collect();
    samples.dedup();
    samples
}

/// The ways to put `sample` into `text`, the plainest first.
pub(super) fn forms(text: &Text, view: Option<&View>, sample: &str) -> Vec<String> {
    let (old, trimmed) = (&text.value, sample.trim());
    if let Some(View::Part(bytes)) = view {
        let is_open = sample.ends_with([' ', '/']) && text.form != Form::Name;
        let part = if is_open { format!("{}{WORD}", sample.trim_start()) } else { trimmed.into() };
        let replaced = |part: &str| [&old[..bytes.start], part, &old[bytes.end..]].concat();
        let has_lost_its_stem =
            text.form == Form::Path && part.starts_with('.') && !old[bytes.clone()].starts_with('.');
        let mut forms = vec![replaced(&part)];
        forms.extend(has_lost_its_stem.then(|| replaced(&format!("{WORD}{part}"))));
        forms.extend(
            self::forms(text, None, sample).into_iter().filter(|form| text.form == Form::Path || form.contains(old)),
        );
        return forms;
    }
    match text.form {
        Form::Name => vec![trimmed.into(), format!("{trimmed}{WORD}"), format!("{WORD}{trimmed}")],
        Form::Words => {
            let space = if sample.ends_with(char::is_alphanumeric) { " " } else { "" };
            let alone = vec![trimmed.to_owned(), format!("{}{space}{WORD}", sample.trim_start())];
            let beside = |own: &String| [format!("{old} {own}"), format!("{own} {old}"), format!("{old}\n{own}")];
            let added = alone.iter().flat_map(beside).collect();
            let joined =
                vec![format!("{WORD}{}", sample.trim_end()), format!("{WORD}{sample}{WORD}"), format!("{old}{sample}")];
            match view.is_some() || inputs::is_ordinary(old) {
                true => [alone, added, joined].concat(),
                false => [added, alone, joined].concat(),
            }
        }
        Form::Path => {
            let (folder, name) = old.rsplit_once('/').unwrap_or(("docs", old));
            let (stem, ending) = name.rsplit_once('.').unwrap_or((name, "txt"));
            let inner = trimmed.trim_matches('/');
            let is_an_ending = inner.starts_with('.') && inner.len() < 6 && inner != ".env" && !inner.contains('/');
            let mut forms = vec![
                inner.into(),
                format!("{folder}/{inner}"),
                format!("{folder}/{stem}{trimmed}"),
                format!("{inner}/{name}"),
                format!("{folder}/{inner}/{name}"),
                format!("{inner}/{old}"),
                format!("{folder}/{stem}{inner}.{ending}").replace("..", "."),
                format!("{folder}/{inner}{name}"),
                format!("{inner}{name}"),
                trimmed.into(),
                format!("{}/{name}", trimmed.trim_end_matches('/')),
            ];
            if is_an_ending {
                forms.swap(0, 2);
            }
            forms
        }
    }
}

/// Whether no model would write it, and another form is to be preferred.
pub(super) fn looks_odd(form: Form, text: &str) -> bool {
    let name = text.rsplit('/').next().unwrap_or_default();
    match form {
        Form::Path => {
            name.starts_with('.') && !name.starts_with(".env") && !name.starts_with(".git") && !name.ends_with("rc")
        }
        Form::Words => text.contains("  ") || !text.starts_with(|c: char| c.is_alphanumeric() || c == '.'),
        Form::Name => false,
    }
}

/// `text` so changed that whichever of its measures is about `now` becomes `target`.
pub(super) fn resized(text: &str, now: i64, target: i64, may_be_a_counter: bool) -> Option<String> {
    let is_near = |measure: usize| (measure as i64 - now).abs() <= 1;
    let more = usize::try_from(target - now).ok().filter(|_| target < LONGEST);
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("it is valid"));
    let numbers = NUMBER.find_iter(text).filter_map(|found| Some((found.range(), found.as_str().parse::<i64>().ok()?)));
    if let Some((bytes, number)) = numbers.filter(|(_, number)| (number - now).abs() <= 1 && may_be_a_counter).last() {
        return Some([&text[..bytes.start], &(number + target - now).to_string(), &text[bytes.end..]].concat());
    }
    if may_be_a_counter && now <= 1 {
        return Some((target - now).to_string());
    }
    if is_near(text.len()) {
        let padding = format!(" {WORD}");
        let length = usize::try_from(text.len() as i64 + target - now).ok().filter(|_| target < LONGEST)?;
        let resized: String = text.chars().chain(padding.chars().cycle()).take(length).collect();
        return Some(resized.strip_suffix(' ').map_or(resized.clone(), |rest| format!("{rest}.")));
    }
    match () {
        () if text.split_whitespace().count() as i64 == now && target < 20 => {
            Some(text.to_owned() + &format!(" {WORD}").repeat(more?))
        }
        () if is_near(text.lines().count()) && (now > 0 || may_be_a_counter || target > 99) => {
            Some(text.to_owned() + &format!("\n{WORD}").repeat(more?))
        }
        () => None,
    }
}
