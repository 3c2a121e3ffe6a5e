//! `ccx.config.json`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Options;
use crate::git::live::Repo;
use crate::monitors::instrument::Subject;
use crate::report::Finding;
use crate::util::files;

pub(crate) const FILE: &str = "ccx.config.json";
const DEFAULT_PREFIX: &str = "ccx";

pub(crate) struct EstateConfig {
    pub path: PathBuf,
    pub prefix: String,
    pub trunk: Option<String>,
    pub sequences: Vec<SequenceKeys>,
}

pub(crate) struct SequenceKeys {
    pub kind: String,
    pub file_pattern: String,
    pub pad: usize,
    /// The index file, and the pattern of its rows.
    pub index: Option<(String, String)>,
}

impl EstateConfig {
    /// `None` where the project has none.
    pub(crate) fn load(subject: &Subject, options: &Options) -> Result<Option<Self>, Box<Finding>> {
        let named =
            options.ccx_config.as_deref().or(subject.var("CCX_CONFIG").filter(|path| !path.is_empty()).map(Path::new));
        let nearest = || {
            subject.project().ancestors().map(|folder| folder.join(FILE)).find(|path| path.symlink_metadata().is_ok())
        };
        let (path, text) = match named.map(|path| subject.path(path)).or_else(nearest) {
            Some(path) => (path.clone(), files::read_text(&path).map_err(|cause| cause.to_string())),
            None => match Repo::open(subject.project()).ok().and_then(|repo| repo.committed_if_bare(FILE)) {
                Some(text) => (FILE.into(), Ok(text)),
                None => return Ok(None),
            },
        };
        text.and_then(|text| Self::parse(&path, &text)).map(Some).map_err(|cause| {
            let message = format!("`{}` cannot be used: {cause}", files::name(&path));
            Box::new(Finding::doubt("bad-config", message, "Correct the file.").in_file(&path))
        })
    }

    /// The folder of claims and allocation records.
    pub(crate) fn state_folder(config: Option<&Self>, common: &Path) -> PathBuf {
        common.join(format!("{}-coord", config.map_or(DEFAULT_PREFIX, |config| &config.prefix)))
    }

    fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let top: Value = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        let prefix = text_of(&top, "prefix").unwrap_or_else(|| DEFAULT_PREFIX.into());
        let is_a_name = prefix.starts_with(|c: char| c.is_ascii_alphabetic())
            && prefix.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !top.is_object() || !is_a_name || prefix.len() > 32 {
            return Err(
                "it must be an object whose `prefix` is a letter and up to 31 letters, digits or hyphens".into()
            );
        }
        if text_of(&top, "worktreeLayout")
            .is_some_and(|layout| !["sibling", "nested"].contains(&&*layout.to_lowercase()))
        {
            return Err("`worktreeLayout` must be sibling or nested".into());
        }
        let sequences = field(&top, "sequences").as_object().into_iter().flatten().filter(|(_, keys)| keys.is_object());
        let sequences = sequences.map(|(kind, keys)| {
            let (file, row) = (text_of(keys, "indexFile"), text_of(keys, "indexRowPattern"));
            if file.is_some() != row.is_some() {
                return Err(format!("sequence `{kind}` needs both or neither of `indexFile` and `indexRowPattern`"));
            }
            let file_pattern = text_of(keys, "filePattern").ok_or(format!("sequence `{kind}` has no `filePattern`"))?;
            let pad = field(keys, "pad").as_u64().unwrap_or(0).min(32) as usize;
            Ok(SequenceKeys {
                kind: kind.clone(),
                file_pattern,
                pad,
                index: file.map(|file| file.replace('\\', "/")).zip(row),
            })
        });
        let trunk = text_of(&top, "trunk").filter(|trunk| trunk != "auto");
        Ok(Self { path: path.to_owned(), prefix, trunk, sequences: sequences.collect::<Result<_, _>>()? })
    }
}

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

fn text_of(object: &Value, name: &str) -> Option<String> {
    field(object, name).as_str().filter(|text| !text.is_empty()).map(String::from)
}
