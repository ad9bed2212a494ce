//! The text form of instructions.
//!
//! ```text
//! %7:v1@v2 = v_fmac_f32 %3@v0~, 0x3f000000, ^%6@v2~ ; alu(clamp) ; wqm ; line 12
//! ```
//!
//! | Text | Meaning |
//! |---|---|
//! | `%7:v1` | Defines a value of one VGPR. Classes are `s`, `v` or `w` and a size: `s2`, `v2b`. |
//! | `@v2`, `@!m0` | The assigned register, or a precolored one. |
//! | `~` | A kill, or a dead def. |
//! | `^`, `&` | A tied operand; an early-clobber def. |
//! | `exec`, `s[0:1]`, `v3.b[2:3]` | Registers with no value behind them; the last is two bytes. |
//! | `5`, `-1:s2`, `undef:v1` | Constants, 32 bits wide unless they say otherwise; anything. |

mod parse;
mod print;
mod registers;
