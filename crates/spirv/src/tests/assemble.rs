//! A small assembler for the syntax of `spirv-as`.
//!
//! It knows no grammar: each token is one word, other than a string, and a name is looked up in the
//! enumerations that its instruction can take. Masks are numbers, or `None`.

use std::collections::HashMap;
use std::sync::LazyLock;

use spirv::*;

const VERSION_1_6: u32 = 0x0001_0600;

static OPCODES: LazyLock<HashMap<String, Op>> = LazyLock::new(|| by_name(Op::from_u32));
static GLSL: LazyLock<HashMap<String, GlslStd450Op>> =
    LazyLock::new(|| by_name(GlslStd450Op::from_u32));

pub(crate) fn assemble(text: &str) -> Vec<u32> {
    let mut words = vec![MAGIC_NUMBER, VERSION_1_6, 0, 0, 0];
    let mut ids = HashMap::new();
    for line in text.lines() {
        let (code, _comment) = line.split_once(';').unwrap_or((line, ""));
        let mut tokens: Vec<_> = code.split_whitespace().collect();
        if let [result, "=", op, ..] = tokens[..] {
            let is_untyped = op.starts_with("OpType")
                || ["OpLabel", "OpString", "OpExtInstImport", "OpDecorationGroup"].contains(&op);
            tokens.drain(..2);
            tokens.insert(if is_untyped { 1 } else { 2 }, result);
        }
        let Some((name, operands)) = tokens.split_first() else { continue };
        let (op, start) = (OPCODES[&name["Op".len()..]], words.len());
        words.push(op as u32);
        for (position, &token) in operands.iter().enumerate() {
            if token.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(token).or_insert(next));
            } else if token.starts_with('"') {
                let bytes = [token.trim_matches('"').as_bytes(), &[0; 4]].concat();
                words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
            } else {
                let word = number(token).or_else(|| enumerant(op, position, token));
                words.push(word.unwrap_or_else(|| panic!("`{token}` means nothing in `{line}`")));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words
}

fn number(token: &str) -> Option<u32> {
    token.parse().ok().or_else(|| token.parse().ok().map(f32::to_bits))
}

fn enumerant(op: Op, position: usize, name: &str) -> Option<u32> {
    macro_rules! member {
        ($enumeration:ty) => {
            name.parse::<$enumeration>().ok().map(|member| member as u32)
        };
    }
    match (op, position) {
        _ if name == "None" => Some(0),
        (Op::Capability, _) => member!(Capability),
        (Op::MemoryModel, _) => member!(AddressingModel).or(member!(MemoryModel)),
        (Op::EntryPoint, _) => member!(ExecutionModel),
        (Op::ExecutionMode | Op::ExecutionModeId, _) => member!(ExecutionMode),
        (Op::Decorate, 1) | (Op::MemberDecorate | Op::MemberDecorateIdEXT, 2) => {
            member!(Decoration)
        }
        (Op::Decorate | Op::MemberDecorate, _) => member!(BuiltIn).or(member!(FPRoundingMode)),
        (Op::SpecConstantOp, _) => OPCODES.get(name).map(|&op| op as u32),
        (Op::ExtInst, _) => GLSL.get(name).map(|&op| op as u32),
        (Op::TypeImage, _) => (name == "2D").then_some(Dim::Dim2D as u32).or(member!(ImageFormat)),
        _ => member!(StorageClass).or(member!(GroupOperation)),
    }
}

fn by_name<T: std::fmt::Debug>(decode: fn(u32) -> Option<T>) -> HashMap<String, T> {
    (0..=u16::MAX.into()).filter_map(decode).map(|member| (format!("{member:?}"), member)).collect()
}
