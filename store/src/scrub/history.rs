//! A fixed-size memory of what a run holds, which can rule a secret out without reading the run again.

const FILTER_BITS: u32 = 24;
const GRAM: usize = 8;
const STRIDE: usize = 4;

/// A Bloom filter of pieces of long words. No encoding changes letters and digits, so it sees through all of them.
pub struct History {
    bits: Vec<u64>,
}

impl Default for History {
    fn default() -> Self {
        Self { bits: vec![0; 1 << (FILTER_BITS - 6)] }
    }
}

impl History {
    pub fn note(&mut self, text: &[u8]) {
        for word in long_words(text) {
            slots(word).for_each(|(index, bit)| self.bits[index] |= bit);
        }
    }

    /// `Some(false)` is certain and `Some(true)` is likely. A secret without a long word cannot be judged.
    pub fn holds(&self, secret: &str) -> Option<bool> {
        let is_noted = |word: &[u8]| slots(word).all(|(index, bit)| self.bits[index] & bit != 0);
        // The word may have been the end of a longer one, so its pieces may have been cut at any offset.
        long_words(secret.as_bytes()).map(|word| (0..STRIDE).any(|skip| is_noted(&word[skip..]))).reduce(|a, b| a && b)
    }
}

fn long_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| word.len() >= GRAM + STRIDE - 1)
}

fn slots(word: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    word.array_windows::<GRAM>().step_by(STRIDE).map(|gram| {
        let slot = u64::from_le_bytes(*gram).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS);
        ((slot >> 6) as usize, 1 << (slot & 63))
    })
}
