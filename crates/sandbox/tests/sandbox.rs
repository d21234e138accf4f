//! Each limit holds. Tests that need bubblewrap are ignored by default; `.ci/checks/sandbox.sh` runs them.

use std::{fs, net::TcpListener, time::Duration};

use patchsleuth_sandbox::{Error, Isolation, Limit, Limits, Policy, Sandbox, Scratch, Termination};

const FILE: u32 = 0o100644;

fn run(policy: Policy, script: &str) -> (Termination, String) {
    let outcome = Sandbox::new(policy).unwrap().run(&Scratch::new().unwrap(), script, &|| false).unwrap();
    (outcome.ending, String::from_utf8_lossy(&outcome.output).into_owned())
}

fn with(isolation: Isolation) -> Policy {
    Policy { isolation, ..Policy::default() }
}

/// Runs each check with and without bubblewrap.
macro_rules! in_both {
    ($($check:ident),+) => {
        mod bare {
            $(#[test] fn $check() { super::$check(super::Isolation::Unconfined) })+
        }
        mod confined {
            $(#[test] #[ignore = "needs bubblewrap"] fn $check() { super::$check(super::Isolation::Bubblewrap) })+
        }
    };
}

in_both!(
    reports_status_and_output,
    time,
    memory,
    output,
    processes,
    disk,
    cancelling,
    leaves_nothing_running,
    variables
);

fn reports_status_and_output(isolation: Isolation) {
    let mut scratch = Scratch::new().unwrap();
    scratch.write(b"bin/check", 0o100755, b"#!/bin/sh\ncat data; echo two >&2; exit 3\n").unwrap();
    scratch.write(b"data", FILE, b"one\n").unwrap();
    let outcome = Sandbox::new(with(isolation)).unwrap().run(&scratch, "bin/check", &|| false).unwrap();
    assert_eq!((outcome.ending, &outcome.output[..]), (Termination::Exited(3), &b"one\ntwo\n"[..]));
}

/// The script ends by itself under the usual limits, and is stopped under the tight ones.
fn assert_holds(isolation: Isolation, limit: Limit, limits: Limits, script: &str) -> String {
    assert_eq!(run(with(isolation), &script.replace("sleep 30", "true")).0, Termination::Exited(0));
    let (ending, output) = run(Policy { limits, ..with(isolation) }, script);
    assert_eq!(ending, Termination::Stopped(limit), "{output}");
    output
}

fn time(isolation: Isolation) {
    let limits = Limits { time: Duration::from_millis(200), ..Limits::default() };
    assert_holds(isolation, Limit::Time, limits, "trap '' TERM; sleep 30");
}

fn memory(isolation: Isolation) {
    // No one of the four shells is over the limit; together they are.
    let script = "for n in 1 2 3 4; do (kept=$(head -c 6000000 /dev/zero | tr '\\0' x); sleep 30; true) & done; wait";
    assert_holds(isolation, Limit::Memory, Limits { memory: 20 << 20, ..Limits::default() }, script);
}

fn output(isolation: Isolation) {
    let limits = Limits { output: 1000, ..Limits::default() };
    assert_eq!(assert_holds(isolation, Limit::Output, limits, "seq 50000").len(), 1000);
}

fn processes(isolation: Isolation) {
    let limits = Limits { processes: 8, ..Limits::default() };
    assert_holds(isolation, Limit::Processes, limits, "for n in $(seq 12); do sleep 30 & done; wait");
}

fn disk(isolation: Isolation) {
    let limits = Limits { disk: 1 << 20, ..Limits::default() };
    assert_holds(isolation, Limit::Disk, limits, "head -c 2000000 /dev/urandom > grown; sleep 30");
}

fn cancelling(isolation: Isolation) {
    let outcome = Sandbox::new(with(isolation)).unwrap().run(&Scratch::new().unwrap(), "sleep 30", &|| true).unwrap();
    assert_eq!(outcome.ending, Termination::Cancelled);
}

fn leaves_nothing_running(isolation: Isolation) {
    let (sandbox, scratch) = (Sandbox::new(with(isolation)).unwrap(), Scratch::new().unwrap());
    let start = "mkfifo up; (flock 9; echo > up; sleep 30) 9> lock & read line < up";
    assert_eq!(sandbox.run(&scratch, start, &|| false).unwrap().ending, Termination::Exited(0));
    assert_eq!(sandbox.run(&scratch, "flock -w 20 lock true", &|| false).unwrap().ending, Termination::Exited(0));
}

fn variables(isolation: Isolation) {
    // The test starts itself again, to have a variable of its own making that must not get through.
    if std::env::var_os("MADE_UP_TOKEN").is_none() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let done = again.args([&name, "--exact", "--include-ignored"]).env("MADE_UP_TOKEN", "1").output().unwrap();
        return assert!(String::from_utf8_lossy(&done.stdout).contains("1 passed"), "{done:?}");
    }
    let policy = Policy { variables: vec![("GIVEN".into(), "yes".into())], ..with(isolation) };
    assert_eq!(run(policy, "echo ${MADE_UP_TOKEN-unset} $GIVEN").1, "unset yes\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_commands_have_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let script = format!("bash -c ': > /dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port());
    assert_eq!(run(with(Isolation::Bubblewrap), &script).0, Termination::Exited(1));
    assert!(listener.accept().is_err());
    assert_eq!(run(with(Isolation::Unconfined), &script).0, Termination::Exited(0));
    assert!(listener.accept().is_ok());
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_commands_see_other_files_only_if_mounted_and_cannot_write_them() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let file = folder.path().join("made-up-key");
    fs::write(&file, "kept").unwrap();
    let read = format!("cat '{}'", file.display());
    assert_eq!(run(with(Isolation::Unconfined), &read).1, "kept");
    assert_eq!(run(with(Isolation::Bubblewrap), &read).0, Termination::Exited(1));

    let mounted = Policy { mounts: vec![folder.path().into()], ..Policy::default() };
    assert_eq!(run(mounted.clone(), &read).1, "kept");
    assert_ne!(run(mounted, &format!("echo changed > '{}'", file.display())).0, Termination::Exited(0));
    assert_eq!(fs::read(file).unwrap(), b"kept");
}

#[test]
#[ignore = "needs bubblewrap"]
fn confined_commands_have_an_empty_and_bounded_home() {
    let policy = Policy { limits: Limits { memory: 16 << 20, ..Limits::default() }, ..Policy::default() };
    assert_eq!(run(policy.clone(), "ls -A ~"), (Termination::Exited(0), String::new()));
    assert!(run(policy, "head -c 5000000 /dev/zero > ~/grown").1.contains("No space left"));
}

#[test]
fn writes_stay_inside_the_copy() {
    let outside = tempfile::tempdir().unwrap();
    let mut scratch = Scratch::new().unwrap();
    scratch.write(b"folder", 0o120000, outside.path().as_os_str().as_encoded_bytes()).unwrap();
    scratch.write(b"file", 0o120000, outside.path().join("file").as_os_str().as_encoded_bytes()).unwrap();
    let absolute = format!("{}/absolute", outside.path().display());
    for path in ["folder/through", "../up", "a/../../up", ".git/config", "", &absolute] {
        assert!(matches!(scratch.write(path.as_bytes(), FILE, b"x"), Err(Error::UnsafePath(_))), "{path}");
    }
    scratch.write(b"file", FILE, b"replaces the link").unwrap();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}
