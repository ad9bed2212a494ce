//! The generated tables, and the indexes into them, which are built while compiling.

#[rustfmt::skip]
mod layouts;
#[rustfmt::skip]
mod opcodes;
#[rustfmt::skip]
pub(crate) mod relations;
#[rustfmt::skip]
mod rows;
pub(crate) mod schema;
#[rustfmt::skip]
mod symbols;

use core::ops::Range;

pub(crate) use layouts::{FORMATS, LAYOUTS, SETS};
pub(crate) use opcodes::OPERATIONS;
pub use opcodes::Opcode;
pub(crate) use rows::{ROWS, SPELLINGS};
use schema::{Format, Layout, NO, Sets};
pub(crate) use symbols::SYMBOLS;

use crate::lines::Padded;

pub(crate) type Row = schema::Row<Opcode>;

impl Row {
    #[inline]
    pub(crate) fn opcode(&self) -> Opcode {
        self.0
    }

    #[inline]
    pub(crate) fn is_in(&self, set: Sets) -> bool {
        self.1 & set != 0
    }

    #[inline]
    pub(crate) fn layout(&self) -> &'static Layout {
        &LAYOUTS[usize::from(self.2)]
    }

    #[inline]
    pub(crate) fn spelling(&self) -> &'static str {
        SPELLINGS[usize::from(self.4)]
    }

    #[inline]
    pub(crate) fn padded_spelling(&self) -> &'static Padded<48> {
        &PADDED_SPELLINGS[usize::from(self.4)]
    }

    /// The bits that every instruction of this form has set.
    #[inline]
    pub(crate) fn fixed_bits(&self) -> u128 {
        let layout = self.layout();
        let Format { opcode: (shift, width), top_bit, .. } = FORMATS[usize::from(layout.format)];
        let number = u64::from(self.3);
        let top = if top_bit == NO { 0 } else { number >> width << top_bit };
        layout.fixed | u128::from((number & ((1 << width) - 1)) << shift | top)
    }
}

/// The rows of an operation in all sets, in the order in which to try them.
#[inline]
pub(crate) fn rows_of(opcode: Opcode) -> Range<usize> {
    FIRST_ROW[opcode as usize].into()..FIRST_ROW[opcode as usize + 1].into()
}

/// The rows of `set` with the format and opcode number that an instruction's first bits show.
#[inline(always)]
pub(crate) fn rows_matching(set: Sets, bits: u64) -> impl Iterator<Item = u16> {
    rows_numbered(set, bits).iter().filter(move |(sets, _)| sets & set != 0).map(|&(_, row)| row)
}

#[inline(always)]
fn rows_numbered(set: Sets, bits: u64) -> &'static [(Sets, u16)] {
    let index =
        FORMAT_OF[set.trailing_zeros() as usize][(bits as u32 >> (32 - PREFIX_BITS)) as usize];
    let Some(&Format { opcode: (shift, width), top_bit, .. }) = FORMATS.get(usize::from(index))
    else {
        return &[];
    };
    let top = if top_bit == NO { 0 } else { (bits >> top_bit & 1) << width };
    let key = FIRST_KEY[usize::from(index)] + (bits >> shift & ((1 << width) - 1) | top) as usize;
    &BY_NUMBER.rows[BY_NUMBER.starts[key].into()..BY_NUMBER.starts[key + 1].into()]
}

/// The operations that some target spells as `mnemonic`. There are two where its meaning changed.
pub(crate) fn spelled(mnemonic: &str) -> Option<[Opcode; 2]> {
    let buckets = (bucket(mnemonic)..).map(|bucket| usize::from(BY_NAME[bucket % BUCKETS]));
    let mut spellings = buckets.take_while(|&index| index < SPELLINGS.len());
    spellings.find(|&index| SPELLINGS[index] == mnemonic).map(|index| MEANINGS[index])
}

const ROW_COUNT: usize = ROWS.len();
const FORMAT_COUNT: usize = FORMATS.len();

/// No format needs more leading bits than this to be recognized.
const PREFIX_BITS: u8 = 9;

static FIRST_ROW: [u16; OPERATIONS.len() + 1] = {
    let mut first = [ROW_COUNT as u16; OPERATIONS.len() + 1];
    let mut row = ROW_COUNT;
    while row > 0 {
        row -= 1;
        first[ROWS[row].0 as usize] = row as u16;
    }
    first
};

const BUCKETS: usize = (2 * SPELLINGS.len()).next_power_of_two();

/// The FNV-1a hash.
const fn bucket(name: &str) -> usize {
    let (mut hash, mut bytes) = (0x811c_9dc5u32, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        (hash, bytes) = ((hash ^ *byte as u32).wrapping_mul(0x0100_0193), rest);
    }
    (hash >> 16) as usize % BUCKETS
}

/// Each spelling's index, in the first free bucket from its own on.
static BY_NAME: [u16; BUCKETS] = {
    let mut table = [u16::MAX; BUCKETS];
    let mut index = 0;
    while index < SPELLINGS.len() {
        let mut free = bucket(SPELLINGS[index]);
        while table[free] != u16::MAX {
            free = (free + 1) % BUCKETS;
        }
        table[free] = index as u16;
        index += 1;
    }
    table
};

static PADDED_SPELLINGS: [Padded<48>; SPELLINGS.len()] = {
    let mut table = [Padded::new(""); SPELLINGS.len()];
    let mut index = 0;
    while index < SPELLINGS.len() {
        table[index] = Padded::new(SPELLINGS[index]);
        index += 1;
    }
    table
};

static MEANINGS: [[Opcode; 2]; SPELLINGS.len()] = {
    let mut meanings = [[Opcode::s_nop; 2]; SPELLINGS.len()];
    let mut row = 0;
    while row < ROW_COUNT {
        let (early, late) = (&ROWS[ROW_COUNT - 1 - row], &ROWS[row]);
        meanings[early.4 as usize][0] = early.0;
        meanings[late.4 as usize][1] = late.0;
        row += 1;
    }
    meanings
};

/// For each set and each value of the leading bits, the format. Longer prefixes are listed after
/// the shorter ones that they overlap, and so replace them.
static FORMAT_OF: [[u8; 1 << PREFIX_BITS]; SETS.len()] = {
    let mut table = [[NO; 1 << PREFIX_BITS]; SETS.len()];
    let mut pair = 0;
    while pair < SETS.len() * FORMAT_COUNT {
        let (set, index) = (pair / FORMAT_COUNT, pair % FORMAT_COUNT);
        let Format { sets, prefix: (prefix, length), .. } = FORMATS[index];
        let mut bits = (prefix as usize) << (PREFIX_BITS - length);
        let end = bits + ((sets as usize >> set & 1) << (PREFIX_BITS - length));
        while bits < end {
            table[set][bits] = index as u8;
            bits += 1;
        }
        pair += 1;
    }
    table
};

/// Every pair of a format and an opcode number has a key. This is each format's first.
static FIRST_KEY: [usize; FORMAT_COUNT + 1] = {
    let mut first = [0; FORMAT_COUNT + 1];
    let mut index = 0;
    while index < FORMAT_COUNT {
        let format = &FORMATS[index];
        first[index + 1] = first[index] + (1 << (format.opcode.1 + (format.top_bit != NO) as u8));
        index += 1;
    }
    first
};

const KEY_COUNT: usize = FIRST_KEY[FORMAT_COUNT];

/// The rows and their sets in the order of their keys, and where each key's rows start.
struct Index {
    starts: [u16; KEY_COUNT + 1],
    rows: [(Sets, u16); ROW_COUNT],
}

/// A counting sort, which keeps each key's rows in the order in which to try them.
static BY_NUMBER: Index = {
    let mut index = Index { starts: [0; KEY_COUNT + 1], rows: [(0, 0); ROW_COUNT] };
    let mut keys = [0; ROW_COUNT];
    let mut row = 0;
    while row < ROW_COUNT {
        keys[row] = FIRST_KEY[LAYOUTS[ROWS[row].2 as usize].format as usize] + ROWS[row].3 as usize;
        index.starts[keys[row]] += 1;
        row += 1;
    }
    let mut key = 0;
    while key < KEY_COUNT {
        index.starts[key + 1] += index.starts[key];
        key += 1;
    }
    while row > 0 {
        row -= 1;
        index.starts[keys[row]] -= 1;
        index.rows[index.starts[keys[row]] as usize] = (ROWS[row].1, row as u16);
    }
    index
};
