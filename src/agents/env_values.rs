//! The values in the `env` blocks of a settings file, however badly it is written. A report may quote any of its lines.

/// Each with the name before it, as far as that can be told. It errs towards too many.
pub(super) fn in_text(text: &str) -> Vec<(String, String)> {
    let mut values = Vec::new();
    for (at, _) in text.to_ascii_lowercase().match_indices("env") {
        let is_a_key = !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_-./$".contains(c));
        let after = text[at + "env".len()..]
            .trim_start_matches(|c: char| is_a_quote(c) || c.is_whitespace() || ":=".contains(c));
        if let Some(block) = after.strip_prefix(['{', '[']).filter(|_| is_a_key) {
            read_block(block, &mut values);
        }
    }
    values
}

fn is_a_quote(c: char) -> bool {
    "\"'“”‘’`".contains(c)
}

/// A quote that is not closed ends with its line.
fn read_block(block: &str, values: &mut Vec<(String, String)>) {
    let mut name = "";
    for mut line in block.lines() {
        loop {
            line = line.trim_start_matches(|c: char| c.is_whitespace() || ",:={[".contains(c));
            let Some(first) = line.chars().next() else { break };
            if "}]".contains(first) {
                return;
            }
            let (word, rest) = next_word(line, first);
            let is_a_name = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && rest.trim_start().starts_with([':', '=']);
            if is_a_name {
                name = word;
            } else {
                values.push((name.into(), word.into()));
            }
            line = rest;
        }
    }
}

/// The quoted or bare word that `line` starts with, and what follows it.
fn next_word(line: &str, first: char) -> (&str, &str) {
    if !is_a_quote(first) {
        let name =
            line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|at| line[*at..].starts_with(": "));
        let end = name.or_else(|| line.find(|c: char| c.is_whitespace() || is_a_quote(c) || ",}".contains(c)));
        return line.split_at(end.unwrap_or(line.len()));
    }
    let inside = &line[first.len_utf8()..];
    let closes = |(at, c): &(usize, char)| {
        (*c == first || !first.is_ascii() && is_a_quote(*c)) && !inside[..*at].ends_with('\\')
    };
    match inside.char_indices().find(closes) {
        Some((at, quote)) => (&inside[..at], &inside[at + quote.len_utf8()..]),
        None => (inside.trim_end().trim_end_matches(','), ""),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_found_whatever_is_wrong_with_the_file() {
        let files = [
            "{\"env\": {\"A\": \"1\"\n \"B\": \"hidden\"}, \"model\": \"open\"}",
            "{\"env\": {\"A\": \"x}\", \"B\" \"hidden\",}, \"model\": \"open\"}",
            "{'env': {'B': 'hidden'}, 'model': 'open'}",
            "{env: {B: hidden}, model: open}",
            "{\"env\": {\n\"B\": \"hidden,\n}, \"model\": \"open\"}",
            "{“env”: {“B”: “hidden”}, \"model\": \"open\"}",
            "{\"Env\" {\"B\": \"hidden\"}, \"command\": \"cat .env {open}\"}",
        ];
        for text in files {
            let values: Vec<_> = super::in_text(text).into_iter().map(|(_, value)| value).collect();
            assert!(values.contains(&"hidden".into()) && !values.contains(&"open".into()), "{text}: {values:?}");
        }
    }
}
