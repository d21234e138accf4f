//! Dense retrieval: [`embedding`] turns text into vectors, and [`vectors`] stores and searches them.

pub mod embedding;
pub mod vectors;
