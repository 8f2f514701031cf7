//! Huffman lookup tables that decode a block's DC coefficient and skip its 63 AC coefficients.

use super::bits::BitReader;

/// The index width of a lookup table. A wider table skips more codes per lookup, until it exceeds the L1 cache.
const LOOKUP_BITS: u32 = 12;
const LOOKUP_LENGTH: usize = 1 << LOOKUP_BITS;

#[inline(always)]
fn get_lookup_index(window: u64) -> usize {
    (window >> (64 - LOOKUP_BITS)) as usize
}

#[derive(Clone, Copy, Default)]
struct Code {
    length: u8,
    /// The high nibble is the zero run length. The low nibble is the number of value bits after the code.
    symbol: u8,
}

/// One table of a DHT segment.
pub struct HuffmanTable {
    /// Length 0 marks the prefix of a code longer than `LOOKUP_BITS`.
    short_codes: Box<[Code; LOOKUP_LENGTH]>,
    /// Indexed by a 16-bit pattern minus `first_long_pattern`.
    long_codes: Vec<Code>,
    first_long_pattern: usize,
}

impl HuffmanTable {
    /// Consumes a table from the start of `data`: 16 code counts by length, then the symbols.
    pub fn parse(data: &mut &[u8]) -> Option<Self> {
        let mut table = Self {
            short_codes: Box::new([Code::default(); LOOKUP_LENGTH]),
            long_codes: Vec::new(),
            first_long_pattern: 0,
        };
        let mut start = 0;
        for (length, &count) in (1..).zip(data.split_off(..16)?) {
            for &symbol in data.split_off(..count.into())? {
                let (code, end) = (Code { length, symbol }, start + (1 << (16 - length)));
                if u32::from(length) <= LOOKUP_BITS {
                    table.short_codes.get_mut(start >> (16 - LOOKUP_BITS)..end >> (16 - LOOKUP_BITS))?.fill(code);
                    table.first_long_pattern = end;
                } else {
                    table.long_codes.resize(end - table.first_long_pattern, code);
                }
                start = end;
            }
        }
        Some(table)
    }

    /// An invalid code decodes as symbol 0, as in libjpeg, which ends the corrupt block.
    #[inline(always)]
    fn decode_code(&self, window: u64) -> Code {
        match self.short_codes[get_lookup_index(window)] {
            Code { length: 0, .. } => *self
                .long_codes
                .get((window >> 48) as usize - self.first_long_pattern)
                .unwrap_or(&Code { length: 16, symbol: 0 }),
            code => code,
        }
    }

    /// Returns the DC difference at the start of `window`, and its length in bits.
    #[inline(always)]
    pub fn decode_difference(&self, window: u64) -> (i16, u8) {
        let code = self.decode_code(window);
        let (value, size) = (window << code.length, code.symbol & 15);
        let magnitude = (value >> 1 >> (63 - size)) as i32;
        // A leading zero bit makes the value negative.
        let sign_mask = (!value as i64 >> 63) as i32;
        ((magnitude - (sign_mask & ((1 << size) - 1))) as i16, code.length + size)
    }
}

/// The bit count and coefficient count of one or more codes with their values, packed for a single load.
#[derive(Clone, Copy)]
struct Skip(u16);

const BLOCK_LENGTH: u32 = 64;
const MAX_RUN_LENGTH: u32 = 16;
const END_OF_BLOCK: u32 = 128;
/// Marks a code longer than `LOOKUP_BITS`. Its coefficient count exceeds any block, which selects the slow path.
const INVALID_SKIP: Skip = Skip::new(0, (END_OF_BLOCK + BLOCK_LENGTH) as u8);

impl Skip {
    const fn new(bit_count: u8, coefficient_count: u8) -> Self {
        Self(u16::from_le_bytes([bit_count, coefficient_count]))
    }

    fn get_bit_count(self) -> u8 {
        self.0 as u8
    }

    /// The number of coefficients skipped, plus `END_OF_BLOCK` if the last code is an end-of-block code.
    fn get_coefficient_count(self) -> u8 {
        (self.0 >> 8) as u8
    }

    fn from_ac_code(code: Code) -> Self {
        let (zero_count, size) = (code.symbol >> 4, code.symbol & 15);
        Self::new(code.length + size, if size == 0 && zero_count < 15 { END_OF_BLOCK as u8 } else { zero_count + 1 })
    }

    /// Appends every complete AC code in the rest of `pattern`. The value bits of the last code may lie beyond
    /// `pattern`, since they are not read.
    fn extend(mut self, pattern: usize, ac: &HuffmanTable) -> Self {
        while u32::from(self.get_bit_count()) < LOOKUP_BITS
            && u32::from(self.get_coefficient_count()) + MAX_RUN_LENGTH < BLOCK_LENGTH
        {
            let code = ac.short_codes[(pattern << self.get_bit_count()) % LOOKUP_LENGTH];
            if code.length == 0 || u32::from(self.get_bit_count() + code.length) > LOOKUP_BITS {
                break;
            }
            let next = Self::from_ac_code(code);
            self = Self::new(
                self.get_bit_count() + next.get_bit_count(),
                self.get_coefficient_count() + next.get_coefficient_count(),
            );
        }
        if self.get_bit_count() == 0 { INVALID_SKIP } else { self }
    }
}

/// Reads the blocks of a sequential scan that share a DC and an AC table.
pub struct BlockReader<'a> {
    dc: &'a HuffmanTable,
    ac: &'a HuffmanTable,
    /// For each pattern at the start of a block, the DC difference and a skip that includes it.
    start_entries: [(i16, Skip); LOOKUP_LENGTH],
    /// For each pattern after the start of a block.
    ac_skips: [Skip; LOOKUP_LENGTH],
}

impl<'a> BlockReader<'a> {
    pub fn new(dc: &'a HuffmanTable, ac: &'a HuffmanTable) -> Self {
        let build_start_entry = |pattern: usize| match dc.decode_difference((pattern as u64) << (64 - LOOKUP_BITS)) {
            (difference, length) if u32::from(length) <= LOOKUP_BITS => {
                (difference, Skip::new(length, 1).extend(pattern, ac))
            }
            _ => (0, INVALID_SKIP),
        };
        let build_ac_skip = |pattern| Skip::new(0, 0).extend(pattern, ac);
        Self {
            dc,
            ac,
            start_entries: std::array::from_fn(build_start_entry),
            ac_skips: std::array::from_fn(build_ac_skip),
        }
    }

    /// Consumes a block and returns its DC difference.
    #[inline(always)]
    pub fn read_block(&self, bits: &mut BitReader) -> i16 {
        // Each lookup precedes its refill, to shorten the dependency chain. At least 25 bits always remain.
        let (mut difference, mut skip) = self.start_entries[get_lookup_index(bits.window)];
        let mut position = 0;
        loop {
            bits.refill();
            let mut next = position + u32::from(skip.get_coefficient_count());
            if next >= BLOCK_LENGTH {
                if next.wrapping_sub(END_OF_BLOCK) < BLOCK_LENGTH || next == BLOCK_LENGTH {
                    break;
                }
                // The skip is invalid or crosses into the next block, so decode a single code.
                if position == 0 {
                    let dc = self.dc.decode_difference(bits.window);
                    (difference, skip) = (dc.0, Skip::new(dc.1, 1));
                } else {
                    skip = Skip::from_ac_code(self.ac.decode_code(bits.window));
                }
                next = position + u32::from(skip.get_coefficient_count());
                if next >= BLOCK_LENGTH {
                    break;
                }
            }
            position = next;
            bits.consume(skip.get_bit_count());
            skip = self.ac_skips[get_lookup_index(bits.window)];
        }
        bits.consume(skip.get_bit_count());
        difference
    }
}
