//! How stored options spell the values of other crates' types.

pub(super) mod target {
    use lanefold_isa::Target;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(target: &Target, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(target.name())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Target, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

pub(super) mod wave {
    use lanefold_isa::WaveSize;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    type Wave = Option<WaveSize>;

    pub(crate) fn serialize<S: Serializer>(wave: &Wave, to: S) -> Result<S::Ok, S::Error> {
        wave.map(WaveSize::lanes).serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Wave, D::Error> {
        let wave = |lanes| WaveSize::from_lanes(lanes).ok_or("a wave has 32 or 64 lanes");
        Option::deserialize(from)?.map(wave).transpose().map_err(D::Error::custom)
    }
}

pub(super) mod scheme {
    use lanefold_backend::Scheme;
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    const NAMES: [(Scheme, &str); 2] = [(Scheme::Restore, "restore"), (Scheme::Rejoin, "rejoin")];

    pub(crate) fn serialize<S: Serializer>(scheme: &Scheme, to: S) -> Result<S::Ok, S::Error> {
        let named = NAMES.into_iter().find(|(other, _)| other == scheme);
        to.serialize_str(named.ok_or_else(|| ser::Error::custom("the scheme has no name"))?.1)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Scheme, D::Error> {
        let name = String::deserialize(from)?;
        let named = NAMES.into_iter().find(|&(_, other)| other == name);
        Ok(named.ok_or_else(|| de::Error::custom("the schemes are `restore` and `rejoin`"))?.0)
    }
}
