//! Waits for a program, and gives its exit status as a shell would.

use std::io;
use std::process::Child;

/// The status for a program that could not be started.
pub(super) fn status_of_failure(error: &io::Error) -> u8 {
    if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
}

/// Signals that are sent to us meanwhile go to the program. If one ends it, the status is 128 more
/// than that signal's number.
#[cfg(unix)]
pub(super) fn wait(mut child: Child) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    let caught = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(caught)?;
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(code.unwrap_or(1) as u8);
        }
        for info in signals.wait().filter(|info| info.si_signo != SIGCHLD) {
            // A terminal's keys reach the program too. Linux gives the kernel's signals positive codes.
            let is_key = cfg!(target_os = "linux")
                && matches!(info.si_signo, SIGINT | SIGQUIT)
                && info.si_code > 0;
            if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| !is_key) {
                // It may have ended, which the next round tells.
                _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

#[cfg(not(unix))]
pub(super) fn wait(mut child: Child) -> io::Result<u8> {
    Ok(child.wait()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
}
