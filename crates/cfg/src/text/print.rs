//! Functions to text.

use std::fmt::{self, Display, Formatter};

use super::words::{FORMS, MAGIC, MARKERS, TEXT_VERSION, word};
use crate::block::{Block, BlockData, Graph};
use crate::function::Function;

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (target, lanes) = (self.target().name(), self.wave().lanes());
        writeln!(f, "{MAGIC} {TEXT_VERSION} {target} wave{lanes} {}", word(&FORMS, self.form()))?;
        if self.resources() != Default::default() {
            writeln!(f, "resources {}", self.resources())?;
        }
        self.blocks().try_for_each(|block| write_block(f, block, &self[block]))
    }
}

fn write_block(f: &mut Formatter<'_>, block: Block, data: &BlockData) -> fmt::Result {
    write!(f, "{block}:")?;
    for &marker in data.markers() {
        write!(f, " {}", word(&MARKERS, marker))?;
    }
    for (kind, _) in data.kind().iter_names() {
        write!(f, " {}", kind.to_lowercase())?;
    }
    for inst in data.insts() {
        write!(f, "\n    {inst}")?;
    }
    let (linear, logical) = (data.successors(Graph::Linear), data.successors(Graph::Logical));
    if !linear.is_empty() || !logical.is_empty() {
        f.write_str(" ->")?;
        write_blocks(f, linear)?;
    }
    if logical != linear {
        f.write_str(" | lanes")?;
        write_blocks(f, logical)?;
    }
    writeln!(f)
}

fn write_blocks(f: &mut Formatter<'_>, blocks: &[Block]) -> fmt::Result {
    if blocks.is_empty() {
        f.write_str(" none")?;
    }
    blocks.iter().try_for_each(|block| write!(f, " {block}"))
}
