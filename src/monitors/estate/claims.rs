//! The claims folder: one file for each key that a worktree has taken.

use std::path::{Path, PathBuf};

use super::config::EstateConfig;
use super::record::Record;
use super::{Options, Unreadable};
use crate::monitors::instrument::Subject;
use crate::report::Finding;
use crate::util::files;

pub(crate) struct Claim {
    /// As it was typed.
    pub key: String,
    pub worktree: PathBuf,
    pub file: PathBuf,
}

pub(crate) struct Claims {
    pub folder: PathBuf,
    pub claims: Vec<Claim>,
    pub unreadable: Vec<Unreadable>,
}

impl Claims {
    pub(crate) fn read(subject: &Subject, options: &Options) -> Result<Self, Box<Finding>> {
        let folder = match &options.claims_dir {
            Some(folder) => subject.path(folder),
            None => {
                let common = super::common_folder(subject).ok_or_else(|| super::no_repository(subject))?;
                EstateConfig::state_folder(EstateConfig::load(subject, options)?.as_ref(), &common).join("claims")
            }
        };
        if folder.symlink_metadata().is_err() {
            let fix = "Take one claim, or name the folder with --claims-dir. If no claims are used here, leave this check out of `checks`.";
            return Err(Box::new(
                Finding::doubt("no-claims-folder", format!("there is no claims folder at {}", folder.display()), fix)
                    .in_file(folder),
            ));
        }
        let mut found = Self { folder, claims: Vec::new(), unreadable: Vec::new() };
        let listed = super::records_in(&found.folder)
            .map_err(|cause| found.unreadable.push(Unreadable::new(&found.folder, cause)));
        for file in listed.unwrap_or_default() {
            match read_claim(&file) {
                Ok(claim) => found.claims.push(claim),
                Err(cause) => found.unreadable.push(Unreadable::new(&file, cause)),
            }
        }
        Ok(found)
    }
}

fn read_claim(file: &Path) -> Result<Claim, String> {
    let text = files::read_text(file).map_err(|cause| cause.to_string())?;
    let record = Record::parse(&text).map_err(|cause| cause.to_string())?;
    let key = record.text(&["key"]).unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy()).into();
    Ok(Claim {
        key,
        worktree: super::folder_named(&record.text(&["worktree"]).ok_or("it names no worktree")?),
        file: file.to_owned(),
    })
}

/// The thing that a key stands for: `12`, `#0012` and `012` are one, and so are `ADR-12` and `adr 0012`.
pub(crate) fn item(key: &str) -> String {
    let key = key.trim().trim_start_matches('#').to_lowercase();
    let words = key.trim_end_matches(|c: char| c.is_ascii_digit());
    // In `v1.05` the zero means something.
    if words.len() == key.len() || words.ends_with('.') {
        return key;
    }
    let number = super::numbers::plain(&key[words.len()..]);
    match words.trim_end_matches(['-', '_', ' ', '#']) {
        "" => number.into(),
        words => format!("{words}-{number}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_for_one_thing_name_one_item() {
        let items =
            [" #0012 ", "000", "ADR 0012", "adr12", "v1.05", "Fix-Auth", "99999999999999999999999"].map(super::item);
        assert_eq!(items, ["12", "0", "adr-12", "adr-12", "v1.05", "fix-auth", "99999999999999999999999"]);
    }
}
