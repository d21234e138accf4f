//! Groups of options that several commands share. Those that configure the services are in `settings`.

pub mod advisory;
pub mod agent;
pub mod investigation;
pub mod repository;
pub mod search;
