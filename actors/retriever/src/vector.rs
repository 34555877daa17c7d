//! Hashed trigram vectors, which find the term that a misspelled or partial name meant.

use crate::{index::Index, view::hash};
use anyhow::Result;

const LEAST_SIMILARITY: f32 = 0.5;
const NEIGHBOURS: usize = 3;

/// One bit per hashed trigram.
struct Vector([u64; 16]);

impl Vector {
    fn of(term: &str) -> Self {
        let (mut bits, mut window) = ([0; 16], [b'^'; 3]);
        for byte in term.bytes().chain([b'$']) {
            window = [window[1], window[2], byte];
            let bit = (hash(window) >> 20) as usize % 1024;
            bits[bit / 64] |= 1 << (bit % 64);
        }
        Self(bits)
    }

    fn dot(&self, other: &Self) -> f32 {
        self.0
            .iter()
            .zip(other.0)
            .map(|(ours, theirs)| (ours & theirs).count_ones())
            .sum::<u32>() as f32
    }

    fn cosine(&self, other: &Self) -> f32 {
        match self.dot(other) {
            shared if shared < 3.0 => 0.0,
            shared => shared / (self.dot(self) * other.dot(other)).sqrt(),
        }
    }
}

/// For each unknown term, the nearest indexed ones and how near they are.
pub(crate) fn neighbours(index: &Index, unknown: &[&str]) -> Result<Vec<Vec<(String, f32)>>> {
    let wanted: Vec<_> = unknown.iter().map(|term| Vector::of(term)).collect();
    let mut near = vec![Vec::new(); wanted.len()];
    if !wanted.is_empty() {
        index.vocabulary(&mut |term| {
            let vector = Vector::of(term);
            for (wanted, near) in wanted.iter().zip(&mut near) {
                near.extend(
                    Some(wanted.cosine(&vector))
                        .filter(|cosine| *cosine >= LEAST_SIMILARITY)
                        .map(|cosine| (term.to_owned(), cosine)),
                );
            }
        })?;
    }
    for near in &mut near {
        near.sort_by(|(one, ours), (other, theirs)| theirs.total_cmp(ours).then(one.cmp(other)));
        near.dedup();
        near.truncate(NEIGHBOURS);
    }
    Ok(near)
}
