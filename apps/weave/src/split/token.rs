//! A token in 32 bits: its shape, which renaming keeps, and a hash of its spelling.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Token(pub u32);

const NAME: u32 = 0;
const TEXT: u32 = 1;
const NUMBER: u32 = 2;
const SHAPES: u32 = 256;

/// FNV-1a, because tokens are stored, and must hash alike in every process.
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

impl Token {
    fn spelt(shape: u32, text: &str) -> Self {
        Self(hash(text) << 8 | shape)
    }

    pub fn name(text: &str) -> Self {
        Self::spelt(NAME, text)
    }

    /// The kind of quote is a matter of format.
    pub fn text(text: &str) -> Self {
        Self::spelt(TEXT, text.trim_matches(['"', '\'', '`']))
    }

    pub fn number(text: &str) -> Self {
        Self::spelt(NUMBER, text)
    }

    /// A keyword or a mark. Formatters add and drop commas and semicolons, so those are no tokens.
    pub fn syntax(text: &str) -> Option<Self> {
        let shape = match *text.as_bytes() {
            [] | [b',' | b';' | b'\n'] => return None,
            [mark] if mark.is_ascii_graphic() => u32::from(mark),
            _ => 128 + hash(text) % 127,
        };
        Some(Self::spelt(shape % SHAPES, text))
    }

    pub fn shape(self) -> u8 {
        self.0 as u8
    }

    pub fn is_name(self) -> bool {
        u32::from(self.shape()) == NAME
    }

    /// A name or a literal: what its author chose.
    pub fn is_chosen(self) -> bool {
        u32::from(self.shape()) <= NUMBER
    }
}
