//! Hints to the instruction scheduler: `s_clause` and `s_delay_alu`. Neither changes any result.

use lanefold_isa::{
    Delay, DelayAlu, Feature, Isa, LatencyClass, Quirk, Register, Target, Unit, WaveSize,
};

use crate::stream::{InstFlags, Item, Prefix, Stream, Wait, Workaround};

/// Adds the hints that the target knows. Waits and workarounds must be in place, as they break
/// clauses.
pub(crate) fn add(stream: &mut Stream, isa: Isa) {
    if isa.target().has(Feature::HardClauses) {
        form_clauses(&mut stream.items, isa.target());
    }
    if isa.target().has(Feature::DelayAlu) {
        insert_delay_alu(stream, isa.wave());
    }
}

const CLAUSE_ERRATA: [(InstFlags, Quirk); 3] = [
    (InstFlags::NSA, Quirk::NsaClause),
    (InstFlags::NOT_CLAUSABLE, Quirk::MixedClause),
    (InstFlags::POINT_SAMPLE, Quirk::PointSampleClause),
];

/// Instructions can share a clause if they agree in this.
#[derive(PartialEq)]
struct ClauseKind(Unit, InstFlags);

impl ClauseKind {
    fn of(item: &Item, target: Target) -> Option<Self> {
        let is_memory = item.unit == Unit::ScalarMemory || item.unit.is_vector_memory();
        let is_load = item.write_count > 0 && !item.flags.contains(InstFlags::STORE);
        let is_store = item.write_count == 0 && item.flags.contains(InstFlags::STORE);
        let meets_erratum = |(flags, quirk)| item.flags.contains(flags) && target.has(quirk);
        let fits = is_memory
            && (is_load || is_store && target.has(Feature::StoreClauses))
            && !CLAUSE_ERRATA.into_iter().any(meets_erratum);
        fits.then(|| {
            Self(item.unit, item.flags & (InstFlags::STORE | InstFlags::SAMPLER | InstFlags::RAY))
        })
    }
}

/// Forms hard clauses. A clause keeps other waves from coming between a run of accesses, which
/// helps the caches.
fn form_clauses(items: &mut [Item], target: Target) {
    let mut index = 0;
    while index < items.len() {
        let mut length = 1;
        if let Some(kind) = ClauseKind::of(&items[index], target) {
            let continues_clause = |item: &&Item| {
                (item.prefix.wait, item.prefix.workaround) == (Wait::NONE, Workaround::NONE)
                    && !item.flags.contains(InstFlags::BRANCH_TARGET)
                    && ClauseKind::of(item, target).as_ref() == Some(&kind)
            };
            length += items[index + 1..]
                .iter()
                .take(target.max_clause_length() - 1)
                .take_while(continues_clause)
                .count();
            items[index].prefix.clause = if length > 1 { length as u8 } else { 0 };
        }
        index += length;
    }
}

/// How many instructions ahead the second half of an `s_delay_alu` can reach.
const MAX_INSTSKIP: usize = 5;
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

/// Inserts `s_delay_alu`. A wave that issues an instruction before its sources are ready stalls the
/// whole vector ALU. One that names the dependency yields to other waves instead.
fn insert_delay_alu(stream: &mut Stream, wave: WaveSize) {
    let mut producers = [Producer::default(); REGISTER_CODES];
    let mut issued = [0u32; 3];
    let mut now = 0;
    // The item whose `s_delay_alu` still has its second half free.
    let mut open: Option<usize> = None;
    let codes = |register: &Register| {
        usize::from(register.code())..usize::from(register.code()) + usize::from(register.count())
    };

    for index in 0..stream.items.len() {
        let inst = stream.get(index);
        let item = inst.item;
        let pipe = match item.unit {
            _ if inst.is(InstFlags::TRANS) => Some(Pipe::Transcendental),
            _ if inst.is(InstFlags::VALU) => Some(Pipe::Vector),
            Unit::ScalarAlu => Some(Pipe::Scalar),
            _ => None,
        };
        if item.prefix != Prefix::NONE || inst.is(InstFlags::BRANCH_TARGET) || item.target.is_some()
        {
            open = None;
        }
        if item.prefix.wait != Wait::NONE || item.prefix.workaround != Workaround::NONE {
            now += LatencyClass::Transcendental.cycles();
        }

        let sources = inst.reads.iter().flat_map(codes).filter_map(|code| producers.get(code));
        let latest = sources.max_by_key(|producer| producer.ready).copied();
        let mut delay = None;
        if let Some(producer) = latest.filter(|it| it.ready > now && inst.is(InstFlags::VALU)) {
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
            inst.writes
                .iter()
                .flat_map(codes)
                .for_each(|code| producers[code % REGISTER_CODES] = producer);
            issued[pipe as usize] += 1;
            issued[Pipe::Vector as usize] += u32::from(pipe == Pipe::Transcendental);
        }
        now += if inst.is(InstFlags::VALU) { wave.mask_dwords() } else { 1 };

        let Some(delay) = delay else { continue };
        if let Some(first) = open.take().filter(|first| index - first <= MAX_INSTSKIP) {
            let hint = &mut stream.items[first].prefix.delay;
            *hint = hint.map(|hint| hint.then((index - first) as u8, delay));
        } else {
            stream.items[index].prefix.delay = Some(DelayAlu::new(delay));
            open = Some(index);
        }
    }
}
