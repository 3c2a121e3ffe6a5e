//! The usual shapes of credentials in text.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};

/// Words of which the text must have one, and a pattern whose group is what gets masked. `VALUE` is a character of one.
/// Compiling them all would take a third of a short run, so each waits for its words.
const SHAPES: [(&str, &str); 15] = [
    ("-----begin", r"(-----BEGIN [A-Z ]*PRIVATE KEY-----(?su:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z))"),
    ("sk- sk_ pk- pk_ rk- rk_ xox", r"\b((?:sk|pk|rk)[-_][\w-]{16,}|xox[a-z]-[\w-]{10,})"),
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-", r"\b(gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,})"),
    (
        "akia asia aiza npm_ hf_ eyj",
        r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|(?:npm|hf)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    ),
    ("://", r"://[\w.%+-]*:((?u:[^ \t\n/]+))@"),
    ("hooks.slack /webhooks/", r"(?:hooks\.slack\.com/\w+|/api/webhooks)/([\w/-]{16,})"),
    ("bearer authorization", r"(?i:bearer|authorization: (?:basic|token)) +([\w.~+/=-]{12,})"),
    ("cookie:", r#"(?i:cookie): *([\w.-]+=(?u:[^"'\n]+))"#),
    (
        "passw passphrase secret",
        r#"(?i:password|passwd|passphrase|secret)(?:\\?["'])?(?:=| = |: ?)\\?["']((?u:[^"'\\\n$]){4,})\\?["']"#,
    ),
    (
        "passw secret token key",
        r#"(?i:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)\w*(?:\\?["'])?(?:=| = |: ?)(?:\\?["'])?(VALUE{8,})"#,
    ),
    (
        "_pass _pwd _key _auth _credential",
        r#"[A-Z0-9]_(?:PASS|PWD|KEY|AUTH|CREDENTIALS?)(?:=|: )(?:\\?["'])?(VALUE{6,})"#,
    ),
    ("passw passphrase", r"(?i:password|passphrase) is +(VALUE*[0-9!@#%^*]VALUE*)"),
    (
        "--password token --api-key --secret access_key",
        r#"(?:--(?:password|token|api-key|secret)|(?i:_access_key|_session_token|_authtoken)) +["']?(VALUE{6,})"#,
    ),
    (
        "curl mysql sshpass login redis-cli sqlcmd secret",
        r#"(?:curl\bREST (?:-u|--user) *["']?[\w.@-]+:|mysqlREST -p|sshpass -p *|\bloginREST -p +|redis-cliREST -a +|sqlcmdREST -P *|secret setREST (?:--body|-b)[ =])["']?(VALUE{4,})"#,
    ),
    ("--password-stdin", r#"(?:echo|printf) (?:-n )?["']?(VALUE{4,})["']? *\|REST--password-stdin"#),
];

pub(super) fn masked(text: String, mask: &str) -> String {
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
    let present = WORDS.0.find_overlapping_iter(&text).fold(0u32, |shapes, word| shapes | 1 << WORDS.1[word.pattern()]);
    (0..SHAPES.len()).filter(|shape| present & 1 << shape != 0).fold(text, |text, shape| {
        let pattern = PATTERNS[shape].get_or_init(|| {
            let pattern = SHAPES[shape].1.replace("VALUE", r"[\w.~+/=!@#%^*-]").replace("REST", r"(?u:[^\n|;]*?)");
            Regex::new(&format!("(?-u:{pattern})")).expect("the patterns are valid")
        });
        let hide = |found: &Captures| {
            let whole = found.get_match();
            let secret = found.get(1).unwrap_or(whole);
            format!("{}{mask}{}", &text[whole.start()..secret.start()], &text[secret.end()..whole.end()])
        };
        if let Cow::Owned(changed) = pattern.replace_all(&text, hide) { changed } else { text }
    })
}

#[cfg(test)]
mod tests {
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
            "the token is missing; see task-list-for-the-whole-team; mkdir -p build; PASSWORD=\"$FROM_VAULT\"",
        ];
        for case in cases.map(|case| case.replace("FILLER", &"x1".repeat(12))) {
            let expected: String =
                case.split(['«', '»']).enumerate().map(|(at, part)| if at % 2 == 1 { "***" } else { part }).collect();
            assert_eq!(super::masked(case.replace(['«', '»'], ""), "***"), expected);
        }
    }
}
