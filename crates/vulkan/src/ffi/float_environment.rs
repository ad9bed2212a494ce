//! Shields the compiler and the emulator from the program's floating-point environment.
//!
//! Games flush denormals, and test suites change the rounding mode. Either would change the
//! constants that the compiler folds, and threads inherit both.

/// Runs `work` with IEEE 754's default rounding and denormals, and with no traps.
#[cfg(target_os = "linux")]
pub(super) fn with_default<T>(work: impl FnOnce() -> T) -> T {
    /// Room for a `fenv_t`, which has 32 bytes at most.
    type Environment = [u64; 8];
    const FE_DFL_ENV: *const Environment = usize::MAX as _;

    #[link(name = "m")]
    unsafe extern "C" {
        fn fegetenv(environment: *mut Environment) -> std::ffi::c_int;
        fn fesetenv(environment: *const Environment) -> std::ffi::c_int;
    }

    let mut saved = Environment::default();
    // SAFETY: `saved` has room for an environment, and `FE_DFL_ENV` is the C library's default.
    unsafe {
        fegetenv(&mut saved);
        fesetenv(FE_DFL_ENV);
    }
    let result = work();
    // SAFETY: `fegetenv` has filled it.
    unsafe { fesetenv(&saved) };
    result
}

#[cfg(not(target_os = "linux"))]
pub(super) fn with_default<T>(work: impl FnOnce() -> T) -> T {
    work()
}
