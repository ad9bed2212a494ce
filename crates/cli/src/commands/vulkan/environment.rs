//! The variables that give a program the emulated device.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use lanefold_capture::Settings;

use crate::driver;

/// How variables are printed.
#[derive(clap::ValueEnum, Clone, Copy)]
pub(super) enum Syntax {
    /// `export NAME=VALUE`, quoted for a POSIX shell
    Shell,
    /// `NAME=VALUE` with no quotes, as in $GITHUB_ENV or Docker's --env-file
    Plain,
}

/// Variables and their values. One that has none must not be set.
pub(super) struct Environment(Vec<(&'static str, Option<OsString>)>);

impl Environment {
    pub(super) fn new(manifest: &Path, settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self([driver::loader_variables(manifest)?, settings.variables()].concat()))
    }

    pub(super) fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// A line for each variable that has a value, and an empty value for each that must lose its own.
    pub(super) fn text(&self, syntax: Syntax) -> anyhow::Result<Vec<u8>> {
        let mut text = Vec::new();
        for (name, value) in &self.0 {
            let emptied = || std::env::var_os(name).map(|_| OsString::new());
            let Some(value) = value.clone().or_else(emptied) else { continue };
            let value = value.as_encoded_bytes();
            let (keyword, value) = match syntax {
                Syntax::Shell => ("export ", shlex::bytes::try_quote(value)?),
                Syntax::Plain => {
                    ensure!(!value.contains(&b'\n'), "the value of {name} does not fit on a line");
                    ("", value.into())
                }
            };
            text.extend([format!("{keyword}{name}=").as_bytes(), &value, b"\n"].concat());
        }
        Ok(text)
    }
}
