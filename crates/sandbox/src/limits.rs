//! What a command may use, and how it ended.

use std::{fmt, time::Duration};

/// Each limit applies to a command and all its child processes together. Sizes are in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    pub memory: u64,
    pub output: usize,
    pub processes: usize,
    /// How much the scratch copy may grow.
    pub disk: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(600), memory: 4 << 30, output: 16 << 20, processes: 512, disk: 8 << 30 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Output,
    Processes,
    Disk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Termination {
    /// The exit status as a shell reports it: 128 plus the signal number if a signal killed the command.
    Exited(i32),
    Stopped(Limit),
    Cancelled,
}

#[derive(Debug, Clone)]
pub struct CommandResult {
    pub ending: Termination,
    /// Standard output and standard error, interleaved, up to the limit.
    pub output: Vec<u8>,
    pub elapsed: Duration,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "time",
            Self::Memory => "memory",
            Self::Output => "output",
            Self::Processes => "processes",
            Self::Disk => "disk",
        })
    }
}
