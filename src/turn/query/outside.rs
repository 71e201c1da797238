//! What a call did outside the root.

use crate::error::{Context, Result};
use crate::tree::{Delta, outside};
use crate::turn::model::Call;
use crate::turn::store::{NAME, Reader};

/// In order, with paths that start from the top of the file system. Nothing is known of a call that
/// is still running, so it has none.
pub fn outside_deltas(store: &Reader, call: &Call) -> Result<Vec<Delta>> {
    let Some(after) = call.after.filter(|after| after.outside.is_some()) else {
        return Ok(Vec::new());
    };
    let [before, after] = [call.before, after].map(|side| store.objects.outside(side));
    Ok(outside::diff(&*before.doing("read it", NAME)?, &*after.doing("read it", NAME)?))
}
