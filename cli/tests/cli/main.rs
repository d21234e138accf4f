//! Tests of the built binary, as users run it. They are one test program, so that linking stays cheap.

mod accuracy;
mod agent;
mod check;
mod decisions;
mod dense;
mod enrich;
mod eval;
mod evirepair;
mod find;
mod harness;
mod help;
mod inputs;
mod install;
mod locate;
mod outputs;
mod repair;
mod scan;
mod services;
mod stored;
mod vendored;
