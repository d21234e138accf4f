//! Runs a command and collects its output. At the first exceeded limit, it kills the command and all its children.

use std::{
    io::{self, Read},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::{CommandResult, Limit, Limits, Termination, usage};

const SAMPLE_EVERY: Duration = Duration::from_millis(20);

pub fn run(
    mut command: Command,
    scratch: Option<&Path>,
    limits: &Limits,
    cancelled: &dyn Fn() -> bool,
) -> io::Result<CommandResult> {
    let disk = || scratch.map_or(0, usage::disk);
    let disk_allowed = disk().saturating_add(limits.disk);
    let (pipe, writer) = io::pipe()?;
    // A process that escaped could hold the pipe open for ever, so reads must not block.
    rustix::io::ioctl_fionbio(&pipe, true)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    let mut running = Running(command.spawn()?);
    drop(command);

    let started = Instant::now();
    let (mut output, mut next_sample, mut next_walk) = (Vec::new(), started, started);
    let stop = loop {
        let ended = running.has_ended()?;
        let before = output.len();
        match (&pipe).take((limits.output - before) as u64 + 1).read_to_end(&mut output) {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ if output.len() > limits.output => break Some(Termination::Stopped(Limit::Output)),
            _ if ended => break None,
            _ if cancelled() => break Some(Termination::Cancelled),
            _ if started.elapsed() > limits.time => break Some(Termination::Stopped(Limit::Time)),
            _ => {}
        }
        let now = Instant::now();
        if now >= next_sample {
            if let Some(limit) = running.exceeds(limits) {
                break Some(Termination::Stopped(limit));
            }
            next_sample = now + SAMPLE_EVERY;
        }
        if now >= next_walk {
            if disk() > disk_allowed {
                break Some(Termination::Stopped(Limit::Disk));
            }
            // Walking a large tree is slow, so it may use at most a tenth of the time.
            next_walk = now + (now.elapsed() * 10).max(SAMPLE_EVERY);
        }
        thread::sleep(if output.len() > before { Duration::from_micros(200) } else { SAMPLE_EVERY / 4 });
    };
    running.kill();
    let status = running.0.wait()?;
    output.truncate(limits.output);
    let exited = Termination::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()));
    Ok(CommandResult { ending: stop.unwrap_or(exited), output, elapsed: started.elapsed() })
}

struct Running(Child);

impl Running {
    /// Does not reap the process, so that its id cannot be reused before [`kill`](Self::kill) uses it.
    fn has_ended(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(rustix::process::waitid(WaitId::Pid(Pid::from_child(&self.0)), options)?.is_some())
    }

    fn exceeds(&self, limits: &Limits) -> Option<Limit> {
        let process_tree = usage::process_tree(self.0.id());
        if process_tree.len() > limits.processes {
            return Some(Limit::Processes);
        }
        (process_tree.into_iter().map(usage::memory).sum::<u64>() > limits.memory).then_some(Limit::Memory)
    }

    /// Kills the process tree. In bubblewrap this includes the namespace's init process, which takes the rest with it.
    fn kill(&self) {
        let process_tree = usage::process_tree(self.0.id());
        // An error means that the process has ended already.
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        for process in process_tree.into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
            let _ = rustix::process::kill_process(process, Signal::KILL);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.kill();
            let _ = self.0.wait();
        }
    }
}
