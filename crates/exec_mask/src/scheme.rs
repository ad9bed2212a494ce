//! The two ways to keep track of inactive lanes.

/// What a construct saves while some of its lanes run. Both schemes handle all control flow on
/// every target and run the same lanes, so each checks the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// Saves the lanes that will run at its end, and copies them back to exec there. Lanes that
    /// leave early are taken out of every mask that they cross.
    #[default]
    Restore,
    /// Saves only the lanes that wait, and adds them to exec at its end. Lanes that leave early are
    /// added to the one mask that they wait in.
    Rejoin,
}
