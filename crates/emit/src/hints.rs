//! Hints to the instruction scheduler: `s_clause` and `s_delay_alu`. Neither changes any result.

use lanefold_isa::{
    Delay, DelayAlu, Feature, Isa, LatencyClass, Quirk, Register, Target, Unit, WaveSize,
};

use crate::stream::{Cure, Item, Prefix, Stream, Traits, Wait};

/// Adds the hints that the target knows. Waits and cures must be in place, as they end clauses.
pub(crate) fn add(stream: &mut Stream, isa: Isa) {
    if isa.target().has(Feature::HardClauses) {
        form_clauses(&mut stream.items, isa.target());
    }
    if isa.target().has(Feature::DelayAlu) {
        announce_delays(stream, isa.wave());
    }
}

const BARRED_FROM_CLAUSES: [(Traits, Quirk); 3] = [
    (Traits::NSA, Quirk::NsaClause),
    (Traits::UNCLAUSED, Quirk::MixedClause),
    (Traits::POINT_SAMPLE, Quirk::PointSampleClause),
];

/// Instructions can share a clause if they agree in this.
#[derive(PartialEq)]
struct ClauseKind(Unit, Traits);

impl ClauseKind {
    fn of(item: &Item, target: Target) -> Option<Self> {
        let is_memory = item.unit == Unit::ScalarMemory || item.unit.is_vector_memory();
        let is_load = item.write_count > 0 && !item.traits.contains(Traits::STORE);
        let is_store = item.write_count == 0 && item.traits.contains(Traits::STORE);
        let is_barred = |(traits, quirk)| item.traits.contains(traits) && target.has(quirk);
        let fits = is_memory
            && (is_load || is_store && target.has(Feature::StoreClauses))
            && !BARRED_FROM_CLAUSES.into_iter().any(is_barred);
        fits.then(|| Self(item.unit, item.traits & (Traits::STORE | Traits::SAMPLER)))
    }
}

/// A clause keeps other waves from coming between a run of accesses, which helps the caches.
fn form_clauses(items: &mut [Item], target: Target) {
    let mut index = 0;
    while index < items.len() {
        let mut length = 1;
        if let Some(kind) = ClauseKind::of(&items[index], target) {
            let joins = |item: &&Item| {
                (item.prefix.wait, item.prefix.cure) == (Wait::NONE, Cure::NONE)
                    && !item.traits.contains(Traits::BRANCH_TARGET)
                    && ClauseKind::of(item, target).as_ref() == Some(&kind)
            };
            length += items[index + 1..]
                .iter()
                .take(target.max_clause_length() - 1)
                .take_while(joins)
                .count();
            items[index].prefix.clause = if length > 1 { length as u8 } else { 0 };
        }
        index += length;
    }
}

/// How many instructions ahead the second half of an `s_delay_alu` can reach.
const MOST_SKIPPED: usize = 5;
const REGISTER_CODES: usize = 512;

/// When a register's last ALU write will be done, and how to name the instruction that makes it.
#[derive(Clone, Copy, Default)]
struct Producer {
    ready: u32,
    /// How many instructions of its kind had issued before it.
    number: u32,
    pipe: Pipe,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Pipe {
    #[default]
    Scalar,
    Vector,
    Transcendental,
}

/// A wave that issues an instruction before its sources are ready stalls the whole vector ALU.
/// One that announces the dependency gives way to other waves instead.
fn announce_delays(stream: &mut Stream, wave: WaveSize) {
    let mut producers = [Producer::default(); REGISTER_CODES];
    let mut issued = [0u32; 3];
    let mut now = 0;
    // The item whose `s_delay_alu` still has its second half free.
    let mut open: Option<usize> = None;
    let codes = |register: &Register| {
        usize::from(register.code())..usize::from(register.code()) + usize::from(register.count())
    };

    for index in 0..stream.items.len() {
        let view = stream.view(index);
        let item = view.item;
        let pipe = match item.unit {
            _ if view.is(Traits::TRANS) => Some(Pipe::Transcendental),
            _ if view.is(Traits::VALU) => Some(Pipe::Vector),
            Unit::ScalarAlu => Some(Pipe::Scalar),
            _ => None,
        };
        if item.prefix != Prefix::NONE || view.is(Traits::BRANCH_TARGET) || item.target.is_some() {
            open = None;
        }
        if item.prefix.wait != Wait::NONE || item.prefix.cure != Cure::NONE {
            now += LatencyClass::Transcendental.cycles();
        }

        let sources = view.reads.iter().flat_map(codes).filter_map(|code| producers.get(code));
        let latest = sources.max_by_key(|producer| producer.ready).copied();
        let mut delay = None;
        if let Some(producer) = latest.filter(|it| it.ready > now && view.is(Traits::VALU)) {
            let back = (issued[producer.pipe as usize] - producer.number) as u8;
            delay = match producer.pipe {
                Pipe::Scalar => Some(Delay::Salu((producer.ready - now) as u8)),
                Pipe::Vector => (back <= 4).then_some(Delay::Valu(back)),
                Pipe::Transcendental => (back <= 3).then_some(Delay::Trans(back)),
            };
            now = producer.ready;
        }

        if let Some(pipe) = pipe {
            let latency = item.opcode.latency_class().cycles();
            let producer = Producer { ready: now + latency, number: issued[pipe as usize], pipe };
            view.writes
                .iter()
                .flat_map(codes)
                .for_each(|code| producers[code % REGISTER_CODES] = producer);
            issued[pipe as usize] += 1;
            issued[Pipe::Vector as usize] += u32::from(pipe == Pipe::Transcendental);
        }
        now += if view.is(Traits::VALU) { wave.mask_dwords() } else { 1 };

        let Some(delay) = delay else { continue };
        if let Some(first) = open.take().filter(|first| index - first <= MOST_SKIPPED) {
            let hint = &mut stream.items[first].prefix.delay;
            *hint = hint.map(|hint| hint.then((index - first) as u8, delay));
        } else {
            stream.items[index].prefix.delay = Some(DelayAlu::new(delay));
            open = Some(index);
        }
    }
}
