//! The decorations of every id, as lists threaded through one vector.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::instruction::{Id, Operands};
use crate::error::{Result, invalid, too_large, unsupported};
use crate::limits;

/// A decoration of an id or of one of its members.
#[derive(Clone, Copy)]
pub(crate) struct DecorationEntry {
    pub(crate) member: Option<u32>,
    pub(crate) decoration: Decoration,
    /// The first literal operand, or zero.
    pub(crate) literal: u32,
}

pub(crate) struct Decorations {
    heads: Vec<Heads>,
    entries: Vec<(DecorationEntry, Link)>,
    /// The first decoration that is not supported, of each id that has one on itself or a member.
    unsupported: FxHashMap<Id, Decoration>,
}

/// The two lists of an id. Its own holds each decoration once, so it is short in any module.
#[derive(Clone, Copy, Default)]
struct Heads {
    own: Link,
    members: Link,
}

/// One more than an index into the entries; zero ends a list.
type Link = u32;

impl Decorations {
    pub(super) fn new(bound: usize) -> Self {
        Self {
            heads: vec![Heads::default(); bound],
            entries: Vec::new(),
            unsupported: FxHashMap::default(),
        }
    }

    /// Refuses an id with a decoration that is not supported.
    #[inline]
    pub(crate) fn check(&self, id: Id) -> Result<()> {
        match self.unsupported.get(&id) {
            Some(decoration) => Err(unsupported!("the decoration {decoration:?}")),
            None => Ok(()),
        }
    }

    /// The decorations of `id` itself.
    #[inline]
    pub(crate) fn of(&self, id: Id) -> impl Iterator<Item = DecorationEntry> {
        self.list(self.heads.get(id.index()).map_or(0, |heads| heads.own))
    }

    /// The decorations of the members of the structure `id`.
    pub(crate) fn of_members(&self, id: Id) -> impl Iterator<Item = DecorationEntry> {
        self.list(self.heads.get(id.index()).map_or(0, |heads| heads.members))
    }

    #[inline]
    fn list(&self, head: Link) -> impl Iterator<Item = DecorationEntry> {
        let follow = |link: Link| self.entries.get((link as usize).wrapping_sub(1));
        std::iter::successors(follow(head), move |&&(_, next)| follow(next))
            .map(|&(entry, _)| entry)
    }

    /// The literal of a decoration of `id` itself.
    #[inline]
    pub(crate) fn get(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.of(id).find(|entry| entry.decoration == decoration).map(|entry| entry.literal)
    }

    #[inline]
    pub(crate) fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.get(id, decoration).is_some()
    }

    /// The literal of every decoration of this kind, on any id or member.
    pub(crate) fn all(&self, decoration: Decoration) -> impl Iterator<Item = u32> {
        let entries = self.entries.iter().map(|(entry, _)| entry);
        entries.filter(move |entry| entry.decoration == decoration).map(|entry| entry.literal)
    }

    /// Whether anything has this decoration.
    pub(crate) fn any(&self, decoration: Decoration) -> bool {
        self.all(decoration).next().is_some()
    }

    /// Records an `OpDecorate`, an `OpMemberDecorate` or their forms for ids and groups.
    pub(super) fn read(&mut self, op: Op, mut operands: Operands<'_>) -> Result<()> {
        let id = operands.id()?;
        let of_member =
            matches!(op, Op::MemberDecorate | Op::MemberDecorateIdEXT | Op::GroupMemberDecorate);
        if matches!(op, Op::GroupDecorate | Op::GroupMemberDecorate) {
            let group: Vec<_> = self.of(id).collect();
            while let Some(target) = operands.optional_id() {
                let member = of_member.then(|| operands.word()).transpose()?;
                for &entry in &group {
                    self.add(target, DecorationEntry { member, ..entry })?;
                }
            }
            return Ok(());
        }
        let member = of_member.then(|| operands.word()).transpose()?;
        let decoration = operands.enumerant("decoration", Decoration::from_u32)?;
        let literal = operands.optional_word().unwrap_or(0);
        self.add(id, DecorationEntry { member, decoration, literal })
    }

    fn add(&mut self, id: Id, entry: DecorationEntry) -> Result<()> {
        if self.entries.len() == limits::STEPS {
            return Err(too_large!("the module has over {} decorations", limits::STEPS));
        }
        if entry.member.is_none() && self.has(id, entry.decoration) {
            return Ok(());
        }
        let heads = self.heads.get_mut(id.index());
        let heads = heads.ok_or_else(|| invalid!("{id} is beyond the module's id bound"))?;
        let head = if entry.member.is_some() { &mut heads.members } else { &mut heads.own };
        self.entries.push((entry, *head));
        *head = self.entries.len() as Link;
        if !is_supported(entry.decoration) {
            self.unsupported.entry(id).or_insert(entry.decoration);
        }
        Ok(())
    }
}

/// Whether the translator obeys a decoration, or may do without it: an assertion, a hint, or one that
/// means nothing without an execution mode or a stage that is refused.
fn is_supported(decoration: Decoration) -> bool {
    use Decoration::*;
    match decoration {
        CPacked | SaturatedConversion => false,
        NonUniform | NoSignedWrap | NoUnsignedWrap | RestrictPointer | AliasedPointer => true,
        CounterBuffer | UserSemantic | UserTypeGOOGLE | PerPrimitiveEXT => true,
        PerVertexKHR | ExplicitInterpAMD | ArrayStrideIdEXT | OffsetIdEXT => true,
        SaturatedToLargestFloat8NormalConversionEXT => true,
        // The rest of the core specification.
        _ => decoration as u32 <= MaxByteOffsetId as u32,
    }
}
