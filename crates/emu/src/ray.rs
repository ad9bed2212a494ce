//! `image_bvh_intersect_ray` and its form with a pointer of 64 bits: tests a ray against one node.

mod shapes;

use lanefold_isa::bvh::{self, NO_NODE, NodeType};
use lanefold_isa::descriptor::BvhDescriptor;
use lanefold_isa::{Instruction, Isa, Modifier, Opcode, Role};

use self::shapes::{Ray, Vector};
use crate::fault::{Fault, Violation};
use crate::float::half;
use crate::format::register;
use crate::memory::Tlb;
use crate::texture::address_registers;
use crate::wave::Wave;

/// After the pointer come the extent, the origin, the direction and its inverse.
const RAY_REGISTERS: usize = 10;

pub(crate) struct RayIntersection {
    pointer: Vec<usize>,
    ray: [usize; RAY_REGISTERS],
    descriptor: usize,
    result: usize,
}

impl RayIntersection {
    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Result<Self, Violation> {
        let pointer_registers = match instruction.opcode() {
            _ if instruction.has(Modifier::A16) => Err("a ray of 16-bit floats"),
            Opcode::image_bvh_intersect_ray => Ok(1),
            Opcode::image_bvh64_intersect_ray => Ok(2),
            other => Err(other.name()),
        };
        let (registers, count) = address_registers(isa.target(), instruction)?;
        let (pointer, rest) =
            registers[..count].split_at(pointer_registers.map_err(Violation::Unimplemented)?);
        let too_few = Violation::Illegal("the address has too few registers");
        Ok(Self {
            pointer: pointer.to_vec(),
            ray: *rest.first_chunk().ok_or(too_few)?,
            descriptor: register(instruction, Role::Srsrc)?.code().into(),
            result: register(instruction, Role::Dst)?.index().into(),
        })
    }

    pub(crate) fn execute(&self, wave: &mut Wave, memory: &mut Tlb) -> Result<(), Fault> {
        let descriptor = BvhDescriptor::from_words(wave.descriptor(self.descriptor));
        if !descriptor.is_valid() {
            return Err(Violation::Illegal("the descriptor is not that of a BVH").into());
        } else if descriptor.has_extensions() {
            return Err(Violation::Unimplemented("the BVH formats and flags from GFX11 on").into());
        }
        for lane in wave.active_lanes() {
            let words = self.pointer.iter().map(|&vgpr| u64::from(wave.vgprs[vgpr][lane]));
            let pointer = words.rfold(0, |high, low| high << u32::BITS | low);
            let [extent, ray @ ..] = self.ray.map(|vgpr| f32::from_bits(wave.vgprs[vgpr][lane]));
            let [origin, direction, inverse] = vectors(&ray);
            let ray = Ray { extent, origin, direction, inverse };
            let results = intersect(descriptor, memory, pointer, &ray);
            let results = results.map_err(|violation| violation.in_lane(lane))?;
            for (vgpr, word) in (self.result..).zip(results) {
                wave.vgprs[vgpr][lane] = word;
            }
        }
        Ok(())
    }
}

fn intersect(
    descriptor: BvhDescriptor,
    memory: &mut Tlb,
    pointer: u64,
    ray: &Ray,
) -> Result<[u32; 4], Violation> {
    let ty = NodeType::of(pointer).ok_or(Violation::Unimplemented("this type of BVH node"))?;
    let offset = (pointer & !u64::from(bvh::TYPE_MASK)) << bvh::POINTER_SHIFT;
    let is_outside = offset / u64::from(bvh::NODE_ALIGNMENT) >= descriptor.nodes();
    if is_outside || matches!(ty, NodeType::Instance | NodeType::Procedural) {
        return Ok([NO_NODE; 4]);
    }
    let mut bytes = [0; 128];
    let node = &mut bytes[..ty.bytes() as usize];
    memory.span(descriptor.address() + offset, node.len())?.read(node);
    let words: [u32; 32] = std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
    let bounds = &words[bvh::BOX_BOUNDS as usize / 4..];
    let floats: [f32; 24] = std::array::from_fn(|at| match ty {
        NodeType::HalfBox => half::widen(bounds[at / 2] >> (16 * (at % 2)) & 0xffff),
        NodeType::Box => f32::from_bits(bounds[at]),
        _ => f32::from_bits(words[at]),
    });
    Ok(match ty {
        NodeType::Box | NodeType::HalfBox => children(descriptor, &words, vectors(&floats), ray),
        _ => {
            let [a, b, c, d] = vectors(&floats);
            let id = words[bvh::TRIANGLE_ID as usize / 4];
            let (corners, order) =
                if ty == NodeType::Triangle { ([a, b, c], id) } else { ([b, d, c], id >> 8) };
            triangle(descriptor, ray, corners, order, id.wrapping_add(ty as u32))
        }
    })
}

/// The children that the ray meets, and in place of each other one no node.
fn children(
    descriptor: BvhDescriptor,
    pointers: &[u32],
    corners: [Vector; 8],
    ray: &Ray,
) -> [u32; 4] {
    let mut children: [_; bvh::CHILDREN] = std::array::from_fn(|child| {
        let entry = ray.enters([corners[2 * child], corners[2 * child + 1]], descriptor.growth());
        entry.filter(|_| pointers[child] != NO_NODE).map(|distance| (distance, pointers[child]))
    });
    if descriptor.sorts_boxes() {
        children
            .sort_by_key(|child| child.map_or(u32::MAX, |(distance, _)| distance.abs().to_bits()));
    }
    children.map(|child| child.map_or(NO_NODE, |(_, pointer)| pointer))
}

/// The distance as a fraction. Then the barycentrics over the same denominator, for the vertices
/// that `order` names; or else `id`, and whether there is a hit.
fn triangle(
    descriptor: BvhDescriptor,
    ray: &Ray,
    corners: [Vector; 3],
    order: u32,
    id: u32,
) -> [u32; 4] {
    let hit = ray.meets(corners);
    let (distance, denominator, weights) = hit.unwrap_or((f32::INFINITY, 1.0, [0.0; 3]));
    let weight =
        |shift: u32| weights.get((order >> shift & 3) as usize).map_or(0, |it| it.to_bits());
    let [third, fourth] = match descriptor.returns_barycentrics() {
        true => [weight(0), weight(2)],
        false => [id, hit.is_some().into()],
    };
    [distance.to_bits(), denominator.to_bits(), third, fourth]
}

fn vectors<const N: usize>(floats: &[f32]) -> [Vector; N] {
    std::array::from_fn(|index| floats.as_chunks().0[index])
}
