//! The usual shapes of credentials in text.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};

use crate::util::files;

/// Words of which the text must have one, and a pattern whose group is the credential. See [`PARTS`] for the capitals.
/// Compiling them all would take a third of a short run, so each waits for its words.
const SHAPES: [(&str, &str); 18] = [
    ("-----begin", r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?su:.*?)(?:-----END [A-Z ]*-----|\z))"),
    ("sk- sk_ pk- pk_ rk- rk_ xox xapp-", r"<START>((?:sk|pk|rk)[-_][\w-]{16,}|(?:xox[a-z]|xapp)-[\w-]{10,})"),
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-", r"(gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,})"),
    (
        "akia asia aiza npm_ hf_ eyj",
        r"<START>((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:npm|hf)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    ),
    (
        "whsec_ shpat_ dop_v1_ pypi- ya29. sg. lin_api_ ntn_",
        r"<START>((?:whsec_|shpat_|dop_v1_|lin_api_|ntn_)\w{20,}|(?:pypi-|ya29\.)[\w.-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    ),
    ("/bot :aa", r"(?:/bot|\b)([0-9]{6,}:[\w-]{30,})"),
    ("://", r"://[\w.%+-]*:((?u:[^ \t\n/]+))@"),
    ("://", r"://([\w.%+~-]{20,}|[\w.%+~-]*[0-9][\w.%+~-]{7,}|[\w.%+~-]{7,}[0-9][\w.%+~-]*)(?::[\w-]*)?@"),
    (
        "hooks.slack /webhooks/ webhook.office",
        r"(?:hooks\.slack\.com/\w+|/api/webhooks|webhook\.office\.com/\w+)/([\w/@-]{16,})",
    ),
    ("key= sig= signature= auth= code=", r"[?&](?i:key|sig|[\w-]*signature|auth|code)=([\w.~%+/=-]{12,})"),
    (
        "bearer authorization",
        r"(?i:bearer|authorization(?:<QUOTE>)? *[:=] *(?:<QUOTE>)?(?:basic|token|bot|apikey)?) *([\w.~+/=-]{12,})",
    ),
    ("cookie:", r#"(?i:cookie): *([\w.-]+=(?u:[^"'\n]+))"#),
    (
        "passw passphrase secret token key",
        r"(?i:password|passwd|passphrase|secret|token|(?:api|access|private|secret|auth|account|subscription)[_-]?key)<ASSIGN>(?:<QUOTED>|(<BARE>{3,}))",
    ),
    (
        "passw secret token key",
        r"(?i:password|passwd|secret|token|(?:api|access|private)[_-]?key)\w+<ASSIGN>(?:<QUOTE>)?(<BARE>{7,})",
    ),
    (
        "_pass _pwd _key _auth _credential _dsn _pat",
        r"[A-Z0-9]_(?:PASS|PWD|KEY|AUTH|CREDENTIALS?|DSN|PAT)<ASSIGN>(?:<QUOTED>|(<BARE>{5,}))",
    ),
    (
        "passw passphrase token --api-key secret access_key",
        r"(?:--(?:password|passphrase|[a-z-]*token|api-key|[a-z-]*secret)|(?i:_access_key|_session_token|_authtoken)) +(?:<QUOTED>|(<BARE>{5,}))|(?i:password|passphrase) (?:is +)?(<PLAIN>*[0-9!@#%^*]<PLAIN>*)",
    ),
    (
        "curl mysql sshpass login redis-cli sqlcmd secret",
        r#"(?:curl\b<REST> (?:-u|--user) *["']?[\w.@-]+:|mysql<REST> -p|sshpass -p *|\blogin<REST> -p +|redis-cli<REST> -a +|sqlcmd<REST> -P *|secret set<REST> (?:--body|-b)[ =])(?:<QUOTED>|(<BARE>{3,}))"#,
    ),
    ("--password-stdin", r"(?:echo|printf) (?:-n )?(?:<QUOTED>|(<BARE>{3,})) *\|<REST>--password-stdin"),
];

/// What the patterns share. A value that starts with `$` is a variable, and no credential.
const PARTS: [(&str, &str); 7] = [
    ("<ASSIGN>", r"(?:<QUOTE>)?[ \t]*(?:=>|:=|[=:])[ \t]*"),
    ("<QUOTED>", r#"\\*"((?u:[^"$\\\n](?:[^"\\\n]|\\[^"\\\n]){3,}))\\*"|'((?u:[^'$\n][^'\n]{3,}))'"#),
    ("<QUOTE>", r#"\\*["']"#),
    ("<BARE>", r#"[\w.~+/!@#%^*-](?u:[^ \t\r\n"'`\\;&|<>,(){}\[\]])"#),
    ("<PLAIN>", r"[\w.~+/=!@#%^*-]"),
    ("<REST>", r#"(?u:(?:[^\n|;]|'[^'\n]*'|"[^"\n]*")*?)"#),
    // The letter of an escaped line end is no part of the word after it.
    ("<START>", r"(?:\b|\\[nrt]|%[0-9A-F]{2})"),
];

/// Where `text` has something that looks like a credential.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    static WORDS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let words =
            SHAPES.iter().enumerate().flat_map(|(shape, (words, _))| words.split(' ').map(move |word| (word, shape)));
        let (words, shapes): (Vec<_>, _) = words.unzip();
        let kind = Some(aho_corasick::AhoCorasickKind::ContiguousNFA);
        (
            AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(words).expect("the words are few"),
            shapes,
        )
    });
    static PATTERNS: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    let present = WORDS.0.find_overlapping_iter(text).fold(0u32, |shapes, word| shapes | 1 << WORDS.1[word.pattern()]);
    let mut found = Vec::new();
    for shape in (0..SHAPES.len()).filter(|shape| present & 1 << shape != 0) {
        let pattern = PATTERNS[shape].get_or_init(|| {
            let pattern =
                PARTS.iter().fold(SHAPES[shape].1.to_owned(), |pattern, (name, part)| pattern.replace(name, part));
            Regex::new(&format!("(?-u:{pattern})")).expect("the patterns are valid")
        });
        found.extend(pattern.captures_iter(text).filter_map(|captures| credential(text, &captures)));
    }
    found
}

/// The long runs in `text` that nobody would have typed. A path may have a hash in it, and is passed over.
pub(super) fn random_runs(text: &str) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 20;
    let is_a_path =
        |word: &str| word.starts_with(['/', '~', '.', '$']) || !word.contains("://") && files::is_code(word.as_ref());
    let words = text.split(|c: char| c.is_whitespace() || "\"'\\=(".contains(c)).filter(move |word| !is_a_path(word));
    let runs = words.flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_'));
    // In a name, a capital or a number starts a word now and then. In random text one does every other character.
    let starts_a_word = |[a, b]: &&[u8; 2]| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit() || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    runs.filter(move |run| {
        run.len() >= SHORTEST && run.as_bytes().array_windows().filter(starts_a_word).count() * 5 >= run.len()
    })
}

/// The group that matched, unless it is evidently prose, code or a small number.
fn credential(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let value = captures.iter().skip(1).flatten().next()?;
    let (before, own, after) = (&text[..value.start()], value.as_str(), &text[value.end()..]);
    let is_a_word = own.trim_end_matches(['.', '!', '?']).chars().all(char::is_alphabetic);
    let goes_on = after.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_alphabetic));
    let is_prose = before.ends_with(": ") && is_a_word && (goes_on || own.len() < 8);
    let is_code = after.starts_with(['(', '[']) || before.ends_with("= ") && is_a_word;
    let is_a_setting = own.len() < 7 && own.parse::<f64>().is_ok()
        || ["true", "false", "null", "none"].contains(&&*own.to_lowercase());
    (!is_prose && !is_code && !is_a_setting && own.len() > 3).then(|| value.range())
}

#[cfg(test)]
mod tests {
    use crate::report::secrets::Secrets;

    #[test]
    fn a_random_run_is_told_from_a_long_name_and_a_path() {
        let random = ["hrwAPYmirs8dIdf7E7wGZW7iYv9pxH", "5f0c2d19-e7b3-4a68-9c1d-0b7e2a4f6c83"];
        let names =
            "permissionDecisionReason claude-opus-4-5-20251101 mcp__s3_tools__list_v2 CLAUDE_CODE_MAX_OUTPUT_TOKENS";
        let text =
            format!("curl https://host/{0}/done --id={1} {names} /store/{0}/bin hooks/{0}.sh", random[0], random[1]);
        assert_eq!(Vec::from_iter(super::random_runs(&text)), random);
    }

    #[test]
    fn likely_credentials_are_masked_and_ordinary_text_is_not() {
        // What is between « and » is to be masked.
        let cases = [
            "key «sk-ant-FILLER» and «ghp_FILLER» and «hf_FILLERFILLER» here",
            "a «-----BEGIN RSA PRIVATE KEY-----\nFILLER\n-----END RSA PRIVATE KEY-----» b",
            "curl -H 'Authorization: Bearer «FILLER»' -H 'Cookie: «id=1; b=2»' -u me:«hunter2» x",
            "postgres://app:«pä@ssword»@db/main https://hooks.slack.com/services/«T0/B0/FILLER»",
            r#"{"api_key": "«FILLER»", "password": "«two words»"}"#,
            "DB_PASSWORD=«FILLER» DB_PASS=«hunter2» OPENAI_KEY='«FILLER»' make",
            "aws configure set aws_secret_access_key «FILLER»; npm config set x:_authToken «FILLER»",
            "mysql -u me -p«hunter2»; docker login -u me -p «hunter2»; redis-cli -a «hunter2»; sqlcmd -P «hunter2»",
            "gh secret set A --body «hunter2»; echo «hunter2» | docker login --password-stdin",
            "my password is «hunter2», and a password is needed",
            "git clone https://«FILLER»@host/a https://«FILLER»:@host/b ssh://git@host/c",
            r#"BOT_TOKEN=«1234567:FILLER» x; DB_PASSWORD="" X_TOKEN="«Tr0ub4dor&3 a»" PGPASSWORD=«hunter2» psql"#,
            r#"{"password" : "«hunter2»"} {\"token\":\"«FILLER»\"} a\n«sk-FILLER» https://host/a?sig=«FILLER»&b=1"#,
            "Ask for a token: maintainers have one. token = os.environ.get('T'); max_tokens=4096; no-secrets::must-fire::a",
            "the token is missing; see task-list-for-the-whole-team; mkdir -p build; PASSWORD=\"$FROM_VAULT\"",
        ];
        for case in cases.map(|case| case.replace("FILLER", &"x1".repeat(12))) {
            let expected: String =
                case.split(['«', '»']).enumerate().map(|(at, part)| if at % 2 == 1 { "***" } else { part }).collect();
            assert_eq!(Secrets::default().mask_theirs(&case.replace(['«', '»'], "")), expected);
        }
    }
}
