//! One number, such as a decision record's or a migration's, that was given to two files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Check;
use crate::git::checkout;
use crate::git::forks::Forks;
use crate::git::live::Repo;
use crate::monitors::estate::config::{self, EstateConfig};
use crate::monitors::estate::numbers::{self, Inventory, Sequence};
use crate::monitors::estate::{self, Options};
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::files;
use crate::util::text::count;

pub(super) static CHECK: Check = Check {
    name: "allocation-collisions",
    question: "Does every allocated number belong to one file?",
    broken_when: "One number maps to two paths, and its index row does not declare the companion.",
    blind_spots: &[
        "A branch that was never fetched into this clone is not seen.",
        "A file that is renamed on a branch counts as two until the rename reaches the trunk.",
    ],
    read,
    self_test: super::self_test!(
        "allocation-collisions",
        "two-branches",
        "distinct-numbers",
        "pattern-matches-nothing"
    ),
};

/// The paths that carry one number, each with the first tip that has it.
type Holders<'a> = Vec<(&'a str, usize)>;

struct Audit<'a> {
    repo: &'a Repo,
    inventory: &'a Inventory,
    trunks: Vec<Forks<'a>>,
}

fn read(subject: &Subject, options: &Options) -> Result<Receipt, Box<Finding>> {
    let common = checkout::common_folder(subject.project()).ok_or_else(|| estate::no_repository(subject))?;
    let config = EstateConfig::load(subject, options)?.filter(|config| !config.sequences.is_empty()).ok_or_else(|| {
        let fix = "Add `sequences` to it, or name it with --ccx-config. If no numbers are allocated here, leave this check out of `checks`.";
        Finding::doubt("no-sequences", format!("there is no {} with a sequence", config::FILE), fix)
    })?;
    let bad_pattern =
        |cause: String| Finding::doubt("bad-pattern", cause, "Correct the pattern.").in_file(&config.path);
    let mut receipt = Receipt { source: common.display().to_string(), ..Receipt::default() };
    let sequences = config.sequences.iter().map(Sequence::new);
    let sequences: Vec<_> = sequences
        .filter_map(|sequence| sequence.map_err(|cause| receipt.findings.push(bad_pattern(cause))).ok())
        .collect();
    let unopened = |cause| {
        Finding::doubt("unreadable", format!("the repository cannot be read: {cause}"), "Run `git fsck`.")
            .in_file(&common)
    };
    let repo = Repo::open(subject.project()).map_err(unopened)?;
    let inventory = Inventory::take(&repo, &sequences).map_err(unopened)?;
    for place in &inventory.unreadable {
        place.enter(&mut receipt);
    }
    receipt.examined =
        inventory.trees.pairs + inventory.uncommitted.values().map(std::collections::BTreeSet::len).sum::<usize>();

    let trunks = repo.trunks(config.trunk.as_deref()).into_iter().map(|trunk| Forks::new(&repo, trunk)).collect();
    let (audit, paths) = (Audit { repo: &repo, inventory: &inventory, trunks }, inventory.paths());
    let (mut distinct, mut records) = (0, 0);
    for sequence in &sequences {
        let mut by_number: BTreeMap<_, Holders> = BTreeMap::new();
        for (path, tip) in &paths {
            if let Some(number) = sequence.files.number(path) {
                by_number.entry(number).or_default().push((path, *tip));
            }
        }
        let kind = &sequence.keys.kind;
        if let Some(cause) = sequence.files.failure.get() {
            receipt.findings.push(bad_pattern(format!("`filePattern` of `{kind}` gave up: {cause}")));
        } else if by_number.is_empty() {
            let fix = "Correct its `filePattern`, or add the sequence's first file.";
            receipt.findings.push(
                Finding::doubt("sequence-matches-nothing", format!("no path matches sequence `{kind}`"), fix)
                    .in_file(&config.path)
                    .about(kind),
            );
        }
        distinct += by_number.len();
        records += note_unrecorded(
            &EstateConfig::state_folder(Some(&config), &common).join("alloc").join(kind),
            sequence,
            &by_number,
            &mut receipt,
        );
        receipt
            .findings
            .extend(by_number.iter().filter_map(|(number, holders)| audit.collision(sequence, number, holders)));
    }
    let worktrees = inventory.worktrees.len();
    let counts = [
        ("sequences", config.sequences.len()),
        ("refs", inventory.tips.len() - worktrees),
        ("worktrees", worktrees),
        ("paths", paths.len()),
        ("numbers", distinct),
        ("allocation_records", records),
    ];
    receipt.corpus.extend(counts.map(|(name, count)| (name.into(), count)));
    if repo.is_shallow() {
        let fix = "Fetch them: `git remote set-branches origin '*'`, then `git fetch --unshallow`.";
        receipt.findings.push(Finding::doubt(
            "partial-clone",
            "this is a shallow clone, which may lack the other branches",
            fix,
        ));
    } else if repo.is_single_branch() {
        receipt.notes.push("this is a single-branch clone, so the remote's other branches were not seen".into());
    }
    Ok(receipt)
}

/// Returns how many records there are. Only their names matter.
fn note_unrecorded(
    folder: &Path,
    sequence: &Sequence,
    by_number: &BTreeMap<&str, Holders>,
    receipt: &mut Receipt,
) -> usize {
    let Ok(records) = files::list(folder) else { return 0 };
    let recorded: HashSet<_> = records
        .iter()
        .filter_map(|path| Some(numbers::plain(path.file_name()?.to_str()?.strip_suffix(".json")?)))
        .collect();
    let unrecorded: Vec<_> = by_number.keys().filter(|number| !recorded.contains(*number)).collect();
    receipt.notes.extend(unrecorded.first().map(|first| {
        format!("no allocation record for {}, such as {}", count(unrecorded.len(), "number"), sequence.name(first))
    }));
    recorded.len()
}

impl Audit<'_> {
    fn collision(&self, sequence: &Sequence, number: &str, all: &Holders) -> Option<Finding> {
        let holders: Vec<_> =
            all.iter().filter(|(path, first)| all.len() > 1 && !self.was_renamed(path, *first, all)).collect();
        let paths: Vec<_> = holders.iter().map(|(path, _)| *path).collect();
        if paths.len() < 2 || self.declares_companions(sequence, number, &paths) {
            return None;
        }
        let places: Vec<_> =
            holders.iter().map(|(path, tip)| format!("{path} (in {})", self.inventory.tips[*tip].name)).collect();
        let name = sequence.name(number);
        let fix = "Give all but one of them a new number, or name them together in the number's index row.";
        let finding = Finding::blocking(
            "number-collision",
            format!("{name} is taken by {} paths: {}", paths.len(), places.join(", ")),
            fix,
        );
        Some(finding.in_file(paths[paths.len() - 1]).about(name).with_input(paths))
    }

    /// Whether the trunk has replaced `path` with another name, and all who still have it got it from the trunk.
    fn was_renamed(&self, path: &str, first: usize, all: &Holders) -> bool {
        let Self { repo, inventory, trunks } = self;
        trunks.iter().any(|forks| {
            let inherited = |revision| forks.of(revision).is_some_and(|fork| repo.has(fork, path));
            let is_blameless = |tip: usize| {
                let revision = repo.revision(&inventory.tips[tip]);
                let is_uncommitted = inventory.uncommitted.get(&tip).is_some_and(|paths| paths.contains(path));
                let holds = tip == first || is_uncommitted || revision.is_some_and(|revision| repo.has(revision, path));
                !holds || revision.is_some_and(inherited)
            };
            let has_successor =
                !repo.has(forks.trunk, path) && all.iter().any(|(other, _)| repo.has(forks.trunk, other));
            has_successor && [first].into_iter().chain(0..inventory.tips.len()).all(is_blameless)
        })
    }

    /// Whether one of `paths` shares the number's index row with each of the others, in any version of the index.
    fn declares_companions(&self, sequence: &Sequence, number: &str, paths: &[&str]) -> bool {
        let (Some((index, _)), Some(pattern)) = (&sequence.keys.index, &sequence.rows) else { return false };
        let on_disk = self.inventory.worktrees.iter().filter_map(|top| files::read_text(&top.join(index)).ok());
        let committed = self
            .inventory
            .trees
            .versions
            .iter()
            .filter(|(path, _)| path == index)
            .filter_map(|(_, blob)| self.repo.text(*blob));
        let row_in = |text: String| {
            text.lines().find(|line| line.contains(number) && pattern.number(line) == Some(number)).map(String::from)
        };
        let rows: HashSet<_> = on_disk.chain(committed).filter_map(row_in).collect();
        let together =
            |a: &str, b: &str| rows.iter().any(|row| names(row, a, paths, index) && names(row, b, paths, index));
        paths.iter().any(|main| paths.iter().all(|other| together(main, other)))
    }
}

/// Whether `row` has the file's name, with or without its extension, as a whole word. A name that
/// two of `paths` share must come with its folder, from the top or from the index's own.
fn names(row: &str, path: &str, paths: &[&str], index: &str) -> bool {
    let name_of = |path: &'_ str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let is_shared = paths.iter().any(|other| *other != path && name_of(other) == name_of(path));
    let from_index = path.strip_prefix(index.trim_end_matches(|c| c != '/')).unwrap_or(path);
    let spellings = if is_shared { vec![path.into(), from_index.into()] } else { vec![name_of(path)] };
    let in_a_word = |c: char| c.is_alphanumeric() || "_-.".contains(c) || is_shared && c == '/';
    let stands_alone = |word: &str| {
        row.match_indices(word).any(|(at, _)| {
            let (before, after) = (row[..at].trim_end_matches("./"), &row[at + word.len()..]);
            !before.ends_with(in_a_word) && !after.trim_start_matches('.').starts_with(in_a_word)
        })
    };
    spellings
        .iter()
        .any(|word: &String| stands_alone(word) || word.rsplit_once('.').is_some_and(|(stem, _)| stands_alone(stem)))
}
