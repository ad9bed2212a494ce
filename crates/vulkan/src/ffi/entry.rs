//! Makes a C function of each command. No panic leaves one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::{Object, float_environment};
use crate::command::{Command, CommandBuffer};
use crate::error::{Error, Result};

/// The address of a C function, whose signature the program knows.
pub(crate) type Function = unsafe extern "system" fn();

/// A function whose arguments have the ABI of a Vulkan command's. If it returns a [`Command`], the
/// command buffer comes before them, and records it.
pub(crate) trait EntryPoint<Signature>: Copy {
    fn address(self) -> Function;
}

/// Runs `work`, and turns a panic into an error.
pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let work = AssertUnwindSafe(work);
    float_environment::with_default(|| catch_unwind(work)).map_err(Error::from_panic)?
}

/// What a command returns.
pub(crate) trait Return: Sized {
    type Raw;

    fn into_raw(outcome: Result<Self>) -> Self::Raw;
}

impl Return for Result {
    type Raw = vk::Result;

    fn into_raw(outcome: Result<Self>) -> vk::Result {
        outcome.flatten().map_or_else(Error::report, |()| vk::Result::SUCCESS)
    }
}

macro_rules! plain_returns {
    ($($ty:ty),*) => {$(
        impl Return for $ty {
            type Raw = Self;

            fn into_raw(outcome: Result<Self>) -> Self {
                outcome.map_err(Error::report).unwrap_or_default()
            }
        }
    )*};
}

plain_returns!((), u32, u64, Option<Function>);

/// The value of a type that is one function, and so has no other.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: It has no bytes, and `address` was given a value of the type.
    unsafe { std::mem::zeroed() }
}

fn erase(shim: *const ()) -> Function {
    // SAFETY: It is a function's address, which the program casts back before it calls it.
    unsafe { std::mem::transmute::<*const (), Function>(shim) }
}

/// Makes entry points of the functions that have these parameters, or fewer.
macro_rules! arities {
    (@one $($argument:ident: $ty:ident),*) => {
        impl<F, R: Return, $($ty),*> EntryPoint<fn($($ty),*) -> R> for F
        where
            F: Fn($($ty),*) -> R + Copy,
        {
            fn address(self) -> Function {
                extern "system" fn shim<F: Fn($($ty),*) -> R + Copy, R: Return, $($ty),*>(
                    $($argument: $ty),*
                ) -> R::Raw {
                    R::into_raw(catch(|| Ok(function::<F>()($($argument),*))))
                }
                erase(shim::<F, R, $($ty),*> as *const ())
            }
        }

        impl<F, $($ty),*> EntryPoint<(CommandBuffer, fn($($ty),*))> for F
        where
            F: Fn($($ty),*) -> Result<Command> + Copy,
        {
            fn address(self) -> Function {
                extern "system" fn shim<F: Fn($($ty),*) -> Result<Command> + Copy, $($ty),*>(
                    commands: &Object<CommandBuffer>,
                    $($argument: $ty),*
                ) {
                    commands.record(catch(|| function::<F>()($($argument),*)));
                }
                erase(shim::<F, $($ty),*> as *const ())
            }
        }
    };
    () => {
        arities!(@one);
    };
    ($first:ident: $first_ty:ident $(, $argument:ident: $ty:ident)*) => {
        arities!(@one $first: $first_ty $(, $argument: $ty)*);
        arities!($($argument: $ty),*);
    };
}

arities!(a: A, b: B, c: C, d: D, e: E, g: G, h: H, i: I, j: J, k: K);
