//! Load and store vectorization: plans how adjacent accesses become wider ones.
//!
//! Accesses are candidates if they differ only in their constant offsets, with no branch or
//! possibly aliasing access between them. Loads merge at the first of them, stores at the last.
//! Bytes and halves are loaded as whole words where alignment allows, so that their extraction
//! folds into whatever masks and shifts follow.
//!
//! ```text
//! %a = load buffer %d, %i                   %a, %b = load buffer %d, %i
//! %b = load buffer offset=4 %d, %i
//! ```

use lanefold_entity::{Arena, BitSet, SideTable, entity};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::builder::ValueList;
use crate::ir::*;

const WORD: u32 = 4;
/// The most that one load or store moves for each lane.
const VECTOR_BYTES: u32 = 16;
/// The most that one load moves for the whole wave.
const SCALAR_BYTES: u32 = 64;
/// The most unwanted bytes between wanted ones that a load for the whole wave spans.
const SCALAR_GAP: u32 = 12;

entity! {
    /// A vectorized load.
    pub(super) struct WideLoad = "wide_load";
}

#[derive(Default)]
pub(super) struct Vectorization {
    /// Each wide load, with the result for which it is first needed.
    pub(super) loads: Arena<WideLoad, (Access, Value)>,
    /// For a result of an old load, the wide load that contains it and its byte offset there.
    pub(super) results: SideTable<Value, Option<(WideLoad, u32)>>,
    /// The stores that others replace.
    pub(super) replaced: BitSet<Value>,
    /// The wide stores, by the last of those that they replace.
    pub(super) stores: FxHashMap<Value, Vec<(Access, ValueList)>>,
}

/// What the accesses of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    space: Space,
    flags: AccessFlags,
    base: Value,
    offset: Value,
}

/// An element that is loaded or stored.
#[derive(Clone, Copy)]
struct Element {
    offset: u32,
    bytes: u32,
    value: Value,
    access: Value,
}

struct Group {
    key: Key,
    /// The member with the greatest alignment, from which that of the others follows.
    anchor: Access,
    elements: SmallVec<[Element; 4]>,
}

struct Planner<'a> {
    body: &'a Body,
    divergent: BitSet<Value>,
    /// The open groups of loads: for each kind of memory that changes, and last for the rest.
    loads: [Vec<Group>; MemoryKind::ALL.len() + 1],
    /// Where in its list each of those is.
    load_index: FxHashMap<Key, usize>,
    stores: [Option<Group>; MemoryKind::ALL.len()],
    plan: Vectorization,
}

impl Vectorization {
    /// `may_vectorize` is asked of each load and store.
    pub(super) fn plan(body: &Body, may_vectorize: impl Fn(Value, Access) -> bool) -> Self {
        if !body.insts.values().any(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_))) {
            return Self::default();
        }
        let (loads, load_index, stores, plan) = Default::default();
        let divergent = crate::analysis::likely_divergent(body);
        let mut planner = Planner { body, divergent, loads, load_index, stores, plan };
        for value in body.values() {
            let is_candidate = |access: Access| {
                !access.flags.contains(AccessFlags::VOLATILE)
                    && u32::from(access.align) >= access.element.bytes().min(WORD)
                    && i32::try_from(access.offset).is_ok()
                    && may_vectorize(value, access)
            };
            match body[value].op {
                Op::Alu(_) | Op::Result(_) => {}
                Op::Load(access) if is_candidate(access) => planner.add_load(value, access),
                Op::Store(access) if is_candidate(access) => planner.add_store(value, access),
                Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                    access.space.kind().into_iter().for_each(|kind| planner.close(kind));
                }
                Op::Image(image) if !image.flags.contains(AccessFlags::READ_ONLY) => {
                    planner.close(MemoryKind::Device);
                }
                op if op.is_control() || op.has_side_effects() => planner.close_all(),
                _ => {}
            }
        }
        planner.close_all();
        planner.plan
    }
}

impl Planner<'_> {
    fn add_load(&mut self, load: Value, access: Access) {
        let key = self.key(load, access);
        let kind = access.space.kind().filter(|_| !access.flags.contains(AccessFlags::READ_ONLY));
        kind.into_iter().for_each(|kind| self.close_stores(kind));
        let groups = &mut self.loads[kind.map_or(MemoryKind::ALL.len(), |kind| kind as usize)];
        let index = *self.load_index.entry(key).or_insert_with(|| {
            groups.push(Group { key, anchor: access, elements: SmallVec::new() });
            groups.len() - 1
        });
        groups[index].add(load, access, self.body.results(load));
    }

    fn add_store(&mut self, store: Value, access: Access) {
        let Some(kind) = access.space.kind() else { return };
        let key = self.key(store, access);
        self.close_loads(kind as usize);
        let fits = |group: &Group| {
            group.key == key
                && group.anchor.element == access.element
                && group
                    .anchor
                    .offset
                    .abs_diff(access.offset)
                    .is_multiple_of(access.element.bytes())
        };
        if !self.stores[kind as usize].as_ref().is_some_and(fits) {
            self.close_stores(kind);
        }
        let new = || Group { key, anchor: access, elements: SmallVec::new() };
        let data = self.body.memory_args(store).data.iter().copied().enumerate();
        self.stores[kind as usize].get_or_insert_with(new).add(store, access, data);
    }

    fn key(&self, value: Value, access: Access) -> Key {
        let MemoryArgs { base, offset, .. } = self.body.memory_args(value);
        Key { space: access.space, flags: access.flags - AccessFlags::NO_WRAP, base, offset }
    }

    fn close_all(&mut self) {
        MemoryKind::ALL.into_iter().for_each(|kind| self.close(kind));
        self.close_loads(MemoryKind::ALL.len());
    }

    fn close(&mut self, kind: MemoryKind) {
        self.close_loads(kind as usize);
        self.close_stores(kind);
    }

    fn close_loads(&mut self, list: usize) {
        while let Some(mut group) = self.loads[list].pop() {
            self.load_index.remove(&group.key);
            let Key { space, flags, base, offset } = group.key;
            let is_scalar = (space.kind().is_none() || flags.allows_scalar_load())
                && !self.divergent.contains(base)
                && !self.divergent.contains(offset);
            group.elements.sort_by_key(|element| element.offset);
            let mut rest = &group.elements[..];
            while !rest.is_empty() {
                let (access, taken) = group.next_load(rest, is_scalar);
                let (members, later) = rest.split_at(taken);
                let first = members.iter().map(|member| member.value).min().expect("one is taken");
                let wide = self.plan.loads.push((access, first));
                for member in members {
                    self.plan.results[member.value] = Some((wide, member.offset - access.offset));
                }
                rest = later;
            }
        }
    }

    fn close_stores(&mut self, kind: MemoryKind) {
        let Some(mut group) = self.stores[kind as usize].take() else { return };
        if group.elements.first().map(|e| e.access) == group.elements.last().map(|e| e.access) {
            return;
        }
        self.plan.replaced.extend(group.elements.iter().map(|element| element.access));
        // Of two stores to one place, the later one stays.
        group.elements.reverse();
        group.elements.sort_by_key(|element| element.offset);
        group.elements.dedup_by_key(|element| element.offset);
        let mut rest = &group.elements[..];
        while let Some(first) = rest.first() {
            let max_bytes = group.max_bytes(first.offset, false) / first.bytes;
            let adjacent = |&(index, element): &(u32, &Element)| {
                element.offset == first.offset + index * first.bytes
            };
            let (members, later) =
                rest.split_at((0..max_bytes.max(1)).zip(rest).take_while(adjacent).count());
            let access = group.access(first.offset, group.anchor.element, members.len() as u32);
            let last = members.iter().map(|member| member.access).max().expect("one is taken");
            let data = members.iter().map(|member| member.value).collect();
            self.plan.stores.entry(last).or_default().push((access, data));
            rest = later;
        }
    }
}

impl Group {
    fn add(&mut self, at: Value, access: Access, values: impl Iterator<Item = (usize, Value)>) {
        if access.align > self.anchor.align {
            self.anchor = access;
        }
        let bytes = access.element.bytes();
        self.elements.extend(values.map(|(index, value)| Element {
            offset: access.offset + index as u32 * bytes,
            bytes,
            value,
            access: at,
        }));
    }

    /// The load for the first few of the sorted `elements`, and how many those are.
    fn next_load(&self, elements: &[Element], is_scalar: bool) -> (Access, usize) {
        let start = elements[0].offset;
        let unit = self.align(start).min(WORD);
        let max_bytes = if unit == WORD { self.max_bytes(start, is_scalar) } else { unit };
        let gap = if is_scalar { SCALAR_GAP } else { WORD - 1 };
        // A load never ends in unwanted bytes, which might lie past the end of a buffer.
        let (mut end, mut best) = (start, (elements[0].bytes, 1));
        for (index, element) in elements.iter().enumerate() {
            let new_end = end.max(element.offset + element.bytes);
            if element.offset > end + gap || new_end - start > max_bytes {
                break;
            }
            end = new_end;
            if (end - start).is_multiple_of(WORD) || end - start <= 2 {
                best = (end - start, index + 1);
            }
        }
        let (bytes, taken) = best;
        let element =
            Type::with_bits(bytes.min(WORD) * 8).expect("a wide load has 1, 2 or 4n bytes");
        (self.access(start, element, bytes / element.bytes()), taken)
    }

    /// How many bytes one instruction can move from `offset` on.
    fn max_bytes(&self, offset: u32, is_scalar: bool) -> u32 {
        match self.key.space {
            _ if is_scalar => SCALAR_BYTES,
            // Workgroup memory moves two aligned halves at a time.
            Space::Workgroup => (self.align(offset) * 2).min(VECTOR_BYTES),
            _ if self.align(offset) < WORD => self.align(offset),
            _ => VECTOR_BYTES,
        }
    }

    fn align(&self, offset: u32) -> u32 {
        1 << (offset.wrapping_sub(self.anchor.offset) | u32::from(self.anchor.align))
            .trailing_zeros()
    }

    fn access(&self, offset: u32, element: Type, count: u32) -> Access {
        Access {
            offset,
            element,
            count: count as u8,
            align: self.align(offset) as u8,
            ..self.anchor
        }
    }
}
