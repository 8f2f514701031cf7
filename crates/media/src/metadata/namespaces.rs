//! The URIs of the XMP namespaces that photogloss reads or writes.

pub const ACDSEE: &str = "http://ns.acdsee.com/iptc/1.0/";
pub const DARKTABLE: &str = "http://darktable.sf.net/";
pub const DIGIKAM: &str = "http://www.digikam.org/ns/1.0/";
pub const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
pub const EXIF: &str = "http://ns.adobe.com/exif/1.0/";
pub const EXIF_AUXILIARY: &str = "http://ns.adobe.com/exif/1.0/aux/";
pub const EXIF_EX: &str = "http://cipa.jp/exif/1.0/";
pub const IPTC_CORE: &str = "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/";
pub const IPTC_EXTENSION: &str = "http://iptc.org/std/Iptc4xmpExt/2008-02-29/";
pub const LIGHTROOM: &str = "http://ns.adobe.com/lightroom/1.0/";
pub const MEDIA_MANAGEMENT: &str = "http://ns.adobe.com/xap/1.0/mm/";
pub const MEDIA_PRO: &str = "http://ns.iview-multimedia.com/mediapro/1.0/";
pub const MICROSOFT_PHOTO: &str = "http://ns.microsoft.com/photo/1.0/";
pub const MICROSOFT_REGION: &str = "http://ns.microsoft.com/photo/1.2/t/Region#";
pub const MICROSOFT_REGION_INFO: &str = "http://ns.microsoft.com/photo/1.2/t/RegionInfo#";
pub const MICROSOFT_REGIONS: &str = "http://ns.microsoft.com/photo/1.2/";
pub const MWG_AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";
pub const MWG_DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";
pub const MWG_REGIONS: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
pub const PHOTOGLOSS: &str = "urn:photogloss:xmp:1.0/";
pub const PHOTOSHOP: &str = "http://ns.adobe.com/photoshop/1.0/";
pub const PLUS: &str = "http://ns.useplus.org/ldf/xmp/1.0/";
pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const RIGHTS: &str = "http://ns.adobe.com/xap/1.0/rights/";
pub const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
pub const XMP_BASIC: &str = "http://ns.adobe.com/xap/1.0/";
pub const XMP_META: &str = "adobe:ns:meta/";

/// Writers disagree on the trailing slash of a URI.
pub fn is_same_namespace(left: &str, right: &str) -> bool {
    left.trim_end_matches('/') == right.trim_end_matches('/')
}
