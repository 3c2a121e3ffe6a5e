//! A throw-away project and HOME, and a way to run programs there with a cleared environment.
#![allow(dead_code, reason = "each test target uses a part of it")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// Blocks a Bash command that holds `forbidden`.
pub(crate) const GATE: &str = "#!/bin/sh\ncase $(cat) in *forbidden*) echo 'That is forbidden.' >&2; exit 2;; esac\n";
pub(crate) const GATE_COMMAND: &str = "\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/gate.sh";

pub(crate) struct Lab {
    pub(crate) top: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) home: PathBuf,
    _folder: tempfile::TempDir,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self::named("project")
    }

    pub(crate) fn named(project: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let lab = Self { project: top.join(project), home: top.join("home"), top, _folder: folder };
        for path in [&lab.project, &lab.home, &lab.top.join("tmp")] {
            fs::create_dir_all(path).unwrap();
        }
        lab
    }

    /// A healthy gate on Bash, with one control of each kind.
    pub(crate) fn with_gate() -> Self {
        let lab = Self::new();
        lab.hook("PreToolUse", "Bash", GATE).write("fixtures/gate/instrument.yaml", "hook: gate.sh\n");
        lab.case("must-fire/bad", &bash("echo forbidden")).case("must-stay-quiet/good", &bash("echo fine"));
        lab
    }

    /// `path` is from the project, or from `~`. A script is made executable.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        #[cfg(unix)]
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        }
        self
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    pub(crate) fn remove(&self, path: &str) -> &Self {
        fs::remove_dir_all(self.path(path)).or_else(|_| fs::remove_file(self.path(path))).unwrap();
        self
    }

    /// Makes `script` the project's only hook.
    pub(crate) fn hook(&self, event: &str, matcher: &str, script: &str) -> &Self {
        self.write(".claude/hooks/gate.sh", script).settings(&json!({"hooks": {event: [group(matcher, GATE_COMMAND)]}}))
    }

    pub(crate) fn settings(&self, settings: &Value) -> &Self {
        self.write(".claude/settings.json", format!("{settings:#}"))
    }

    /// A case of the instrument `gate`.
    pub(crate) fn case(&self, name: &str, yaml: &str) -> &Self {
        self.write(&format!("fixtures/gate/{name}/case.yaml"), yaml)
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // The system's own programs come first, because a version manager's shims are slow.
        let path = format!(
            "{}:/usr/local/bin:/usr/bin:/bin:{}",
            self.home.join("bin").display(),
            std::env::var("PATH").unwrap()
        );
        command.current_dir(&self.project).env_clear();
        command.env("HOME", &self.home).env("TMPDIR", self.top.join("tmp")).env("PATH", path);
        command
    }

    pub(crate) fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        let ran = Ran::of(self.command("git").args(identity).args(arguments.split(' ')));
        assert_eq!(ran.code, 0, "git {arguments}: {}", ran.stderr);
        ran.stdout
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {}{}", self.stdout, self.stderr))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub(crate) fn group(matcher: &str, command: &str) -> Value {
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

/// A case with one Bash call.
pub(crate) fn bash(command: &str) -> String {
    format!("event:\n  tool_name: Bash\n  tool_input: {}\n", json!({"command": command}))
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn copy_tree(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        fs::read_dir(from).unwrap().flatten().for_each(|entry| copy_tree(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::copy(from, to).unwrap();
    }
}

/// Every path below `folder`, with its mode, time and bytes.
pub(crate) fn snapshot(folder: &Path) -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let describe = |path: PathBuf| {
        let meta = path.symlink_metadata().unwrap();
        let bytes = meta.is_file().then(|| fs::read(&path).unwrap());
        let own = format!("{path:?} {:?} {:?} {bytes:?}", meta.permissions(), meta.modified().unwrap());
        [own].into_iter().chain(if meta.is_dir() { snapshot(&path) } else { Vec::new() })
    };
    paths.into_iter().flat_map(describe).collect()
}

/// Starts this test program again with a HOME of its own and a cleared environment, and there calls `main`.
pub(crate) fn away_from_home(main: fn() -> std::process::ExitCode) -> std::process::ExitCode {
    const MARK: &str = "AWAY_FROM_HOME";
    if std::env::var_os(MARK).is_some() {
        return main();
    }
    let lab = Lab::new();
    let mut again = lab.command(std::env::current_exe().unwrap());
    again.args(std::env::args_os().skip(1)).current_dir(std::env::current_dir().unwrap()).env(MARK, "1");
    again.envs(std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")));
    u8::from(!again.status().unwrap().success()).into()
}
