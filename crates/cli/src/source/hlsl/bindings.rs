//! Gives HLSL's resources bindings of their own.
//!
//! glslang takes a register's number for the binding, whatever its class, and puts all that has no
//! register at binding 0. Here, in this order:
//!
//! 1. `[[vk::binding]]` and `[[vk::counter_binding]]` count as they are.
//! 2. A register keeps its number, unless two classes collide on a binding of its set. Then each
//!    class in that set is shifted. The user may ask for that in every set, so that all files
//!    agree.
//! 3. Every other resource takes the lowest free binding, in the order of the declarations.
//! 4. So do the counters that are left.
//!
//! Unused resources take part, so that all entry points of a file agree.

use std::collections::{HashMap, HashSet};

use super::Resource;
use super::declarations::{Class, Declaration, GLOBALS, Kind, Placement};

/// How far apart the classes lie when they are shifted.
const CLASS_SHIFT: u32 = 1000;
/// What glslang adds to a buffer's name, for its counter.
const COUNTER_SUFFIX: &str = "@count";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub(super) set: u32,
    pub(super) binding: u32,
}

/// Something that needs a binding, with the id of its variable if the module has one.
struct Request {
    id: Option<u32>,
    slot: Slot,
    constraint: Constraint,
}

/// Whether a request must keep the binding in its slot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Constraint {
    Fixed,
    Register(Class),
    Free,
}

/// The slot for the id of each resource.
pub(super) fn assign(
    declarations: &[Declaration],
    resources: &[Resource],
    always_shifts: bool,
) -> HashMap<u32, Slot> {
    let mut requests = requests(declarations, resources);
    let (mut constraints, mut conflicting) = (HashMap::new(), HashSet::new());
    for request in requests.iter().filter(|request| request.constraint != Constraint::Free) {
        if *constraints.entry(request.slot).or_insert(request.constraint) != request.constraint {
            conflicting.insert(request.slot.set);
        }
    }

    let stays = |request: &Request| match request.constraint {
        Constraint::Fixed => true,
        Constraint::Register(_) => !always_shifts && !conflicting.contains(&request.slot.set),
        Constraint::Free => false,
    };
    let mut taken: HashSet<_> = requests.iter().filter(|it| stays(it)).map(|it| it.slot).collect();
    let mut take_from = |mut slot: Slot| {
        while !taken.insert(slot) {
            slot.binding = slot.binding.wrapping_add(1);
        }
        slot
    };
    // Two names for one register stay two names for one descriptor.
    let mut moved = HashMap::new();
    for request in requests.iter_mut().filter(|it| !stays(it)) {
        if let Constraint::Register(class) = request.constraint {
            let binding = request.slot.binding.saturating_add(class as u32 * CLASS_SHIFT);
            let shifted = Slot { binding, ..request.slot };
            request.slot =
                *moved.entry((class, request.slot)).or_insert_with(|| take_from(shifted));
        }
    }
    let mut last = HashMap::new();
    for request in requests.iter_mut().filter(|request| request.constraint == Constraint::Free) {
        let last = last.entry(request.slot.set).or_insert(Slot { binding: 0, ..request.slot });
        *last = take_from(*last);
        request.slot = *last;
    }
    requests.into_iter().filter_map(|request| Some((request.id?, request.slot))).collect()
}

/// The requests, in the order in which free bindings are given out.
fn requests(declarations: &[Declaration], resources: &[Resource]) -> Vec<Request> {
    let mut used = Used::new(resources);
    let (mut requests, mut counters) = (Vec::new(), Vec::new());
    for declaration in declarations {
        let (constraint, asked) = match declaration.placement {
            Placement::Binding(numbers) => (Constraint::Fixed, numbers),
            Placement::Register { class, number, space } => {
                (Constraint::Register(class), Some((space, number)))
            }
            Placement::Automatic => {
                (Constraint::Free, (declaration.kind != Kind::Other).then_some((0, 0)))
            }
        };
        let asked = asked.map(|(set, binding)| Slot { set, binding });
        let variables = used.take(declaration);
        let set = variables.first().map(|it| it.slot).or(asked).map_or(0, |slot| slot.set);
        requests.extend(asked.filter(|_| variables.is_empty()).map(|slot| Request {
            id: None,
            slot,
            constraint,
        }));
        // A structure may hold samplers beside the resources that its register is for.
        requests.extend(variables.iter().map(|it| {
            let is_member_sampler = it.is_sampler && matches!(constraint, Constraint::Register(_));
            let constraint =
                if is_member_sampler { Constraint::Register(Class::Sampler) } else { constraint };
            Request { id: Some(it.id), slot: it.slot, constraint }
        }));

        // As in DXC, a counter that a buffer always has follows it at once.
        let (id, is_append_consume) =
            (used.take_counter(declaration), declaration.kind == Kind::AppendConsume);
        if id.is_some() || is_append_consume || declaration.counter.is_some() {
            let slot = Slot { set, binding: declaration.counter.unwrap_or(0) };
            let constraint =
                if declaration.counter.is_some() { Constraint::Fixed } else { Constraint::Free };
            if is_append_consume { &mut requests } else { &mut counters }.push(Request {
                id,
                slot,
                constraint,
            });
        }
    }
    // What is left are parameters of the entry point that ask for no register.
    requests.extend(resources.iter().filter(|it| used.has(it)).map(|it| {
        let constraint = if it.slot.binding == 0 { Constraint::Free } else { Constraint::Fixed };
        Request { id: Some(it.id), slot: it.slot, constraint }
    }));
    requests.append(&mut counters);
    requests
}

/// The module's resources that no declaration has claimed yet, by [`Used::key`].
struct Used<'a> {
    resources: HashMap<(&'a str, Role), Vec<&'a Resource>>,
    /// The members of the block of globals.
    globals: HashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Variable,
    Block,
    Counter,
}

impl<'a> Used<'a> {
    fn new(all: &'a [Resource]) -> Self {
        let mut resources = HashMap::<_, Vec<_>>::new();
        for resource in all {
            resources.entry(Self::key(resource)).or_default().push(resource);
        }
        let globals = all.iter().filter(|it| it.name == GLOBALS).flat_map(|it| &it.members);
        Self { resources, globals: globals.map(String::as_str).collect() }
    }

    /// The declared name, which for `m.texture` is `m`, and what the resource is to that.
    fn key(Resource { name, members, .. }: &Resource) -> (&str, Role) {
        match name.strip_suffix(COUNTER_SUFFIX) {
            Some(buffer) => (buffer, Role::Counter),
            None if members.is_empty() => {
                (name.split(['.', '[']).next().unwrap_or(name), Role::Variable)
            }
            None => (name, Role::Block),
        }
    }

    fn has(&self, resource: &'a Resource) -> bool {
        self.resources.contains_key(&Self::key(resource))
    }

    /// The variables of a declaration. The block of globals goes with its first member.
    fn take(
        &mut self,
        Declaration { name, kind, placement, .. }: &'a Declaration,
    ) -> Vec<&'a Resource> {
        let role = if *kind == Kind::Block { Role::Block } else { Role::Variable };
        let mut variables = self.resources.remove(&(name, role)).unwrap_or_default();
        if *placement == Placement::Automatic && self.globals.contains(&**name) {
            variables.extend(self.resources.remove(&(GLOBALS, Role::Block)).unwrap_or_default());
        }
        variables
    }

    fn take_counter(&mut self, declaration: &'a Declaration) -> Option<u32> {
        Some(self.resources.remove(&(&*declaration.name, Role::Counter))?.first()?.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::hlsl::declarations;

    /// Checks each used resource, given as its name, glslang's binding and the right one.
    #[track_caller]
    fn check(text: &str, used: &[(&str, u32, u32)]) {
        let resources = (0..).zip(used).map(|(id, &(name, binding, _))| {
            let members = Vec::from_iter(name.starts_with(['C', '$']).then(|| "member".into()));
            let (is_sampler, slot) = (name.ends_with('s'), Slot { set: 0, binding });
            Resource { id, name: name.into(), members, is_sampler, slot }
        });
        let slots = assign(&declarations::read(text), &resources.collect::<Vec<_>>(), false);
        let found = (0..).zip(used).map(|(id, &(name, old, _))| (name, old, slots[&id].binding));
        assert_eq!(found.collect::<Vec<_>>(), used);
    }

    #[test]
    fn registers_keep_their_numbers_until_two_classes_collide() {
        let text = "cbuffer C : register(b0) {} Texture2D t : register(t1); SamplerState s : register(s2);";
        check(text, &[("C", 0, 0), ("t", 1, 1), ("s", 2, 2)]);
        let elsewhere = format!("{text} RWBuffer<uint> u : register(u1, space1);");
        check(&elsewhere, &[("C", 0, 0), ("t", 1, 1), ("s", 2, 2)]);
        let conflicting =
            format!("{text} RWBuffer<uint> u : register(u1); Texture3D twin : register(t1);");
        check(
            &conflicting,
            &[("C", 0, 0), ("t", 1, 1001), ("s", 2, 2002), ("u", 1, 3001), ("twin", 1, 1001)],
        );
        check(&conflicting, &[("t", 1, 1001)]);
    }

    #[test]
    fn parameters_and_members_have_classes_too() {
        let text = "[numthreads(1, 1, 1)] void main(uint2 id : SV_GroupID,
            uniform Texture2DMS<float, 4> t : register(t1), uniform SamplerState s : register(s1)) {}";
        check(text, &[("t", 1, 1001), ("s", 1, 2001)]);
        let text = "Material m : register(t0); Buffer<float> b : register(t1);";
        check(text, &[("m.t", 0, 1000), ("m.s", 1, 2001), ("b", 1, 1001)]);
    }

    #[test]
    fn attributes_count_as_they_are() {
        let text =
            "[[vk::binding(0)]] Texture2D t : register(t0); [[vk::binding(0)]] SamplerState s;";
        check(text, &[("t", 0, 0), ("s", 0, 0)]);
        check(&format!("{text} cbuffer C : register(b0) {{}}"), &[("t", 0, 0), ("C", 0, 1)]);
    }

    #[test]
    fn the_rest_fill_the_gaps_in_order_and_counters_last() {
        let text = "RWStructuredBuffer<uint> a; Texture2D unused; float member; Texture2D t : register(t2);
            AppendStructuredBuffer<uint> q; Material m; [[vk::counter_binding(20)]] RWStructuredBuffer<uint> z;";
        let first = [("a@count", 0, 9), ("a", 0, 0), ("$Global", 0, 3), ("t", 2, 2), ("q", 0, 4)];
        let second =
            [("q@count", 0, 5), ("m.t", 0, 6), ("m.s", 0, 7), ("z", 0, 8), ("z@count", 0, 20)];
        check(text, &[first, second].concat());
    }
}
