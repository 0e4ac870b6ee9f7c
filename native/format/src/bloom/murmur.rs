//! Hudi's variant of 32-bit MurmurHash2, over several keys at a time.
//!
//! A filter hashes each key many times, each hash being the seed of the next. What does not depend on the seed is
//! worked out once, which leaves a series of steps `h = (h ^ xor) * factor`. A step of `(0, 1)` changes nothing, so
//! keys of any lengths can run side by side in vector registers.

pub(super) const LANES: usize = 16;
const M: u32 = 0x5bd1_e995;

type Vector = [u32; LANES];

#[derive(Clone)]
struct Step {
    xor: Vector,
    factor: Vector,
}

#[derive(Default)]
pub(super) struct Lanes {
    steps: Vec<Step>,
    hashes: Vector,
}

impl Lanes {
    /// Starts over with the next keys, and returns how many it took.
    pub fn load(&mut self, keys: &mut impl Iterator<Item = impl AsRef<[u8]>>) -> usize {
        self.steps.clear();
        self.hashes = [0; LANES];
        keys.take(LANES).enumerate().map(|(lane, key)| self.load_key(lane, key.as_ref())).count()
    }

    fn load_key(&mut self, lane: usize, key: &[u8]) {
        let (blocks, tail) = key.as_chunks::<4>();
        if self.steps.len() <= blocks.len() {
            self.steps.resize(blocks.len() + 1, Step { xor: [0; LANES], factor: [1; LANES] });
        }
        let mut xor = key.len() as u32;
        for (step, block) in self.steps.iter_mut().zip(blocks) {
            (step.xor[lane], step.factor[lane]) = (xor, M);
            let k = u32::from_le_bytes(*block).wrapping_mul(M);
            xor = (k ^ k >> 24).wrapping_mul(M);
        }
        // Where Hudi departs from the standard: the tail's bytes are reversed and sign-extended.
        let last = &mut self.steps[blocks.len()];
        last.xor[lane] = xor ^ tail.iter().fold(0, |bits, byte| bits << 8 ^ *byte as i8 as u32);
        last.factor[lane] = if tail.is_empty() { 1 } else { M };
    }

    /// The next hash of each key.
    #[allow(unsafe_code)]
    pub fn advance(&mut self) -> Vector {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has just been found to have AVX2, which is all that the function needs.
            return unsafe { self.advance_with_avx2() };
        }
        self.advance_portably()
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn advance_with_avx2(&mut self) -> Vector {
        self.advance_portably()
    }

    #[inline(always)]
    fn advance_portably(&mut self) -> Vector {
        let mut hashes = self.hashes;
        for step in &self.steps {
            hashes = std::array::from_fn(|lane| (hashes[lane] ^ step.xor[lane]).wrapping_mul(step.factor[lane]));
        }
        self.hashes = hashes.map(|h| (h ^ h >> 13).wrapping_mul(M)).map(|h| h ^ h >> 15);
        self.hashes
    }
}
