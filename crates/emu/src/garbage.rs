//! The noise that fills what a launch does not initialize, so that code which reads it goes wrong.

/// A prime, so that the noise falls in step with no register or array.
pub(crate) const PERIOD: usize = 1021;

/// From a xorshift generator. Each register starts as a different window on it.
pub(crate) static WORDS: [u32; PERIOD + crate::wave::SCALAR_REGISTERS] = {
    let mut words = [0; _];
    let mut state = 0xdead_beef_u32;
    let mut index = 0;
    while index < words.len() {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        words[index] = state;
        index += 1;
    }
    words
};

/// For memory, which holds it again and again. Eight periods are whole qwords.
pub(crate) static BYTES: [u8; 8 * PERIOD] = {
    let mut bytes = [0; _];
    let mut index = 0;
    while index < bytes.len() {
        bytes[index] = WORDS[index % PERIOD] as u8;
        index += 1;
    }
    bytes
};
