//! Groups copies, near-duplicates and bursts into stacks, and orders each stack.

mod comparison;
pub mod grouping;

use anyhow::Result;
use serde::Serialize;

use crate::database::{PictureId, StackId, StackMember, Store};

#[derive(Debug, Serialize)]
pub struct Stack {
    pub stack_id: StackId,
    /// The size of all files but the best. The RAW file of a pair is not counted.
    pub redundant_bytes: i64,
    /// The best first.
    pub photos: Vec<StackMember>,
}

/// Returns the stack that contains `picture`, or all stacks, by descending `redundant_bytes`.
pub fn list_stacks(store: &Store, picture: Option<PictureId>) -> Result<Vec<Stack>> {
    let mut members = store.stacks().list_members(picture)?;
    members.sort_by(|left, right| {
        let by_role = (left.stack, left.is_raw_twin).cmp(&(right.stack, right.is_raw_twin));
        let by_quality = compute_quality(right).total_cmp(&compute_quality(left));
        // Among identical files, the one without "copy" or "(1)" in its name has the shortest path.
        let get_tie_breaker = |member: &StackMember| (!member.online, member.path.len(), member.id);
        by_role.then(by_quality).then(get_tie_breaker(left).cmp(&get_tie_breaker(right)))
    });
    let create_stack = |members: &[StackMember]| Stack {
        stack_id: members[0].stack,
        redundant_bytes: members[1..]
            .iter()
            .filter(|member| !member.is_raw_twin)
            .flat_map(|member| member.size_bytes)
            .sum(),
        photos: members.to_vec(),
    };
    let mut stacks: Vec<Stack> = members.chunk_by(|left, right| left.stack == right.stack).map(create_stack).collect();
    stacks.sort_by_key(|stack| -stack.redundant_bytes);
    Ok(stacks)
}

/// The logarithm of the amount of detail. The file's size tells an original from a recompressed copy.
fn compute_quality(member: &StackMember) -> f64 {
    let pixel_count = f64::from(member.width) * f64::from(member.height);
    let sharpness = member.sharpness.unwrap_or(0.0).max(0.01);
    pixel_count.ln() + sharpness.ln() + 0.25 * (member.size_bytes.unwrap_or(1) as f64).ln()
}
