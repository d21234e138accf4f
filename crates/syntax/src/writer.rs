//! Collects tokens into statements and items, and keeps track of what is around each.

use std::ops::Range;

use crate::code::{Code, END_OF_BLOCK, Item, ItemKind, Statement, mix};

#[derive(Clone, Default)]
pub struct Block {
    pub context: u64,
    /// A hash of the current statement's tokens so far, without those of its blocks. Zero before the first.
    pub head: u64,
    /// A hash of the name of the function or type that the current statement defines. It replaces `head` in contexts,
    /// since signatures change.
    pub defines: Option<u64>,
    /// Whether its statements are items, as those of a file or a class are.
    pub holds_items: bool,
    /// Whether a brace opened it, rather than a node.
    pub by_brace: bool,
    pub is_function: bool,
    pub parentheses: u32,
    /// A hash of the current `case` label, or of Ruby's `private` and the like.
    pub label: u64,
}

/// One `#if`, with the conditions of all its branches so far.
struct Branch {
    conditions: u64,
    /// Each branch starts from the blocks that were open at the `#if`.
    blocks: Vec<Block>,
}

pub struct Writer {
    pub code: Code,
    pub blocks: Vec<Block>,
    branches: Vec<Branch>,
    /// Whether the next token continues the last statement.
    pub open: bool,
    next_item: Option<(Option<String>, ItemKind)>,
}

impl Writer {
    pub fn new() -> Self {
        Self {
            code: Code { parsed: true, ..Code::default() },
            blocks: vec![Block { holds_items: true, ..Block::default() }],
            branches: Vec::new(),
            open: false,
            next_item: Some((None, ItemKind::Other)),
        }
    }

    pub fn block(&mut self) -> &mut Block {
        let last = self.blocks.len() - 1;
        &mut self.blocks[last]
    }

    fn context(&mut self) -> u64 {
        mix(mix(self.block().context, self.block().label), self.branches.last().map_or(0, |branch| branch.conditions))
    }

    pub fn token(&mut self, token: u64, lines: Range<usize>, word: Range<usize>) {
        if !std::mem::replace(&mut self.open, true) {
            let (at, first_token, context) = (self.code.statements.len(), self.code.tokens.len(), self.context());
            self.code.items.extend(self.next_item.take().map(|(name, kind)| Item { name, kind, statements: at..at }));
            let item = self.code.items.len() - 1;
            self.code.items[item].statements.end = at + 1;
            let (tokens, lines) = (first_token..first_token, lines.clone());
            self.code.statements.push(Statement { digest: 0, context, tokens, lines, word: 0..0, item });
        }
        self.code.tokens.push(token);
        if let Some(statement) = self.code.statements.last_mut() {
            statement.digest = mix(statement.digest, token);
            (statement.tokens.end, statement.lines.end) = (self.code.tokens.len(), lines.end);
            if word.len() > statement.word.len() {
                statement.word = word;
            }
        }
    }

    pub fn extend_head(&mut self, token: u64) {
        let block = self.block();
        block.head = mix(block.head, token);
    }

    /// The next token starts a statement. `function` is the one around it.
    pub fn start_statement(&mut self, kind: ItemKind, function: Option<&str>) {
        (self.open, self.block().head) = (false, 0);
        if function.is_none() && self.block().holds_items {
            let goes_on = self.next_item.is_none() && self.code.items.last().is_some_and(|last| last.kind == kind);
            if !(goes_on && kind == ItemKind::Script) {
                self.next_item = Some((None, kind));
            }
        }
    }

    /// The statement that is being written becomes the function's first.
    pub fn start_function(&mut self, name: String) {
        let (Code { statements, items, .. }, true) = (&mut self.code, self.open) else {
            self.next_item = Some((Some(name), ItemKind::Function));
            return;
        };
        let at = statements.len() - 1;
        items[statements[at].item].statements.end = at;
        items.pop_if(|last| last.statements.is_empty());
        statements[at].item = items.len();
        items.push(Item { name: Some(name), kind: ItemKind::Function, statements: at..at + 1 });
        self.next_item = None;
    }

    pub fn end_function(&mut self, outer: Option<&str>) {
        self.next_item = Some((outer.map(str::to_owned), ItemKind::Other));
    }

    /// `kind` distinguishes two blocks of one statement that have no keyword between them.
    pub fn open_block(&mut self, kind: u64, inner: Block) {
        let around = self.context();
        let outer = self.block();
        let context = mix(around, outer.defines.unwrap_or(mix(outer.head, kind)));
        self.blocks.push(Block { context, ..inner });
        self.open = false;
    }

    /// Closes blocks until `depth` are open. The block's end starts a statement, which an `else` or the like may
    /// continue.
    pub fn close_blocks(&mut self, depth: usize, line: usize) {
        self.open = false;
        self.token(END_OF_BLOCK, line..line + 1, 0..0);
        self.blocks.truncate(depth.max(1));
    }

    /// Takes note of the directive that was just written.
    pub fn directive(&mut self, name: &[u8]) {
        let (digest, outer) = (self.code.statements.last().map_or(0, |last| last.digest), self.branches.last_mut());
        match (name, outer) {
            (b"if" | b"ifdef" | b"ifndef", outer) => {
                let conditions = mix(outer.map_or(0, |outer| outer.conditions), digest);
                self.branches.push(Branch { conditions, blocks: self.blocks.clone() });
            }
            (b"else" | b"elif" | b"elifdef" | b"elifndef", Some(branch)) => {
                branch.conditions = mix(branch.conditions, digest);
                self.blocks.clone_from(&branch.blocks);
            }
            (b"endif", _) => drop(self.branches.pop()),
            _ => {}
        }
        self.open = false;
    }
}
