//! A program that we stand in for: it gets our signals, and we give its status as a shell would.

use std::io;
use std::process::{Child, Command};

#[cfg(unix)]
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
#[cfg(unix)]
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};

pub(super) struct Program {
    child: Child,
    #[cfg(unix)]
    signals: SignalsInfo<WithRawSiginfo>,
}

#[cfg(unix)]
impl Program {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        let signals = SignalsInfo::new([SIGCHLD, SIGTERM, SIGUSR1, SIGUSR2])?;
        let child = command.spawn()?;
        // `nohup` and shells have these ignored. The program inherits that only while we have no handler.
        [SIGHUP, SIGINT, SIGQUIT].into_iter().try_for_each(|signal| signals.add_signal(signal))?;
        Ok(Self { child, signals })
    }

    /// If a signal ends the program, the status is 128 more than that signal's number.
    pub(super) fn wait(mut self) -> io::Result<u8> {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::{Pid, Signal, kill_process};

        loop {
            if let Some(status) = self.child.try_wait()? {
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.unwrap_or(1) as u8);
            }
            for info in self.signals.wait().filter(|info| info.si_signo != SIGCHLD) {
                // A terminal's keys reach the program too. On Linux they come with a positive code.
                let is_key = cfg!(target_os = "linux")
                    && matches!(info.si_signo, SIGINT | SIGQUIT)
                    && info.si_code > 0;
                if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| !is_key) {
                    // It may have ended, which the next round tells.
                    _ = kill_process(Pid::from_child(&self.child), signal);
                }
            }
        }
    }
}

#[cfg(not(unix))]
impl Program {
    pub(super) fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { child: command.spawn()? })
    }

    pub(super) fn wait(mut self) -> io::Result<u8> {
        Ok(self.child.wait()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
    }
}
