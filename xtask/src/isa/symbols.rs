//! Finds the names that `llvm-mc` has for hardware registers, messages and buffer formats.

use anyhow::Result;

use super::llvm::{BatchAssembler, Llvm};
use super::patterns::major;

/// A name: its kind as `lanefold-isa` calls it, the number that it stands for, and its text.
pub(super) type Symbol = (&'static str, u32, String);

pub(super) fn symbols(llvm: Llvm) -> Result<Vec<Symbol>> {
    let generation = major(llvm.target);
    let no_offset = if generation < 12 { "0" } else { "null" };
    let load = format!("tbuffer_load_format_x v0, off, s[0:3], {no_offset}");
    let mut symbols = BatchAssembler::run_batched(llvm, |assembler| {
        let mut symbols = Vec::new();
        let mut record = |kind, value, line: String, position: usize| {
            let text = assembler.ask(line).map_or(String::new(), |answer| answer.text);
            let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let mut names = words.filter(|word| word.starts_with(char::is_uppercase));
            let symbol = names.nth(position).map(|name| (kind, value, name.to_owned()));
            symbols.extend(symbol.filter(|symbol| !symbols.contains(symbol)));
        };
        for number in 0..256 {
            record("HwReg", number, format!("s_getreg_b32 s0, hwreg({number})"), 0);
            // Before GFX11 a message has four bits, and its operation the next three.
            let id = if generation < 11 { number & 15 } else { number };
            record("Message", id, format!("s_sendmsg {number}"), 0);
            record("MessageOperation", number, format!("s_sendmsg {number}"), 1);
            if generation >= 10 {
                record("Format", number, format!("{load} format:{number}"), 0);
            } else if number < 16 {
                record("DataFormat", number, format!("{load} format:{}", number | 16), 0);
                record("NumberFormat", number, format!("{load} format:{}", number << 4), 1);
            }
        }
        // The default values are never printed.
        match generation {
            ..10 => symbols.extend([
                ("DataFormat", 1, "BUF_DATA_FORMAT_8".to_owned()),
                ("NumberFormat", 0, "BUF_NUM_FORMAT_UNORM".to_owned()),
            ]),
            _ => symbols.push(("Format", 1, "BUF_FMT_8_UNORM".to_owned())),
        }
        symbols.retain(|it| (it.0, it.1) != ("DataFormat", 1) || it.2.starts_with("BUF_DATA"));
        symbols
    })?;
    symbols.extend(versions(llvm)?);
    Ok(symbols)
}

/// Only the disassembler prints these names.
fn versions(llvm: Llvm) -> Result<Vec<Symbol>> {
    let lines: Vec<_> = (0..256).map(|number| format!("s_version {number}")).collect();
    let runs: Vec<_> = llvm.assemble(&lines)?.into_iter().flatten().map(|it| it.words).collect();
    let named = (0..).zip(llvm.disassemble(&runs)?).filter_map(|(number, answer)| {
        let name = answer?.text.split_once(' ')?.1.to_owned();
        name.starts_with(char::is_uppercase).then_some(("Version", number, name))
    });
    Ok(named.collect())
}
