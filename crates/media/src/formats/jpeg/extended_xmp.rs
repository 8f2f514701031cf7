//! Extended XMP: a second packet that is split over APP1 segments (XMP Specification Part 3, section 1.1.3.1).

pub const PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";

const GUID_LENGTH: usize = 32;
const MAX_PACKET_LENGTH: usize = 64 << 20;

struct Chunk<'a> {
    packet_length: usize,
    offset: usize,
    data: &'a [u8],
}

/// Joins the `payloads`, given without [`PREFIX`], that carry the GUID which `main_packet` names.
/// Returns `None` if a chunk is missing or the packet exceeds `MAX_PACKET_LENGTH`.
pub fn reassemble<'a>(main_packet: &[u8], payloads: impl Iterator<Item = &'a [u8]>) -> Option<Vec<u8>> {
    let guid = find_guid(main_packet)?;
    let mut chunks: Vec<_> = payloads.filter_map(|payload| parse_chunk(payload.strip_prefix(guid)?)).collect();
    chunks.sort_by_key(|chunk| chunk.offset);
    chunks.dedup_by_key(|chunk| chunk.offset);
    let packet_length =
        chunks.first().map(|chunk| chunk.packet_length).filter(|&length| length <= MAX_PACKET_LENGTH)?;
    let mut packet = Vec::new();
    for chunk in chunks {
        if chunk.offset != packet.len() || chunk.offset + chunk.data.len() > packet_length {
            return None;
        }
        packet.extend(chunk.data);
    }
    (packet.len() == packet_length).then_some(packet)
}

/// Returns the value of `xmpNote:HasExtendedXMP`, which may be an attribute or an element.
fn find_guid(main_packet: &[u8]) -> Option<&[u8]> {
    let property = &main_packet[memchr::memmem::find(main_packet, b":HasExtendedXMP")?..];
    property.windows(GUID_LENGTH).find(|window| window.iter().all(u8::is_ascii_hexdigit))
}

fn parse_chunk(bytes: &[u8]) -> Option<Chunk<'_>> {
    let (packet_length, rest) = bytes.split_first_chunk()?;
    let (offset, data) = rest.split_first_chunk()?;
    let [packet_length, offset] = [packet_length, offset].map(|number| u32::from_be_bytes(*number) as usize);
    Some(Chunk { packet_length, offset, data })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_packet(guid: &str, packet: &[u8], chunk_length: usize) -> Vec<Vec<u8>> {
        let packet_length = (packet.len() as u32).to_be_bytes();
        let chunks = (0_u32..).step_by(chunk_length).zip(packet.chunks(chunk_length));
        chunks.map(|(offset, data)| [guid.as_bytes(), &packet_length, &offset.to_be_bytes(), data].concat()).collect()
    }

    #[test]
    fn chunks_with_the_named_guid_are_joined_in_any_order_if_none_is_missing() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let (guid, stale_guid) = (format!("{:032X}", random.u128(..)), format!("{:032X}", random.u128(..)));
            let main_packet = match random.bool() {
                true => format!("<a id='{stale_guid}' xmpNote:HasExtendedXMP='{guid}'/>"),
                false => format!("<note:HasExtendedXMP>{guid}</note:HasExtendedXMP>"),
            };
            let packet: Vec<u8> = (0..random.usize(1..200)).map(|_| random.u8(..)).collect();
            let mut payloads = split_packet(&guid, &packet, random.usize(1..60));
            let removed = random.choice(&payloads).unwrap().clone();
            payloads.extend(split_packet(&stale_guid, &[0; 90], 40));
            random.shuffle(&mut payloads);
            let payloads = payloads.iter().map(Vec::as_slice);
            assert_eq!(reassemble(main_packet.as_bytes(), payloads.clone()), Some(packet));
            assert_eq!(reassemble(b"<a/>", payloads.clone()), None);
            assert_eq!(reassemble(main_packet.as_bytes(), payloads.filter(|payload| *payload != removed)), None);
        }
    }
}
