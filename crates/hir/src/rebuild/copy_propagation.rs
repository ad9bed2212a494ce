//! Copy propagation for private arrays: a load from a copy reads the copy's source instead.
//!
//! An array that is passed by value, or named with WGSL's `let`, is loaded whole and stored to a
//! private array before it is indexed. Once no load is left of that array, the rebuild drops the
//! copy.
//!
//! ```text
//! %a, %b, ... = load buffer offset=64 %source, 0
//! store private array0, 0, %a, %b, ...
//! %x = load private array0, %i                       %x = load buffer offset=64 %source, %i
//! ```
//!
//! The copy must dominate the load, and neither the array nor the source may change in between.
//! Where the two are laid out differently, as `std140` pads an array, a constant table translates
//! the offset.

use lanefold_entity::SideTable;
use rustc_hash::FxHashMap;

use super::clobbers::writes_device;
use super::memory::array_of;
use crate::analysis::{KnownBitsTable, Nesting};
use crate::edit::Edit;
use crate::ir::*;

/// The largest array for which selects cost less than going back to memory.
const SELECT_LIMIT: u32 = 32;
/// The type of an offset, and so of a table's entries.
const OFFSET: Type = Type::B32;

pub(super) fn propagate(shader: Shader, wave_size: u32) -> Shader {
    if !shader.body.values().any(|value| may_copy(&shader.body, value)) {
        return shader;
    }
    let (known_bits, Shader { interface, body }) = (KnownBitsTable::of(&shader, wave_size), shader);
    let values = body.values();
    let mut propagation = Propagation {
        known_bits,
        nesting: Nesting::new(&body),
        clobbers: Clobbers::of(&body),
        copies: SideTable::new(),
        tables: FxHashMap::default(),
        edit: Edit::new(body),
    };
    values.for_each(|value| propagation.visit(value));
    Shader { interface, body: propagation.edit.finish() }
}

/// Whether `value` stores something that was loaded to a private array.
fn may_copy(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Store(Access { space: Space::Private, .. }))
        && matches!(body[body.memory_args(value).data[0]].op, Op::Result(_))
}

struct Propagation {
    known_bits: KnownBitsTable,
    nesting: Nesting,
    clobbers: Clobbers,
    /// What the latest stores to each array have copied.
    copies: SideTable<ArrayId, Option<Copied>>,
    /// The base of each table of offsets, by its contents.
    tables: FxHashMap<Vec<u8>, Value>,
    edit: Edit,
}

/// Elements that have been copied from one source, in rising order.
#[derive(Clone)]
struct Copied {
    source: Source,
    runs: Vec<Run>,
    /// The size of the smallest element, to which all are aligned.
    align: u8,
    /// Where the source was first read.
    read_at: Value,
    /// The last of the stores.
    stored_at: Value,
    /// The end of the branch or the construct that holds the stores. They dominate all up to there.
    valid_until: Option<Value>,
    /// The last table that was made for it, and the element that it is for.
    table: Option<(Type, Value)>,
}

/// All of an address but its constant offset.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Source {
    space: Space,
    flags: AccessFlags,
    base: Value,
    offset: Value,
}

/// Bytes of an array that lie side by side in the source too.
#[derive(Clone, Copy)]
struct Run {
    start: u32,
    end: u32,
    /// What to add to an offset in the array, modulo 2³², for that in the source.
    delta: u32,
}

impl Propagation {
    fn visit(&mut self, value: Value) {
        let body = &self.edit.body;
        let op @ (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) = body[value].op
        else {
            return;
        };
        let array = array_of(body, value).filter(|&it| body.arrays[it].bytes > SELECT_LIMIT);
        let Some(array) = array else { return };
        let mut copied =
            self.copies[array].take().filter(|it| it.valid_until.is_none_or(|end| value < end));
        match (op, &mut copied) {
            (Op::Store(_), _) => copied = self.record_store(value, access, copied),
            (Op::Load(_), Some(copied)) if self.is_current(copied, array, value) => {
                self.forward(value, access, copied, body.arrays[array].bytes);
            }
            (Op::Load(_), _) => {}
            _ => copied = None,
        }
        self.copies[array] = copied;
    }

    /// What is known to be a copy after `store`, if `copied` was before it.
    fn record_store(
        &self,
        store: Value,
        access: Access,
        mut copied: Option<Copied>,
    ) -> Option<Copied> {
        let MemoryArgs { offset, data, .. } = self.edit.body.memory_args(store);
        let mut start = access.offset.checked_add(self.edit.body.constant(offset)? as u32)?;
        let (size, valid_until) = (access.element.bytes(), self.nesting.branch_end(store));
        for &element in data {
            let (source, from) = self.origin(element)?;
            let continues = |it: &Copied| {
                (it.source, it.valid_until) == (source, valid_until)
                    && it.runs.last().is_some_and(|run| run.end <= start)
            };
            copied = copied.filter(continues);
            let copied = copied.get_or_insert_with(|| Copied {
                source,
                runs: Vec::new(),
                align: u8::MAX,
                read_at: element,
                stored_at: store,
                valid_until,
                table: None,
            });
            let (end, delta) = (start.checked_add(size)?, from.wrapping_sub(start));
            match copied.runs.last_mut() {
                Some(run) if (run.end, run.delta) == (start, delta) => run.end = end,
                _ => copied.runs.push(Run { start, end, delta }),
            }
            copied.align = copied.align.min(access.align).min(size as u8);
            (copied.read_at, copied.stored_at, start) = (copied.read_at.min(element), store, end);
        }
        copied
    }

    /// Where `element` was loaded from, if that load may be repeated.
    fn origin(&self, element: Value) -> Option<(Source, u32)> {
        let (body, result) = (&self.edit.body, self.edit.current(element));
        let Op::Result(number) = body[result].op else { return None };
        let load = body.args(result)[0];
        let Op::Load(access @ Access { space, flags, .. }) = body[load].op else { return None };
        let (MemoryArgs { base, offset, .. }, size) =
            (body.memory_args(load), access.element.bytes());
        let source = Source { space, flags: flags - AccessFlags::NO_WRAP, base, offset };
        (!flags.is_coherent() && u32::from(access.align) >= size)
            .then(|| (source, access.offset.wrapping_add(u32::from(number) * size)))
    }

    /// Whether `array` and its source are at `load` as they were when the copy was made.
    fn is_current(&self, copied: &Copied, array: ArrayId, load: Value) -> bool {
        let is_unchanged = |clobbers: &[Value], since: Value| {
            // A change further down comes before the load if a loop repeats both, but not the copy.
            let loops = self.nesting.loops_around(load).map(|it| &self.nesting[it]);
            let until = loops.take_while(|it| it.opener > since).last().map_or(load, |it| it.end);
            clobbers.get(clobbers.partition_point(|&at| at <= since)).is_none_or(|&at| at > until)
        };
        is_unchanged(&self.clobbers.arrays[array], copied.stored_at)
            && is_unchanged(self.clobbers.to(&self.edit.body, copied.source), copied.read_at)
    }

    /// Makes `load` read the source, if all of the array's `bytes` that it can reach are a copy.
    fn forward(&mut self, load: Value, access: Access, copied: &mut Copied, bytes: u32) {
        let offset = self.edit.body.memory_args(load).offset;
        let (start, end) = match access.offset.checked_add(self.known_bits[offset].max as u32) {
            Some(last) => (access.offset, last.saturating_add(access.bytes()).min(bytes)),
            None => (0, bytes),
        };
        let Source { space, flags, base, .. } = copied.source;
        let align = copied.align.min(access.align);
        let from_source = Access { space, flags, align, offset: 0, ..access };
        let offset = self.edit.current(offset);

        let run = copied.runs.get(copied.runs.partition_point(|run| run.end <= start));
        let results = if let Some(run) = run.filter(|run| run.start <= start && end <= run.end) {
            let access = Access { offset: access.offset.wrapping_add(run.delta), ..from_source };
            let offset = self.add(load, copied.source.offset, offset);
            self.load(load, access, base, offset)
        } else if let Some(table) = self.table(copied, access, bytes) {
            let offsets = self.look_up(load, access, offset, table);
            let read = |source_offset| {
                let offset = self.add(load, copied.source.offset, source_offset);
                self.load(load, Access { count: 1, ..from_source }, base, offset)[0]
            };
            offsets.into_iter().map(read).collect()
        } else {
            return;
        };
        let old_results = self.edit.body.results(load).collect::<Vec<_>>();
        old_results.into_iter().for_each(|(number, old)| self.edit.replace(old, results[number]));
        self.edit.remove(load);
    }

    /// A table of each element's offset in the source, if the whole array is a copy.
    fn table(&mut self, copied: &mut Copied, access: Access, bytes: u32) -> Option<Value> {
        let size = access.element.bytes();
        if u32::from(access.align) < size || u32::from(copied.align) < size {
            return None;
        }
        if let Some((element, table)) = copied.table
            && element == access.element
        {
            return Some(table);
        }
        let follows = |end, run: &Run| (run.start == end).then_some(run.end);
        copied.runs.last().filter(|run| run.end == bytes)?;
        copied.runs.iter().try_fold(0, follows)?;

        let offsets = copied.runs.iter().flat_map(|run| {
            (run.start..run.end).step_by(size as usize).map(|at| at.wrapping_add(run.delta))
        });
        let entry = self.tables.entry(offsets.flat_map(u32::to_le_bytes).collect());
        let table = *entry.or_insert_with_key(|contents| self.edit.table(contents.clone()));
        copied.table = Some((access.element, table));
        Some(table)
    }

    /// Loads the entries of `table` for the elements that `load` reads.
    fn look_up(&mut self, load: Value, access: Access, offset: Value, table: Value) -> Vec<Value> {
        let [element, entry] = [access.element, OFFSET].map(|ty| ty.bytes().ilog2());
        let mut offset = self.with_constant(load, Alu::IAdd, offset, access.offset);
        offset = match element > entry {
            true => self.with_constant(load, Alu::UShr, offset, element - entry),
            false => self.with_constant(load, Alu::Shl, offset, entry - element),
        };
        self.load(load, Access::new(Space::Constant, OFFSET, access.count), table, offset)
    }

    fn load(&mut self, anchor: Value, access: Access, base: Value, offset: Value) -> Vec<Value> {
        let load = self.edit.before(anchor, Op::Load(access), Type::Void, &[base, offset]);
        let result = |number| self.edit.before(anchor, Op::Result(number), access.element, &[load]);
        (0..access.count).map(result).collect()
    }

    /// The sum of two offsets. A constant zero makes none, so that loads still share an operand.
    fn add(&mut self, anchor: Value, a: Value, b: Value) -> Value {
        match self.edit.body.constant(b) {
            Some(0) => a,
            _ => self.edit.before(anchor, Op::Alu(Alu::IAdd), OFFSET, &[a, b]),
        }
    }

    fn with_constant(&mut self, anchor: Value, op: Alu, a: Value, bits: u32) -> Value {
        let b = self.edit.constant(OFFSET, bits.into());
        self.edit.before(anchor, Op::Alu(op), OFFSET, &[a, b])
    }
}

/// The instructions after which memory may have been clobbered, in order.
#[derive(Default)]
struct Clobbers {
    device: Vec<Value>,
    workgroup: Vec<Value>,
    arrays: SideTable<ArrayId, Vec<Value>>,
}

impl Clobbers {
    fn of(body: &Body) -> Self {
        let mut clobbers = Self::default();
        for value in body.values() {
            match body[value].op {
                op if writes_device(op) => clobbers.device.push(value),
                Op::Store(_) | Op::Atomic(..) => match array_of(body, value) {
                    Some(array) => clobbers.arrays[array].push(value),
                    None => clobbers.workgroup.push(value),
                },
                Op::Barrier(_) => {
                    clobbers.device.push(value);
                    clobbers.workgroup.push(value);
                }
                _ => {}
            }
        }
        clobbers
    }

    fn to(&self, body: &Body, source: Source) -> &[Value] {
        match (body[source.base].op, source.space.kind()) {
            _ if source.flags.contains(AccessFlags::READ_ONLY) => &[],
            (Op::Array(array), _) => &self.arrays[array],
            (_, Some(MemoryKind::Device)) => &self.device,
            (_, Some(_)) => &self.workgroup,
            (_, None) => &[],
        }
    }
}
