//! What a model or a user does, in terms that are the same for every agent.

/// What the calls of a tool do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    Shell,
    Read,
    Write,
    Edit,
    Fetch,
    /// Starts a subagent.
    Delegate,
    Other,
}

/// A part that is `None` is left to the client's usual value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The `output` is only seen once the command has run.
    Shell {
        command: String,
        output: Option<String>,
    },
    Read {
        path: String,
    },
    Write {
        path: String,
        text: Option<String>,
    },
    Edit {
        path: String,
        old: Option<String>,
        new: Option<String>,
    },
    Delegate {
        task: String,
        to: Option<String>,
    },
    /// A call of any other tool, by what it is about.
    Call(String),
    Prompt(String),
    /// The model's last message.
    Stop(String),
}

/// What a piece of an action holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Path,
    Text,
}

impl Deed {
    /// Those that every session has.
    pub(crate) const EVERYDAY: [Self; 4] = [Self::Shell, Self::Write, Self::Edit, Self::Read];

    pub(crate) fn is_about_a_file(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Edit)
    }

    /// The other way to change a file.
    pub(crate) fn sibling(self) -> Option<Self> {
        match self {
            Self::Write => Some(Self::Edit),
            Self::Edit => Some(Self::Write),
            _ => None,
        }
    }
}

impl Action {
    /// A call that does `deed` to `subject`. Only one that changes a file has use for the `written` text.
    pub(crate) fn call(deed: Deed, subject: String, written: Option<String>) -> Self {
        match deed {
            Deed::Shell => Self::Shell { command: subject, output: None },
            Deed::Read => Self::Read { path: subject },
            Deed::Write => Self::Write { path: subject, text: written },
            Deed::Edit => Self::Edit { path: subject, old: None, new: written },
            Deed::Delegate => Self::Delegate { task: subject, to: None },
            Deed::Fetch | Deed::Other => Self::Call(subject),
        }
    }

    /// What it is about: the command, the path, the prompt.
    pub(crate) fn subject(&self) -> &str {
        match self {
            Self::Read { path } | Self::Write { path, .. } | Self::Edit { path, .. } => path,
            Self::Shell { command: text, .. } | Self::Delegate { task: text, .. } => text,
            Self::Call(text) | Self::Prompt(text) | Self::Stop(text) => text,
        }
    }

    /// The text that it puts in a file.
    pub(crate) fn written(&self) -> Option<&str> {
        match self {
            Self::Write { text, .. } | Self::Edit { new: text, .. } => text.as_deref(),
            _ => None,
        }
    }

    /// Each of its pieces, the subject first.
    pub(crate) fn slots(&mut self) -> Vec<(Slot, &mut String)> {
        let (subject, others) = match self {
            Self::Read { path } => ((Slot::Path, path), Vec::new()),
            Self::Write { path, text } => ((Slot::Path, path), vec![text]),
            Self::Edit { path, old, new } => ((Slot::Path, path), vec![old, new]),
            Self::Shell { command, output } => ((Slot::Text, command), vec![output]),
            Self::Delegate { task, to } => ((Slot::Text, task), vec![to]),
            Self::Call(text) | Self::Prompt(text) | Self::Stop(text) => ((Slot::Text, text), Vec::new()),
        };
        let others = others.into_iter().flatten().map(|text| (Slot::Text, text));
        [subject].into_iter().chain(others).collect()
    }
}
