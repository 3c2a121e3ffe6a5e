//! What the instrument was given, to tell the values that came from there.

pub(crate) struct Input<'a> {
    /// Every text in it, with real paths.
    pub texts: Vec<String>,
    /// What it is about: the same without the names of the event, the tool and the project's folder.
    pub subject: String,
    /// Whether it is known to lack the field at a path such as `a.b`.
    pub lacks: Box<dyn Fn(&str) -> bool + 'a>,
}

impl Input<'_> {
    /// Whether `value` is one of its texts or holds one, but for case and white space.
    pub(super) fn is_whole(&self, value: &str) -> bool {
        let value = plain(value);
        let is_it = |text: String| text == value || text.len() > 8 && (value.contains(&text) || is_cut(&value, &text));
        !value.is_empty() && self.texts.iter().map(|text| plain(text)).any(is_it)
    }

    /// Whether `value` is, holds or is a part of what it is about, as against the name of its tool.
    pub(super) fn is_about(&self, value: &str) -> bool {
        let (value, subject) = (plain(value), plain(&self.subject));
        value.len() > 1
            && (subject.contains(&value)
                || self.subject.lines().any(|line| line.len() > 3 && value.contains(&plain(line))))
    }

    /// Whether `value` is some whole words of one of its texts.
    pub(super) fn has_part(&self, value: &str) -> bool {
        let value = plain(value);
        let stands_in = |text: String| {
            let is_apart = |(at, _): (usize, &str)| {
                !text[..at].ends_with(char::is_alphanumeric)
                    && !text[at + value.len()..].starts_with(char::is_alphanumeric)
            };
            text.match_indices(&value).any(is_apart)
        };
        !value.is_empty() && self.texts.iter().map(|text| plain(text)).any(stands_in)
    }
}

/// A trace keeps only the start of a long value.
fn is_cut(value: &str, text: &str) -> bool {
    value.len() > 1_000 && text.starts_with(&value[..value.floor_char_boundary(1_000)])
}

fn plain(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}
