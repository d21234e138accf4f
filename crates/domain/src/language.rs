//! The programming language of a file, by its extension.

use bstr::ByteSlice;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    Go,
    Java,
    JavaScript,
    TypeScript,
    Tsx,
    Python,
    Ruby,
    Rust,
    Php,
    /// A language without a parser here. The string starts its line comments.
    Other(&'static str),
}

impl Language {
    pub fn of(path: &[u8]) -> Option<Self> {
        Self::with_extension(&path.rsplit_once_str(".")?.1.to_ascii_lowercase())
    }

    pub(crate) fn with_extension(extension: &[u8]) -> Option<Self> {
        Some(match extension {
            b"c" | b"h" => Self::C,
            b"cc" | b"cpp" | b"cxx" | b"c++" | b"hh" | b"hpp" | b"hxx" => Self::Cpp,
            b"go" => Self::Go,
            b"java" => Self::Java,
            b"js" | b"mjs" | b"cjs" | b"jsx" => Self::JavaScript,
            b"ts" | b"mts" | b"cts" => Self::TypeScript,
            b"tsx" => Self::Tsx,
            b"py" | b"pyi" => Self::Python,
            b"rb" | b"rake" => Self::Ruby,
            b"rs" => Self::Rust,
            b"php" | b"phtml" => Self::Php,
            b"kt" | b"scala" | b"groovy" | b"inc" | b"cs" | b"swift" | b"m" | b"vue" | b"svelte" | b"dart" | b"zig" => {
                Self::Other("//")
            }
            b"pyx" | b"pl" | b"pm" | b"ex" | b"coffee" => Self::Other("#"),
            b"lua" | b"hs" => Self::Other("--"),
            b"erl" => Self::Other("%"),
            _ => return None,
        })
    }
}
