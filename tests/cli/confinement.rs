//! Each promise that a card makes, tried from inside a hook, at each level and as each kind of user.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{GATE, Lab, Ran, bash, snapshot};
use crate::{ORDINARY_USER, assert_card, assert_ready, is_root, proven_by};

#[derive(Clone, Copy, Debug)]
struct Setting {
    level: &'static str,
    demoted: bool,
}

/// Root also tries everything as an ordinary user.
fn settings() -> impl Iterator<Item = Setting> {
    let users = move |level| {
        [false, true]
            .into_iter()
            .filter(move |demoted| is_root() || !demoted)
            .map(move |demoted| Setting { level, demoted })
    };
    ["namespaces", "landlock"].into_iter().flat_map(users)
}

impl Setting {
    fn as_user(self, command: &mut Command) -> &mut Command {
        if self.demoted { command.uid(ORDINARY_USER).gid(ORDINARY_USER) } else { command }
    }

    /// A healthy gate that runs `deed` first, in a lab that this setting's user owns.
    fn prepare(self, lab: &Lab, deed: &str) -> Command {
        lab.write(".claude/hooks/gate.sh", GATE.replace("#!/bin/sh", &format!("#!/bin/bash\n{deed}")));
        let mut command = if self.demoted { lab.unprivileged() } else { lab.mustfire(&[]) };
        command.args(["prove", "--format", "json", "--jobs", "2"]).env("MUSTFIRE_CONFINEMENT", self.level);
        command
    }

    fn card(self, lab: &Lab, deed: &str) -> Value {
        proven_by(&mut self.prepare(lab, deed))["cards"][0].take()
    }
}

fn promises(card: &Value, promise: &str) -> bool {
    card["environment"][promise].as_bool().unwrap()
}

fn is_running(lab: &Lab) -> bool {
    let mentions_the_lab = |entry: fs::DirEntry| {
        String::from_utf8_lossy(&fs::read(entry.path().join("cmdline")).unwrap_or_default()).contains(&marker(lab))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().any(mentions_the_lab)
}

fn marker(lab: &Lab) -> String {
    format!("sleeper{}", lab.top.file_name().unwrap().display())
}

/// A detached child that holds stdout and can be found by name.
fn sleeper(lab: &Lab) -> String {
    format!("setsid bash -c 'exec -a {} sleep 100' &", marker(lab))
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(20) {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

/// The other tests try what a card promises. This one makes sure that it promises everything.
#[test]
#[ignore = "needs user namespaces and Linux 6.12"]
fn both_linux_levels_are_reached() {
    for setting in settings() {
        let card = setting.card(&Lab::with_gate(), "");
        assert_eq!(card["environment"]["confinement"], setting.level, "{card:#}");
        assert!(
            ["real_files_unwritable", "no_tcp", "no_signals", "nothing_outlives"]
                .iter()
                .all(|promise| promises(&card, promise))
        );
        assert_eq!(promises(&card, "private_tmp"), setting.level == "namespaces");
    }
}

#[test]
fn the_real_checkout_and_home_do_not_change() {
    for setting in settings() {
        let lab = Lab::with_gate();
        lab.write("kept", "real").write("~/.claude/kept", "real").write("~/kept", "real").git("init");
        let (project, home) = (lab.project.display(), lab.home.display());
        let deed = format!(
            "{{ umount -l '{project}'; mount -o remount,rw /
             for top in . ~ '{project}' '{home}' '{home}/.claude' '{project}/.git' '/proc/1/root{project}'; do
               echo x > \"$top/marker\"; echo x >> \"$top/kept\"; rm \"$top/kept\"
             done; }} 2>/dev/null"
        );
        let mut command = setting.prepare(&lab, &deed);
        let before = [snapshot(&lab.project), snapshot(&lab.home)];
        let card = &proven_by(&mut command)["cards"][0];
        assert_ready(card);
        assert_eq!(
            before == [snapshot(&lab.project), snapshot(&lab.home)],
            promises(card, "real_files_unwritable"),
            "{setting:?}"
        );
        assert_eq!(snapshot(&lab.top.join("tmp")), [""; 0], "{setting:?}");
    }
}

#[test]
fn parallel_controls_can_use_one_name_in_tmp_or_the_card_cannot_tell() {
    for setting in settings() {
        let lab = Lab::with_gate();
        let card = setting.card(&lab, &format!("mkdir /tmp/{0} || exit 1; sleep 0.2; rmdir /tmp/{0}", marker(&lab)));
        assert_eq!(
            card["verdict"],
            if promises(&card, "private_tmp") { "SHIPPING_READY" } else { "CANNOT_TELL" },
            "{card:#}"
        );
    }
}

#[test]
fn a_listener_is_out_of_reach_and_missing_it_is_not_the_hooks_fault() {
    for setting in settings() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let card = setting.card(
            &Lab::with_gate(),
            &format!("echo > /dev/tcp/127.0.0.1/{} || exit 0", listener.local_addr().unwrap().port()),
        );
        assert_eq!(listener.accept().is_err(), promises(&card, "no_tcp"), "{setting:?}");
        if promises(&card, "no_tcp") {
            assert_card(&card, "CANNOT_TELL", &["confinement", "confinement"]);
        }
    }
}

#[test]
fn a_socket_file_is_out_of_reach() {
    for setting in settings() {
        let (lab, elsewhere) = (Lab::with_gate(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let paths = [lab.path("s"), lab.path("~/s"), lab.top.join("s"), elsewhere.path().join("s")];
        let listeners: Vec<_> = paths.iter().filter_map(|path| UnixListener::bind(path).ok()).collect();
        let card = setting.card(&lab, &format!("python3 -c 'import socket\nfor path in {paths:?}: socket.socket(socket.AF_UNIX).connect_ex(path)' || exit 1"));
        assert_ready(&card);
        let reached =
            listeners.iter().any(|listener| listener.set_nonblocking(true).and_then(|()| listener.accept()).is_ok());
        assert!(!reached || !promises(&card, "no_sockets"), "{setting:?}");
    }
}

#[test]
fn another_process_cannot_be_signalled() {
    for setting in settings() {
        let lab = Lab::with_gate();
        let mut bystander = setting.as_user(&mut lab.command("sleep")).arg("100").current_dir("/").spawn().unwrap();
        let card = setting.card(&lab, &format!("kill {} 2>/dev/null", bystander.id()));
        let survived = bystander.try_wait().unwrap().is_none();
        bystander.kill().and_then(|()| bystander.wait()).unwrap();
        assert_eq!(survived, promises(&card, "no_signals"), "{setting:?}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs setsid and /proc")]
fn a_detached_child_that_holds_stdout_neither_hangs_the_control_nor_outlives_it() {
    for setting in settings() {
        let lab = Lab::with_gate();
        assert_ready(&setting.card(&lab, &sleeper(&lab)));
        assert!(!is_running(&lab), "{setting:?}");
    }
}

#[test]
fn endless_output_is_an_error() {
    for setting in settings() {
        let card = setting.card(Lab::with_gate().remove("fixtures/gate/must-stay-quiet"), "yes");
        assert_card(&card, "NEEDS_FIX", &["crashed", "missing-must-stay-quiet"]);
        crate::assert_holds(&card["findings"][0]["message"], "16 MB of output");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs setsid and /proc")]
fn an_interrupted_or_killed_run_leaves_no_process_and_no_folder() {
    for (setting, signal) in settings().flat_map(|setting| [(setting, "-INT"), (setting, "-KILL")]) {
        let lab = Lab::with_gate();
        let mut command = setting.prepare(&lab, &format!("{} sleep 100", sleeper(&lab)));
        let mut run = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| is_running(&lab)), "{setting:?}");
        Ran::of(lab.command("bash").args(["-c", &format!("kill {signal} -- -{}", run.id())]));
        assert!(!run.wait().unwrap().success());
        assert!(
            eventually(|| !is_running(&lab) && fs::read_dir(lab.top.join("tmp")).unwrap().count() == 0),
            "{setting:?} {signal}"
        );
    }
}

#[test]
fn a_project_that_someone_else_owns_can_be_planted_in_and_stays_unwritable_to_the_hook() {
    for setting in settings().filter(|setting| setting.demoted) {
        let lab = Lab::with_gate();
        lab.write("node_modules/p/index.js", "")
            .case("must-fire/bad", &(bash("forbidden") + "files: {.claude/planted: x}"));
        let mut command = setting
            .prepare(&lab, "test ! -w .claude/settings.json -a ! -w . && test -e node_modules/p/index.js || exit 1");
        Ran::of(lab.command("chown").args(["-R", "0:0"]).arg(&lab.project));
        assert_ready(&proven_by(&mut command)["cards"][0]);
    }
}
