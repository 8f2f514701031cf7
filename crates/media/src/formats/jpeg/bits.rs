//! A bit reader for the entropy-coded data of a scan.

/// Readable bytes after an interval, so that a refill at its end stays in bounds.
const PADDING_LENGTH: usize = 16;

/// A scan's data with byte stuffing removed, so that the bit reader needs no marker checks.
pub struct UnstuffedData {
    bytes: Vec<u8>,
    /// The end offset in `bytes` of each restart interval.
    interval_ends: Vec<usize>,
}

impl UnstuffedData {
    /// Reads up to the marker that ends the scan.
    pub fn new(mut data: &[u8]) -> Self {
        let (mut bytes, mut interval_ends) = (Vec::with_capacity(data.len() + PADDING_LENGTH), Vec::new());
        loop {
            let literal_length = memchr::memchr(0xFF, data).unwrap_or(data.len());
            bytes.extend_from_slice(&data[..literal_length]);
            data = match &data[literal_length..] {
                [_, 0, rest @ ..] => {
                    bytes.push(0xFF);
                    rest
                }
                [_, 0xD0..=0xD7, rest @ ..] => {
                    interval_ends.push(bytes.len());
                    rest
                }
                [_, padded @ ..] if padded.first() == Some(&0xFF) => padded,
                _ => break,
            };
        }
        interval_ends.push(bytes.len());
        bytes.extend([0; PADDING_LENGTH]);
        Self { bytes, interval_ends }
    }

    /// Returns a reader for restart interval `index`, or `None` if the data ends before it.
    pub fn get_interval(&self, index: usize) -> Option<BitReader<'_>> {
        let end = *self.interval_ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |previous| self.interval_ends[previous]);
        let mut bits =
            BitReader { bytes: &self.bytes[start..end + PADDING_LENGTH], byte_offset: 0, window: 0, bit_count: 0 };
        bits.refill();
        Some(bits)
    }
}

#[derive(Clone)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    byte_offset: usize,
    /// The unread bits, most significant first.
    pub window: u64,
    bit_count: u32,
}

impl BitReader<'_> {
    /// Fills `window` to at least 56 bits, without a data-dependent branch.
    #[inline(always)]
    pub fn refill(&mut self) {
        // Past the end, zeros are shifted in. The caller detects that with `is_overrun`.
        if let Some(word) = self.bytes.get(self.byte_offset..self.byte_offset + 8) {
            self.window |= u64::from_be_bytes(word.try_into().expect("the slice has 8 bytes")) >> self.bit_count;
        }
        self.byte_offset += (63 - self.bit_count as usize) / 8;
        self.bit_count |= 56;
    }

    /// Up to 31 bits may be consumed between refills.
    #[inline(always)]
    pub fn consume(&mut self, bit_count: u8) {
        self.window <<= bit_count;
        self.bit_count -= u32::from(bit_count);
    }

    /// Whether more bits were consumed than the interval has.
    pub fn is_overrun(&self) -> bool {
        self.byte_offset * 8 - self.bit_count as usize > (self.bytes.len() - PADDING_LENGTH) * 8
    }
}
