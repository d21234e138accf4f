//! Cancels blocking work whose caller has gone.
//!
//! The work unwinds at its next [`checkpoint`], as rust-analyzer's queries do. Returning an error would be unsafe:
//! readers treat a failed read as a missing object, and would go on to a wrong answer.

use std::{
    cell::RefCell,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

struct Interrupted;

impl Interrupt {
    /// Returns this thread's interrupt, to pass to the threads that it starts.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs the work on this thread. `None` if it was interrupted.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let outer = CURRENT.replace(Some(self.clone()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            checkpoint();
            work()
        }));
        CURRENT.set(outer);
        match outcome {
            Ok(value) => Some(value),
            Err(cause) if cause.is::<Interrupted>() => None,
            Err(cause) => panic::resume_unwind(cause),
        }
    }
}

/// Whether this thread's work is cancelled. For work that must clean up before it calls [`checkpoint`].
pub fn is_raised() -> bool {
    CURRENT.with_borrow(|current| current.as_ref().is_some_and(|interrupt| interrupt.0.load(Ordering::Relaxed)))
}

pub fn checkpoint() {
    if is_raised() {
        panic::resume_unwind(Box::new(Interrupted));
    }
}
