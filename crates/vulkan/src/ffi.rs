//! The boundary with C: the only code of the driver that follows a pointer.
//!
//! A program promises that its calls obey Vulkan's valid usage. Each type here has the ABI of a C
//! argument and carries that promise, so that the commands themselves are safe functions:
//!
//! | In C | Here |
//! |---|---|
//! | `VkBuffer buffer` | `&Object<Buffer>`, in an `Option` if it may be null |
//! | `const T *pInfo` | [`In<T>`], whose pointers and handles `get!` follows |
//! | `const T *pArray` | [`Array<T>`] |
//! | `T *pResult` | [`Out<T>`], or [`Chain<T>`] if it has a `pNext` |
//! | `T *pResults` | [`OutArray<T>`] |
//!
//! The types trust the commands with two things, which only the specification can tell: that a count
//! is the one that belongs to its array, and that a field which Vulkan ignores is not followed.

#![allow(unsafe_code, reason = "this is the foreign boundary")]

#[macro_use]
mod input;
mod entry;
mod float_environment;
pub(crate) mod headers;
pub(crate) mod loader;
mod object;
mod output;
#[cfg(unix)]
pub(crate) mod x11;

pub(crate) use entry::{EntryPoint, Function, catch};
pub(crate) use input::{Array, GeometryData, In, Text, UserData};
pub(crate) use object::{Allocator, Header, Kind, Object, Owned};
pub(crate) use output::{Chain, Out, OutArray, c_string};

#[cfg(not(target_pointer_width = "64"))]
compile_error!("the driver's handles are pointers, so it needs a 64-bit host");
