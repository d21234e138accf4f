//! Works out what a top-level `{` opens in C or C++ from the tokens before it, since macros confuse the parser.

use bstr::ByteSlice;

use crate::code::in_word;

/// What is known from the tokens of a declaration so far.
#[derive(Default)]
pub struct Head {
    /// The last word, with the classes that qualify it.
    word: Vec<u8>,
    function: Option<String>,
    /// The function named before the last `;`. In K&R C, parameter declarations come between the name and the body.
    earlier: Option<String>,
    has_tokens: bool,
    /// Set after `=` or a constructor's `:`, since no later name can be the function's.
    is_settled: bool,
    is_scope: bool,
}

pub enum Opens {
    Function(String),
    /// A namespace, class or structure.
    Scope,
    Other,
}

impl Head {
    /// `depth` is how many parentheses are open before the token.
    pub fn take(&mut self, token: &[u8], depth: u32) {
        self.has_tokens = true;
        let is_word = token.iter().all(|byte| in_word(*byte));
        match token {
            // In a macro such as `PHP_FUNCTION(strlen)`, the argument is the function's name.
            _ if depth > 0 => {
                let is_macro = |name: &&mut String| !name.contains(|c: char| c.is_lowercase() || c == '(' || c == ':');
                if let Some(name) = self.function.as_mut().filter(is_macro).filter(|_| is_word) {
                    *name = format!("{name}({})", token.to_str_lossy());
                }
            }
            _ if self.is_settled => {}
            b"(" => {
                let word = std::mem::take(&mut self.word);
                if !matches!(&word[..], b"" | b"__attribute__" | b"__declspec" | b"noexcept" | b"throw" | b"alignas") {
                    self.function = Some(word.to_str_lossy().into());
                }
            }
            _ if self.word.ends_with(b"operator") || self.word.ends_with(b"::") || self.word.ends_with(b"~") => {
                self.word.extend(token);
            }
            b"::" => self.word.extend(token),
            b"=" => (self.function, self.is_scope, self.is_settled) = (None, false, true),
            b":" => self.is_settled = self.function.is_some(),
            b"namespace" | b"extern" | b"class" | b"struct" => (self.function, self.is_scope) = (None, true),
            _ => self.word = if is_word || token == b"~" { token.into() } else { Vec::new() },
        }
    }

    pub fn restart(&mut self) {
        *self = Self { earlier: self.function.take().or(self.earlier.take()), ..Self::default() };
    }

    pub fn opens(&mut self) -> Opens {
        let Self { function, earlier, has_tokens, is_scope, .. } = std::mem::take(self);
        match function.or(earlier.filter(|_| !has_tokens)) {
            Some(name) => Opens::Function(name),
            None if is_scope => Opens::Scope,
            None => Opens::Other,
        }
    }
}
