//! Keeps a bare copy of a remote repository. Git itself does the transfer, so that the user's credentials, proxies
//! and certificates work as they do everywhere else.

use std::{
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Output, Stdio},
    sync::mpsc,
    time::Duration,
};

use patchsleuth_domain::{RemoteUrl, interrupt};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunBy {
    User,
    /// Git runs without a terminal and follows no HTTP redirect, which could lead to an unchecked host. See
    /// [`redirect`].
    Server,
}

/// Fetches the remote's branches and tags into `folder`. The caller must exclude other writers.
pub fn sync(url: &RemoteUrl, folder: &Path, run_by: RunBy) -> Result<(), Error> {
    let git = |arguments: &[&str]| {
        run(url, folder, run_by, arguments).map_err(|cause| Error::Fetch { url: url.to_string(), cause })
    };
    git(&["init", "--quiet", "--bare", "--template="])?;
    let listing = git(&["ls-remote", "--symref", "origin", "HEAD"])?;
    git(&[
        "fetch",
        "--quiet",
        "--prune",
        "--no-write-fetch-head",
        "origin",
        "+refs/heads/*:refs/heads/*",
        "+refs/tags/*:refs/tags/*",
    ])?;
    match listing.strip_prefix("ref: ").and_then(|line| line.split('\t').next()) {
        Some(branch) if branch.starts_with("refs/heads/") => git(&["symbolic-ref", "HEAD", branch]).map(drop),
        _ => Ok(()),
    }
}

/// Returns the URL that the remote redirects to, after a server's [`sync`] into `folder` has failed. Git makes the
/// request, so that its proxies and credentials apply, and the URL is only available from its trace output.
pub fn redirect(url: &RemoteUrl, folder: &Path) -> Option<RemoteUrl> {
    url.with_credentials().starts_with("http").then_some(())?;
    let mut command = git(url, folder, RunBy::Server, &["ls-remote", "origin", "HEAD"]);
    command.env("GIT_TRACE_CURL", "1").env("GIT_TRACE_CURL_NO_DATA", "1");
    let trace = interruptibly(command).ok()?.stderr;
    String::from_utf8_lossy(&trace).lines().find_map(|line| {
        let (name, value) = line.split_once("<= Recv header: ")?.1.split_once(':')?;
        name.eq_ignore_ascii_case("location").then(|| url.redirected(value.trim()))?
    })
}

fn git(url: &RemoteUrl, folder: &Path, run_by: RunBy, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.arg("--git-dir").arg(folder);
    let follow = if run_by == RunBy::User { "initial" } else { "false" };
    for setting in [
        "core.hooksPath=/dev/null",
        "gc.autoDetach=false",
        "maintenance.autoDetach=false",
        "http.lowSpeedLimit=1",
        "http.lowSpeedTime=300",
    ] {
        command.args(["-c", setting]);
    }
    command.args(["-c", &format!("http.followRedirects={follow}")]);
    // The URL may contain a password, so it is passed in the environment and appears neither in `ps` nor on disk.
    command.arg("--config-env=remote.origin.url=PATCHSLEUTH_REMOTE").env("PATCHSLEUTH_REMOTE", url.with_credentials());
    // If patchsleuth runs inside a git hook, these variables point to the hook's repository.
    for variable in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
        command.env_remove(variable);
    }
    command.args(arguments).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    if run_by == RunBy::Server {
        // A process group lets git's helpers be stopped with it. A user's git stays in ours, so that Ctrl-C and ssh
        // prompts work.
        command.process_group(0);
    }
    command
}

fn run(url: &RemoteUrl, folder: &Path, run_by: RunBy, arguments: &[&str]) -> Result<String, String> {
    let output =
        interruptibly(git(url, folder, run_by, arguments)).map_err(|error| format!("git did not start: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr).replace(url.with_credentials(), &url.to_string());
    let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ")).or(said.lines().next());
    Err(cause.unwrap_or("git failed").to_owned())
}

/// Runs git, and terminates it if the request is interrupted.
fn interruptibly(mut command: Command) -> io::Result<Output> {
    let git = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, (ended, ending)) = (Pid::from_child(&git), mpsc::channel());
    std::thread::spawn(move || ended.send(git.wait_with_output()));
    while !interrupt::is_raised() {
        if let Ok(output) = ending.recv_timeout(Duration::from_millis(50)) {
            return output;
        }
    }
    if ending.try_recv().is_err()
        && kill_process_group(pid, Signal::TERM).or_else(|_| kill_process(pid, Signal::TERM)).is_ok()
    {
        // Keep the caller's lock until git exits, but do not wait for a helper process that keeps its pipes open.
        let _ = ending.recv_timeout(Duration::from_secs(2));
    }
    interrupt::checkpoint();
    Err(io::ErrorKind::Interrupted.into())
}
