//! Disassembles a run of words.

use alloc::format;
use alloc::string::String;

use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::lines::Lines;
use crate::tables::Opcode;

/// About how much text a word of compiled code makes.
const USUAL_BYTES_PER_WORD: usize = 28;

impl Isa {
    /// Machine code as text, an instruction a line, which [`assemble`](Self::assemble) turns back
    /// into the same words. A word that starts no instruction is printed as `.long`.
    pub fn disassemble(self, words: &[u32]) -> String {
        let mut out = String::with_capacity(words.len() * USUAL_BYTES_PER_WORD);
        self.disassemble_into(words, &mut out);
        out
    }

    /// Appends what [`disassemble`](Self::disassemble) gives.
    pub fn disassemble_into(self, mut words: &[u32], out: &mut String) {
        let mut lines = Lines::new();
        while !words.is_empty() {
            words = &words[self.list_first(words, &mut lines)..];
            if !lines.has_room() {
                lines.drain_into(out);
            }
        }
        lines.drain_into(out);
    }

    /// Prints the first instruction of `words`, and returns how many words it takes.
    #[inline]
    fn list_first(self, words: &[u32], out: &mut Lines) -> usize {
        let mut instruction = Instruction::new(Opcode::s_nop);
        let length = self.decode_into(words, &mut instruction);
        match length {
            Ok(_) => self.print_resolved(&instruction, out),
            Err(_) => out.push_str(&format!(".long {:#010x}", words[0])),
        }
        out.push('\n');
        length.unwrap_or(1)
    }
}
