//! The fuzzer's bytes, read as choices.

pub struct Input(std::vec::IntoIter<u8>);

impl Input {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self(bytes.into_iter())
    }

    pub fn rest(&self) -> &[u8] {
        self.0.as_slice()
    }

    /// Zero once the bytes have run out, so choice 0 must always lead towards the end.
    pub fn below(&mut self, options: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) % options
    }
}
