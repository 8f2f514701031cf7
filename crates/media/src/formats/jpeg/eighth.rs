//! A JPEG at one eighth of its size, from the DC coefficients alone: each is the mean of an 8×8 block.
//!
//! There is no inverse DCT, so nearly all the time is spent skipping AC codes. A progressive file has separate DC
//! scans, and its other scans are not decoded.

use std::collections::BTreeMap;

use super::bits::UnstuffedData;
use super::huffman::{BlockReader, HuffmanTable};
use super::scan::{Block, Plane, RefinementCoding, Scan};
use super::segments::{self, Frame, Segment};
use crate::raster::Raster;

/// Returns the components interleaved, without colour conversion. `None` if `frame` is unsupported or data is missing.
pub fn decode(bytes: &[u8], frame: &Frame) -> Option<Raster> {
    let mut decoder = Decoder::new(frame)?;
    for segment in segments::iterate_segments(bytes) {
        decoder.read_segment(&segment)?;
        if decoder.planes.iter().all(|plane| plane.is_complete) {
            break;
        }
    }
    decoder.to_raster()
}

struct Decoder<'a> {
    frame: &'a Frame,
    /// The maximum horizontal and vertical sampling factors: the size of a minimum coded unit (MCU) in blocks.
    max_sampling: (usize, usize),
    planes: Vec<Plane>,
    /// Keyed by the class and id byte of the DHT segment.
    huffman_tables: BTreeMap<u8, HuffmanTable>,
    dc_quantisers: BTreeMap<u8, u16>,
    restart_interval: usize,
}

/// A component's entry in a scan header.
struct ScanComponent {
    component: usize,
    table_ids: u8,
}

impl<'a> Decoder<'a> {
    fn new(frame: &'a Frame) -> Option<Self> {
        let max_sampling = frame
            .components
            .iter()
            .fold((1, 1), |(x, y), component| (component.sampling.0.max(x), component.sampling.1.max(y)));
        let (column_count, row_count) = count_blocks(frame, max_sampling, (1, 1));
        let planes = frame.components.iter().map(|component| {
            let stride = column_count * component.sampling.0;
            Plane {
                coefficients: vec![0; stride * row_count * component.sampling.1],
                stride,
                quantiser: None,
                is_complete: false,
            }
        });
        (frame.is_supported() && column_count * row_count > 0).then(|| Self {
            frame,
            max_sampling,
            planes: planes.collect(),
            huffman_tables: BTreeMap::new(),
            dc_quantisers: BTreeMap::new(),
            restart_interval: 0,
        })
    }

    fn read_segment(&mut self, segment: &Segment) -> Option<()> {
        let mut payload = segment.payload;
        match segment.marker {
            segments::HUFFMAN_TABLES => {
                while let Some(&id) = payload.split_off_first() {
                    self.huffman_tables.insert(id, HuffmanTable::parse(&mut payload)?);
                }
            }
            segments::QUANTISATION_TABLES => {
                while let Some(&id) = payload.split_off_first() {
                    let is_16_bit = id >> 4 != 0;
                    let table = payload.split_off(..if is_16_bit { 128 } else { 64 })?;
                    let dc_quantiser =
                        if is_16_bit { u16::from_be_bytes([table[0], table[1]]) } else { table[0].into() };
                    self.dc_quantisers.insert(id & 15, dc_quantiser);
                }
            }
            segments::RESTART_INTERVAL => self.restart_interval = u16::from_be_bytes(*payload.first_chunk()?).into(),
            segments::START_OF_SCAN => self.read_scan(payload, segment.rest)?,
            _ => {}
        }
        Some(())
    }

    fn read_scan(&mut self, header: &[u8], data: &[u8]) -> Option<()> {
        let (&count, header) = header.split_first()?;
        let (scan_components, &[first_coefficient, _, approximation]) = header.split_last_chunk()?;
        let is_progressive = self.frame.is_progressive();
        if is_progressive && first_coefficient != 0 {
            return Some(());
        }
        let (is_refinement, shift) = if is_progressive { (approximation > 15, approximation & 15) } else { (false, 0) };
        let parse_component = |&[id, table_ids]: &[u8; 2]| {
            Some(ScanComponent {
                component: self.frame.components.iter().position(|component| component.id == id)?,
                table_ids,
            })
        };
        let scan_components: Vec<_> =
            scan_components.as_chunks().0.get(..count.into())?.iter().map(parse_component).collect::<Option<_>>()?;
        for &ScanComponent { component, .. } in &scan_components {
            let plane = &mut self.planes[component];
            plane.quantiser = Some(*self.dc_quantisers.get(&self.frame.components[component].quantisation_table)?);
            plane.is_complete = shift == 0;
        }

        let scan = self.build_scan(&scan_components, data, shift)?;
        let get_dc_table = |table_ids: u8| self.huffman_tables.get(&(table_ids >> 4));
        if is_refinement {
            scan.decode_into(&mut self.planes, |_| Some(RefinementCoding))
        } else if is_progressive {
            scan.decode_into(&mut self.planes, get_dc_table)
        } else {
            let mut readers = BTreeMap::new();
            for &ScanComponent { table_ids, .. } in &scan_components {
                let (dc, ac) = (get_dc_table(table_ids)?, self.huffman_tables.get(&(0x10 | table_ids & 15))?);
                readers.entry(table_ids).or_insert_with(|| Box::new(BlockReader::new(dc, ac)));
            }
            scan.decode_into(&mut self.planes, |table_ids| readers.get(&table_ids).map(|reader| &**reader))
        }
    }

    fn build_scan(&self, scan_components: &[ScanComponent], data: &[u8], shift: u8) -> Option<Scan> {
        // A single-component scan has MCUs of one block, and no padding blocks.
        let get_sampling = |scan_component: &ScanComponent| self.frame.components[scan_component.component].sampling;
        let is_interleaved = scan_components.len() > 1;
        let mcu_counts = count_blocks(
            self.frame,
            self.max_sampling,
            if is_interleaved { (1, 1) } else { get_sampling(scan_components.first()?) },
        );
        let mut blocks = Vec::new();
        for scan_component in scan_components {
            let (column_count, row_count) = if is_interleaved { get_sampling(scan_component) } else { (1, 1) };
            let stride = self.planes[scan_component.component].stride;
            blocks.extend((0..column_count * row_count).map(|block| Block {
                component: scan_component.component,
                table_ids: scan_component.table_ids,
                offset: block / column_count * stride + block % column_count,
                mcu_strides: (column_count, row_count * stride),
            }));
        }
        let restart_interval = if self.restart_interval == 0 { usize::MAX } else { self.restart_interval };
        (scan_components.len() <= 4).then(|| Scan {
            data: UnstuffedData::new(data),
            mcu_counts,
            blocks,
            restart_interval,
            shift,
        })
    }

    fn to_raster(&self) -> Option<Raster> {
        let size = self.frame.get_scaled_size(8);
        let planes = self.planes.iter().zip(&self.frame.components);
        let planes = planes.map(|(plane, component)| plane.to_samples(component.sampling, self.max_sampling, size));
        Some(Raster::interleave(size, planes.collect::<Option<_>>()?))
    }
}

/// The columns and rows of blocks that cover `frame` for a component with `sampling`. With (1, 1), those of MCUs.
fn count_blocks(frame: &Frame, max_sampling: (usize, usize), sampling: (usize, usize)) -> (usize, usize) {
    (
        (frame.size.0 as usize * sampling.0).div_ceil(8 * max_sampling.0),
        (frame.size.1 as usize * sampling.1).div_ceil(8 * max_sampling.1),
    )
}
