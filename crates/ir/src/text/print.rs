//! Instructions to text.

use std::fmt::{self, Display, Formatter};

use crate::class::RegClass;
use crate::detail::Detail;
use crate::inst::{Inst, Mode};
use crate::operand::{Def, Operand, Source};
use crate::reg::{Reg, RegRange};

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.defs().is_empty() {
            write_list(f, "", self.defs())?;
            f.write_str(" = ")?;
        }
        f.write_str(self.op().name())?;
        write_list(f, " ", self.operands())?;
        if self.detail() != Detail::None {
            write!(f, " ; {}", self.detail())?;
        }
        match self.mode() {
            Some(Mode::Wqm) => f.write_str(" ; wqm")?,
            Some(Mode::Exact) => f.write_str(" ; exact")?,
            None => {}
        }
        self.line().map_or(Ok(()), |line| write!(f, " ; line {}", line.number()))
    }
}

fn write_list(f: &mut Formatter<'_>, lead: &str, items: &[impl Display]) -> fmt::Result {
    let separators = std::iter::once(lead).chain(std::iter::repeat(", "));
    separators.zip(items).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
}

impl Display for Def {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_if(f, self.is_early_clobber(), "&")?;
        match (self.value(), self.reg_range()) {
            (Some(value), range) => {
                write!(f, "{value}:{}", self.class())?;
                write_assignment(f, range, self.is_fixed())?;
            }
            (None, range) => range.map_or(Ok(()), |range| range.fmt(f))?,
        }
        write_if(f, self.is_dead(), "~")
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_if(f, self.is_tied(), "^")?;
        match self.source() {
            Source::Value(value) => {
                value.fmt(f)?;
                write_assignment(f, self.reg_range(), self.is_fixed())?;
            }
            Source::Constant(bits) => {
                write_constant(f, bits, self.class())?;
                write_assignment(f, self.reg_range(), self.is_fixed())?;
            }
            Source::Register(reg) => RegRange::new(reg, self.class()).fmt(f)?,
            Source::Undefined => write!(f, "undef:{}", self.class())?,
        }
        write_if(f, self.is_kill(), "~")
    }
}

fn write_constant(f: &mut Formatter<'_>, bits: u64, class: RegClass) -> fmt::Result {
    let unused = 64u32.saturating_sub(class.bytes() * 8);
    match (bits << unused) as i64 >> unused {
        small @ -1024..=1024 => write!(f, "{small}")?,
        _ => write!(f, "{bits:#x}")?,
    }
    if class == RegClass::S1 { Ok(()) } else { write!(f, ":{class}") }
}

fn write_assignment(f: &mut Formatter<'_>, range: Option<RegRange>, fixed: bool) -> fmt::Result {
    range.map_or(Ok(()), |range| write!(f, "@{}{range}", if fixed { "!" } else { "" }))
}

fn write_if(f: &mut Formatter<'_>, condition: bool, text: &str) -> fmt::Result {
    if condition { f.write_str(text) } else { Ok(()) }
}

macro_rules! debug_as_text {
    ($($type:ty),*) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_text!(Inst, Def, Operand, RegRange, Reg, RegClass);
