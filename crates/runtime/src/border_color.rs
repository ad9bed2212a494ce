//! The device's table of custom border colours, which sampler descriptors point into.
//!
//! Samplers of one colour share an entry. It is free again once no set holds any of them.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use lanefold_emu::{self as emu, Allocation};

use crate::element::to_bytes;
use crate::error::{Result, check_range};
use crate::sampler::Sampler;

type Color = [u32; 4];

/// It takes no device memory until the first colour comes.
#[derive(Debug, Default)]
pub(crate) struct BorderColorTable(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    memory: Option<Allocation>,
    entries: Vec<(Color, Weak<u32>)>,
}

/// Keeps a colour in its place in the table.
#[derive(Clone, Debug)]
pub(crate) struct BorderColorEntry(Arc<u32>);

impl BorderColorTable {
    pub(crate) fn entry(&self, device: &emu::Device, color: Color) -> Result<BorderColorEntry> {
        let Table { memory, entries } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries.iter().filter(|it| it.0 == color).find_map(|it| it.1.upgrade())
        {
            return Ok(BorderColorEntry(known));
        }
        let index = entries.iter().position(|it| it.1.strong_count() == 0).unwrap_or(entries.len());
        let limit = Sampler::MAX_CUSTOM_BORDER_COLORS;
        check_range("custom border colours", index as u32, 1, limit)?;
        let memory = match memory {
            Some(memory) => memory,
            None => memory
                .insert(Allocation::new(device.memory(), limit as usize * size_of::<Color>())?),
        };
        device.set_border_color_table(memory.address());
        memory.write(index * size_of::<Color>(), &to_bytes(&color))?;
        let entry = Arc::new(index as u32);
        entries.resize(entries.len().max(index + 1), Default::default());
        entries[index] = (color, Arc::downgrade(&entry));
        Ok(BorderColorEntry(entry))
    }
}

impl BorderColorEntry {
    pub(crate) fn index(&self) -> u32 {
        *self.0
    }
}
