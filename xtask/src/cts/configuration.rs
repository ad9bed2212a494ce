//! A chip and a wave size, written as `gfx1030:32`.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use lanefold::{Target, WaveSize};
use lanefold_capture::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Configuration {
    target: Target,
    wave: WaveSize,
}

impl Configuration {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        Target::configurations().map(|(target, wave)| Self { target, wave })
    }

    pub(super) fn target(self) -> Target {
        self.target
    }

    pub(super) fn settings(self) -> Settings {
        Settings::new(self.target).with_wave(self.wave)
    }
}

impl FromStr for Configuration {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (name, lanes) = text.split_once(':').unwrap_or((text, "64"));
        let target = Target::from_name(name).with_context(|| format!("there is no chip {name}"))?;
        let wave = lanes.parse().ok().and_then(WaveSize::from_lanes);
        let configuration = Self { target, wave: wave.context("a wave has 32 or 64 lanes")? };
        configuration.settings().check()?;
        Ok(configuration)
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.target.name(), self.wave.lanes())
    }
}
