//! Splits source files into comments, tokens, statements and functions, using tree-sitter. No I/O happens here.

mod c_head;
mod changed;
mod code;
mod comment;
mod excerpt;
mod faults;
mod grammar;
mod names;
mod naming;
mod nodes;
mod outline;
mod reader;
mod unparsed;
mod writer;

pub use changed::{changed_functions, name_in_header};
pub use code::{Code, Item, ItemKind, Statement, mix};
pub use comment::is_comment;
pub use faults::syntax_faults;
pub use names::{Import, Name, NameRole, Names};
pub use outline::{Function, bare_name, functions};
pub use patchsleuth_domain::Language;
