//! The host's types that can be put in device memory.

/// A value with a fixed size in device memory. Numbers are little-endian there, and arrays have no
/// gaps. A structure of your own can implement it too.
pub trait Element: Sized {
    /// The bytes from one value to the next.
    const BYTES: usize;

    /// Writes the value to `bytes`, of which there are [`BYTES`](Self::BYTES).
    fn encode(&self, bytes: &mut [u8]);

    /// The value in `bytes`, of which there are [`BYTES`](Self::BYTES).
    fn decode(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Element for $number {
            const BYTES: usize = size_of::<Self>();

            #[inline]
            fn encode(&self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl<T: Element, const N: usize> Element for [T; N] {
    const BYTES: usize = N * T::BYTES;

    fn encode(&self, bytes: &mut [u8]) {
        for (index, value) in self.iter().enumerate() {
            value.encode(&mut bytes[index * T::BYTES..][..T::BYTES]);
        }
    }

    fn decode(bytes: &[u8]) -> Self {
        std::array::from_fn(|index| T::decode(&bytes[index * T::BYTES..][..T::BYTES]))
    }
}

pub(crate) fn to_bytes<T: Element>(values: &[T]) -> Vec<u8> {
    let mut bytes = vec![0; values.len() * T::BYTES];
    let places = bytes.chunks_exact_mut(const { nonzero(T::BYTES) });
    values.iter().zip(places).for_each(|(value, place)| value.encode(place));
    bytes
}

/// The whole values in `bytes`.
pub(crate) fn from_bytes<T: Element>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks_exact(const { nonzero(T::BYTES) }).map(T::decode).collect()
}

const fn nonzero(bytes: usize) -> usize {
    assert!(bytes > 0, "an element has at least one byte");
    bytes
}
