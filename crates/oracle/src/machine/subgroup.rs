//! Subgroup operations. Helper lanes take part, but a quad without a live lane may have ended.

use spirv::GroupOperation;
use spirv::Op::{self, *};

use super::state::{LaneState, Machine};
use crate::float;
use crate::operation::{Operands, integer};
use crate::scalar::{Known, Origin, Range, Scalar, ScalarType, require};
use crate::stop::Stop;

/// The subgroup of the lane that is evaluated.
struct Subgroup<'a> {
    it: Operands<'a>,
    /// Its first lane, and how many it has room for.
    first: usize,
    size: usize,
    /// Its lanes that run, unless some may or may not.
    active: Known<&'a [usize]>,
    /// Its lanes that run if their quad does.
    present: &'a [usize],
}

impl Machine<'_, '_> {
    pub(super) fn subgroup(
        &self,
        it: Operands<'_>,
        active: &[usize],
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let size = self.launch.subgroup_size;
        let first = it.lane / size * size;
        let [start, end] =
            [first, first + size].map(|edge| active.partition_point(|&lane| lane < edge));
        let present = &active[start..end];
        let may_have_ended = |&lane: &usize| {
            self.lanes[lane].state != LaneState::Live
                && self.lanes[lane & !3..][..4].iter().all(|it| it.state != LaneState::Live)
        };
        let active = match self.lanes.iter().skip(first).take(size).find_map(|lane| lane.abandoned)
        {
            Some(origin) => Err(origin),
            None => require(!present.iter().any(may_have_ended)).map(|()| present),
        };
        Subgroup { it, first, size, active, present }.evaluate(out)
    }
}

impl Subgroup<'_> {
    fn evaluate(&self, out: &mut Vec<Scalar>) -> Result<(), Stop> {
        let (it, own) = (self.it, self.it.lane - self.first);
        let index = || it.bits(2, 0).map(|index| index as u32 as usize);
        let shuffle = |out: &mut _, source: Known<usize>| it.each(out, |k| self.read(source?, k));
        let within_quad = |out: &mut _, source: Known<usize>| {
            it.each(out, |k| {
                let lane = self.first + (own & !3) + source?;
                require(source? < 4 && self.present.contains(&lane))
                    .map(|()| it.in_lane(lane).at(1, k))
            });
        };
        match it.instruction.op {
            GroupNonUniformElect => out.push(self.active.map(|active| active[0] == it.lane).into()),
            GroupNonUniformAll => out.push(self.ballot(false).map(|mask| mask == 0).into()),
            GroupNonUniformAny => out.push(self.ballot(true).map(|mask| mask != 0).into()),
            GroupNonUniformAllEqual => out.push(self.all_equal().into()),
            GroupNonUniformBallot => {
                let mask = self.ballot(true);
                it.integers(out, |k| Ok(mask?.unbounded_shr(k as u32 * u32::BITS)));
            }
            GroupNonUniformInverseBallot => out.push(self.bit(Ok(own)).into()),
            GroupNonUniformBallotBitExtract => out.push(self.bit(index()).into()),
            GroupNonUniformBallotBitCount => it.integers(out, |_| {
                let span = self.span(own)?;
                Ok((self.mask(2)? & ((1_u128 << span.end) - 1) as u64).count_ones().into())
            }),
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => it.integers(out, |_| {
                let (mask, is_least) =
                    (self.mask(1)?, it.instruction.op == GroupNonUniformBallotFindLSB);
                require(mask != 0)?;
                Ok(if is_least { mask.trailing_zeros() } else { mask.ilog2() }.into())
            }),
            GroupNonUniformBroadcastFirst => {
                shuffle(out, self.active.map(|active| active[0] - self.first))
            }
            GroupNonUniformShuffle => shuffle(out, index()),
            GroupNonUniformBroadcast => shuffle(out, self.uniform_index()),
            GroupNonUniformShuffleXor => shuffle(out, index().map(|mask| own ^ mask)),
            GroupNonUniformShuffleUp => shuffle(out, index().map(|delta| own.wrapping_sub(delta))),
            GroupNonUniformShuffleDown => shuffle(out, index().map(|delta| own + delta)),
            GroupNonUniformRotateKHR => {
                let cluster = if it.instruction.operands.len() > 3 {
                    it.bits(3, 0)? as usize
                } else {
                    self.size
                };
                shuffle(
                    out,
                    self.uniform_index()
                        .map(|delta| own / cluster * cluster + (own + delta) % cluster),
                );
            }
            GroupNonUniformQuadBroadcast => within_quad(out, index()),
            GroupNonUniformQuadSwap => {
                within_quad(out, index().map(|direction| own & 3 ^ (direction + 1)))
            }
            GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin
            | GroupNonUniformFMax => {
                it.floats(out, |_, k| self.reduce_floats(k));
            }
            op => {
                let apply = integer::binary_of_any(op).ok_or_else(|| Stop::unsupported(op))?;
                let number = it.result_number();
                it.integers(out, |k| {
                    self.members()?.try_fold(identity(op, number), |total, member| {
                        Ok(apply(number, total, member.bits(2, k)?)? & number.mask())
                    })
                });
            }
        }
        Ok(())
    }

    /// The third operand, which all lanes must agree on.
    fn uniform_index(&self) -> Known<usize> {
        let index = self.it.at(2, 0);
        require(self.active?.iter().all(|&lane| self.it.in_lane(lane).at(2, 0) == index))?;
        Ok(index.bits()? as u32 as usize)
    }

    /// A component of the value in another lane of the subgroup.
    fn read(&self, source: usize, k: usize) -> Known<Scalar> {
        let lane = self.first.saturating_add(source);
        require(self.active?.contains(&lane)).map(|()| self.it.in_lane(lane).at(1, k))
    }

    /// The lanes whose predicate is `wanted`.
    fn ballot(&self, wanted: bool) -> Known<u64> {
        self.active?.iter().try_fold(0, |mask, &lane| {
            Ok(mask
                | u64::from(self.it.in_lane(lane).at(1, 0).truth()? == wanted)
                    << (lane - self.first))
        })
    }

    fn all_equal(&self) -> Known<bool> {
        let (it, mut all) = (self.it, true);
        for other in self.active?.iter().map(|&lane| it.in_lane(lane)) {
            for k in 0..it.all(1).len() {
                all &= match it.number(1) {
                    ScalarType::Float(_) => float::is_equal(it.range(1, k)?, other.range(1, k)?)?,
                    _ => it.bits(1, k)? == other.bits(1, k)?,
                };
            }
        }
        Ok(all)
    }

    /// The bits of a ballot operand that stand for lanes.
    fn mask(&self, operand: usize) -> Known<u64> {
        let mut words = (0..self.size / u32::BITS as usize).rev();
        words.try_fold(0, |mask, k| Ok(mask << u32::BITS | self.it.bits(operand, k)?))
    }

    fn bit(&self, index: Known<usize>) -> Known<bool> {
        require(index? < self.size)?;
        Ok(self.mask(1)? >> index? & 1 == 1)
    }

    /// The places in the subgroup that a reduction or a scan covers.
    fn span(&self, own: usize) -> Known<std::ops::Range<usize>> {
        Ok(match GroupOperation::from_u32(self.it.id(1)) {
            Some(GroupOperation::Reduce) => 0..self.size,
            Some(GroupOperation::InclusiveScan) => 0..own + 1,
            Some(GroupOperation::ExclusiveScan) => 0..own,
            Some(GroupOperation::ClusteredReduce) => {
                let cluster = self.it.bits(3, 0)? as usize;
                require(cluster <= self.size)?;
                own / cluster * cluster..(own / cluster + 1) * cluster
            }
            _ => return Err(Origin::HERE),
        })
    }

    fn members(&self) -> Known<impl Iterator<Item = Operands<'_>>> {
        let span = self.span(self.it.lane - self.first)?;
        let lanes = self.active?.iter().filter(move |&lane| span.contains(&(lane - self.first)));
        Ok(lanes.map(|&lane| self.it.in_lane(lane)))
    }

    fn reduce_floats(&self, k: usize) -> Known<Range> {
        let float = self.it.float().precise(false);
        let terms = self.members()?.map(|member| member.range(2, k)).collect::<Known<Vec<_>>>()?;
        let infinity = Range::point(f64::INFINITY);
        match self.it.instruction.op {
            GroupNonUniformFMin => Ok(terms.into_iter().fold(infinity, float::min)),
            GroupNonUniformFMax => Ok(terms.into_iter().fold(infinity.negated(), float::max)),
            GroupNonUniformFAdd => float.sum(&[&terms[..], &[Range::ZEROS]].concat()),
            _ => {
                // In another order, the greater factors could overflow before a lesser one comes,
                // or the lesser ones underflow.
                let product = |is_factor: fn(Range) -> bool| {
                    let mut factors = terms.iter().filter(|&&term| is_factor(term));
                    factors
                        .try_fold(Range::point(1.0), |product, &term| float.multiply(product, term))
                };
                product(|term| term.magnitude() > 1.0)?;
                let lesser = product(|term| term.magnitude() < 1.0 && term.single() != Some(0.0))?;
                require(lesser.abs().low >= float.min_normal())?;
                product(|_| true)
            }
        }
    }
}

/// The core instruction that replaces one of a KHR extension.
pub(super) fn core_equivalent(op: Op) -> Option<Op> {
    Some(match op {
        SubgroupBallotKHR => GroupNonUniformBallot,
        SubgroupFirstInvocationKHR => GroupNonUniformBroadcastFirst,

        SubgroupAllKHR => GroupNonUniformAll,
        SubgroupAnyKHR => GroupNonUniformAny,
        SubgroupAllEqualKHR => GroupNonUniformAllEqual,
        _ => return None,
    })
}

fn identity(op: Op, number: ScalarType) -> u64 {
    match op {
        GroupNonUniformIMul => 1,
        GroupNonUniformUMin | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => {
            number.mask()
        }
        GroupNonUniformSMin => number.mask() >> 1,
        GroupNonUniformSMax => 1 << (number.width() - 1),
        _ => 0,
    }
}
