//! Reads keys from a terminal's bytes, however those are split.

use crate::Facing;

/// Longer than any key's sequence.
const MAX_PENDING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Key {
    Letter(char),
    Arrow(Facing),
    ShiftArrow(Facing),
    Enter,
    Tab,
    Backspace,
    Escape,
    Home,
    Interrupt,
    Redraw,
}

#[derive(Default)]
pub(super) struct Keyboard {
    pending: Vec<u8>,
    was_return: bool,
}

impl Keyboard {
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Key> {
        let mut keys = Vec::new();
        for &byte in bytes {
            if self.pending == [0x1b] && byte != b'[' && byte != b'O' {
                keys.extend(self.give_up());
            }
            let follows_return = std::mem::replace(&mut self.was_return, byte == b'\r');
            self.pending.push(byte);
            keys.extend(match &self.pending[..] {
                [0x1b] | [0x1b, _] => continue,
                [0x1b, _, .., 0x20..=0x3f] if self.pending.len() < MAX_PENDING => continue,
                [0x1b, _, modifiers @ .., last @ b'A'..=b'D'] => {
                    let way = [Facing::North, Facing::South, Facing::East, Facing::West][usize::from(last - b'A')];
                    Some(if modifiers.ends_with(b";2") { Key::ShiftArrow(way) } else { Key::Arrow(way) })
                }
                [0x1b, .., b'H'] | [0x1b, _, b'1' | b'7', b'~'] => Some(Key::Home),
                [0x1b, ..] => None,
                [b'\n'] if follows_return => None,
                [b'\r' | b'\n'] => Some(Key::Enter),
                [b'\t'] => Some(Key::Tab),
                [0x08 | 0x7f] => Some(Key::Backspace),
                [0x03 | 0x04] => Some(Key::Interrupt),
                [0x0c] => Some(Key::Redraw),
                text => match str::from_utf8(text) {
                    Err(fault) if fault.error_len().is_none() => continue,
                    text => text.ok().and_then(|it| it.chars().next()).filter(|it| !it.is_control()).map(Key::Letter),
                },
            });
            self.pending.clear();
        }
        keys
    }

    /// Call it when no more has come for a while: an escape by itself is then that key.
    pub fn give_up(&mut self) -> Option<Key> {
        (self.pending == [0x1b]).then(|| self.pending.pop()).map(|_| Key::Escape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_the_same_however_their_bytes_arrive() {
        let bytes = "\x1b[A\x1bOD\x1b[1;2Cé\r\n\x1b[15~\x1b[1~\x1bq".as_bytes();
        let (north, west, east) = (Key::Arrow(Facing::North), Key::Arrow(Facing::West), Key::ShiftArrow(Facing::East));
        for size in 1..=bytes.len() {
            let mut keyboard = Keyboard::default();
            let keys: Vec<Key> = bytes.chunks(size).flat_map(|part| keyboard.read(part)).collect();
            assert_eq!(
                keys,
                [north, west, east, Key::Letter('é'), Key::Enter, Key::Home, Key::Escape, Key::Letter('q')]
            );
        }
    }
}
