//! A SPIR-V module as a list of instructions.

use anyhow::Context;
use spirv::Op;

const HEADER_WORDS: usize = 5;
/// Where the header holds the bound on ids.
const BOUND: usize = 3;

pub(crate) struct Module {
    header: [u32; HEADER_WORDS],
    pub(crate) instructions: Vec<Instruction>,
}

pub(crate) struct Instruction {
    opcode: u16,
    /// With the result's type and id, if it has them.
    pub(crate) operands: Vec<u32>,
}

impl Module {
    pub(crate) fn parse(words: &[u32]) -> anyhow::Result<Self> {
        const MALFORMED: &str = "the module is cut short";
        let is_swapped = words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes());
        let words: Vec<_> =
            words.iter().map(|&it| if is_swapped { it.swap_bytes() } else { it }).collect();
        let (&header, mut rest) = words.split_first_chunk().context(MALFORMED)?;
        let mut instructions = Vec::new();
        while let Some(&first) = rest.first() {
            let words = rest.split_off(..(first >> u16::BITS) as usize);
            let operands = words.and_then(|words| words.get(1..)).context(MALFORMED)?.to_vec();
            instructions.push(Instruction { opcode: first as u16, operands });
        }
        Ok(Self { header, instructions })
    }

    pub(crate) fn into_words(self) -> Vec<u32> {
        let mut words = self.header.to_vec();
        for Instruction { opcode, operands } in self.instructions {
            words.push((1 + operands.len() as u32) << u16::BITS | u32::from(opcode));
            words.extend(operands);
        }
        words
    }

    pub(crate) fn new_id(&mut self) -> u32 {
        self.header[BOUND] += 1;
        self.header[BOUND] - 1
    }

    /// The operands of each `op`.
    pub(crate) fn all(&self, op: Op) -> impl Iterator<Item = &[u32]> {
        self.instructions.iter().filter(move |it| it.is(op)).map(|it| &it.operands[..])
    }

    /// Puts `instruction` before the first `op`.
    pub(crate) fn insert_before(&mut self, op: Op, instruction: Instruction) {
        let place = self.instructions.iter().position(|it| it.is(op)).unwrap_or(0);
        self.instructions.insert(place, instruction);
    }
}

impl Instruction {
    pub(crate) fn new(op: Op, operands: impl Into<Vec<u32>>) -> Self {
        Self { opcode: op as u16, operands: operands.into() }
    }

    pub(crate) fn op(&self) -> Option<Op> {
        Op::from_u32(self.opcode.into())
    }

    pub(crate) fn is(&self, op: Op) -> bool {
        self.opcode == op as u16
    }

    pub(crate) fn set_op(&mut self, op: Op) {
        self.opcode = op as u16;
    }
}

/// The literal string that `words` start with.
pub(crate) fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// The words of a literal string.
pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let padded = [text.as_bytes(), &[0; 4][text.len() % 4..]].concat();
    lanefold::spirv_words(&padded).expect("the padding completes the last word")
}
