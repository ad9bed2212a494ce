//! The user SGPRs of a launch: the words that a driver gives, which every wave starts with.

use lanefold_object::{Metadata, UserData, UserSgpr};

use crate::fault::Violation;
use crate::runner::scratch;
use crate::wave::Wave;

/// As many as any stage has.
const MAX_USER_SGPRS: usize = 32;

/// What every wave of a stage finds in its user SGPRs. Those that were left off hold garbage.
pub(crate) struct UserSgprs {
    first: usize,
    words: Vec<u32>,
    count: usize,
}

impl UserSgprs {
    /// Takes the words as they are, unless they end before one that the shader may read.
    pub(crate) fn new(metadata: &Metadata, words: &[u32]) -> Result<Self, Violation> {
        let first = metadata.interface.first_user_sgpr() as usize;
        let count = metadata.interface.user_sgpr_count() as usize;
        if count > MAX_USER_SGPRS {
            return Err(Violation::Launch(format!("{count} user SGPRs are too many")));
        }
        let is_missing = |sgpr: &&UserSgpr| {
            let end = sgpr.register as usize + sgpr.content.dwords() as usize;
            end > first + words.len() && is_read(sgpr.content, metadata)
        };
        if let Some(UserSgpr { content, register, .. }) =
            metadata.interface.user_sgprs.iter().find(is_missing)
        {
            let missing = format!("no user data is given for {content:?} in s{register}");
            return Err(Violation::Launch(missing));
        }
        Ok(Self { first, words: words.iter().copied().take(count).collect(), count })
    }

    /// Loads them, and returns the registers after them.
    pub(crate) fn load<'w>(&self, wave: &'w mut Wave) -> &'w mut [u32] {
        wave.sgprs[self.first..][..self.words.len()].copy_from_slice(&self.words);
        &mut wave.sgprs[self.first + self.count..]
    }
}

fn is_read(content: UserData, metadata: &Metadata) -> bool {
    match content {
        UserData::Padding => false,
        UserData::ScratchDescriptor | UserData::ScratchAddress | UserData::ScratchSize => {
            scratch::lane_bytes(metadata) != 0
        }
        _ => true,
    }
}
