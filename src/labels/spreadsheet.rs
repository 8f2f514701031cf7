//! The label CSV, `path,concept,present[,block]`, as people and spreadsheets save it. A backup has more columns.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use photogloss_sdk::{BLOCKS, Rect};

use super::content_key::ContentKey;
use crate::database::{ConceptChanges, Propagation, SavedSearch, normalize_name};
use crate::platform::paths::resolve_real_path;

const COLUMNS: [&str; 15] = [
    "path",
    "concept",
    "present",
    "block",
    "face",
    "person_hidden",
    "concept_removed",
    "photo_hashes",
    "concept_added",
    "built_in",
    "former_names",
    "propagation",
    "merges",
    "unstacked",
    "saved_search",
];
const REQUIRED_COLUMN_COUNT: usize = 3;
/// The columns of a file that is no backup, without and with faces.
const EXPORT_COLUMN_COUNT: usize = 4;
const FACE_EXPORT_COLUMN_COUNT: usize = 6;
const MAX_BYTES: u64 = 1 << 30;
/// How far down a header is looked for, below titles and notes.
const MAX_HEADER_ROW: usize = 20;
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_PREFIXES: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Debug, Default)]
pub struct Sheet {
    pub labels: Vec<LabelRow>,
    /// A backup has a row for each, with no photo and no answer.
    pub concepts: Vec<ConceptChanges>,
    /// A backup has a row for each, with its name as the concept.
    pub searches: Vec<SavedSearch>,
    /// It has the columns of a backup.
    pub is_backup: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct LabelRow {
    /// Its line in the file that was read.
    pub line: u64,
    /// In the database's text form, and not trimmed: a name may end in a space. It may be empty if there is a key.
    pub path: String,
    pub key: Option<ContentKey>,
    pub concept: String,
    pub present: bool,
    pub block: Option<usize>,
    /// The box of the person's face. `concept` is then a name, or `#ID` for an unnamed person.
    pub face: Option<Rect>,
    pub is_person_hidden: bool,
    pub is_concept_removed: bool,
    /// The row says only that the photo stays out of its stack, and has no concept.
    pub is_unstacked: bool,
}

pub fn read_sheet(reader: impl Read) -> Result<Sheet> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 GiB");
    parse_sheet(str::from_utf8(&bytes).context("it must be UTF-8 text (in a spreadsheet, save as \"CSV UTF-8\")")?)
}

fn parse_sheet(text: &str) -> Result<Sheet> {
    let header = [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let mut reader = ReaderBuilder::new();
        let mut records =
            reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes()).into_records();
        let columns = records.by_ref().take(MAX_HEADER_ROW).find_map(|record| find_columns(&record.ok()?))?;
        Some((columns, records))
    });
    let (columns, records) = header.context("it has no header row with the columns path, concept and present")?;
    let mut sheet =
        Sheet { is_backup: columns[FACE_EXPORT_COLUMN_COUNT..].iter().any(Option::is_some), ..Sheet::default() };
    for record in records {
        let record = record?;
        // The reader counts the line on which it began to look, which may be a blank one before the record.
        let position = record.position().expect("records that were read have one");
        let skipped = text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
        let line = position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64;
        if record.iter().any(|cell| !cell.trim().is_empty()) && find_columns(&record).is_none() {
            let cells = columns.map(|column| column.and_then(|column| record.get(column)).unwrap_or(""));
            sheet.parse_row(line, cells).with_context(|| format!("line {line}"))?;
        }
    }
    Ok(sheet)
}

/// The index of each of `COLUMNS`, if `record` is a header.
fn find_columns(record: &StringRecord) -> Option<[Option<usize>; COLUMNS.len()]> {
    let columns = COLUMNS
        .map(|name| record.iter().position(|cell| cell.trim().replace([' ', '-'], "_").eq_ignore_ascii_case(name)));
    columns[..REQUIRED_COLUMN_COUNT].iter().all(Option::is_some).then_some(columns)
}

impl Sheet {
    fn parse_row(&mut self, line: u64, cells: [&str; COLUMNS.len()]) -> Result<()> {
        let [
            path,
            concept,
            present,
            block,
            face,
            hidden,
            removed,
            key,
            added,
            built_in,
            former_names,
            propagation,
            merges,
            unstacked,
            query,
        ] = cells.map(str::trim);
        let parse_flag = |column, cell: &str| if cell.is_empty() { Ok(false) } else { parse_boolean(column, cell) };
        let content_key =
            (!key.is_empty()).then(|| key.parse().with_context(|| format!("`photo_hashes` is `{key}`"))).transpose()?;
        let photo = LabelRow { line, path: unescape_formula(cells[0]).into(), key: content_key, ..LabelRow::default() };
        if parse_flag("unstacked", unstacked)? {
            self.labels.push(LabelRow { is_unstacked: true, ..photo });
            return Ok(());
        }
        let (concept, is_concept_removed) =
            (normalize_name(unescape_formula(concept))?, parse_flag("concept_removed", removed)?);
        if !query.is_empty() {
            self.searches.push(SavedSearch { name: concept, query: unescape_formula(query).into() });
            return Ok(());
        }
        if self.is_backup && [path, key, present].iter().all(|cell| cell.is_empty()) {
            self.concepts.push(ConceptChanges {
                name: concept,
                built_in: (!built_in.is_empty()).then(|| built_in.into()),
                is_added: parse_flag("concept_added", added)?,
                is_removed: is_concept_removed,
                former_names: parse_json_list(former_names)
                    .with_context(|| format!("`former_names` is `{former_names}`; it must be a JSON list"))?,
                propagation: if propagation.is_empty() { Propagation::Auto } else { propagation.parse()? },
                merges: parse_json_list(merges).context("`merges` is damaged; empty the cell to restore without it")?,
            });
            return Ok(());
        }
        ensure!(!path.is_empty() || !key.is_empty(), "the path is empty");
        let present = parse_boolean("present", present)?;
        let block = match (block, parse_integer(block)) {
            ("", _) => None,
            (_, Some(number)) if number < BLOCKS => Some(number),
            _ => bail!("`block` is `{block}`; it must be empty or a number from 0 to 15"),
        };
        let face = (!face.is_empty()).then(|| parse_box(face)).transpose()?;
        let is_person_hidden = parse_flag("person_hidden", hidden)?;
        self.labels.push(LabelRow { concept, present, block, face, is_person_hidden, is_concept_removed, ..photo });
        Ok(())
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let columns = &COLUMNS[..match () {
            () if self.is_backup => COLUMNS.len(),
            () if self.labels.iter().any(|row| row.face.is_some()) => FACE_EXPORT_COLUMN_COUNT,
            () => EXPORT_COLUMN_COUNT,
        }];
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(columns)?;
        let mut write_row = |cells: &[(&str, &str)]| {
            csv.write_record(
                columns.iter().map(|column| cells.iter().find(|(name, _)| name == column).map_or("", |(_, cell)| cell)),
            )
        };
        let format_flag = |flag: bool| if flag { "1" } else { "" };
        for ConceptChanges { name, built_in, is_added, is_removed, former_names, propagation, merges } in &self.concepts
        {
            write_row(&[
                ("concept", &escape_formula(name)),
                ("concept_removed", format_flag(*is_removed)),
                ("concept_added", format_flag(*is_added)),
                ("built_in", built_in.as_deref().unwrap_or_default()),
                ("former_names", &format_json_list(former_names)?),
                ("propagation", if *propagation == Propagation::Auto { "" } else { propagation.as_str() }),
                ("merges", &format_json_list(merges)?),
            ])?;
        }
        for SavedSearch { name, query } in &self.searches {
            write_row(&[("concept", &escape_formula(name)), ("saved_search", &escape_formula(query))])?;
        }
        for row in &self.labels {
            let face = row.face.map(|Rect { x, y, width, height }| format!("{x:.4} {y:.4} {width:.4} {height:.4}"));
            write_row(&[
                ("path", &row.path),
                ("concept", &escape_formula(&row.concept)),
                ("present", if row.is_unstacked { "" } else { ["0", "1"][usize::from(row.present)] }),
                ("block", &row.block.map_or(String::new(), |block| block.to_string())),
                ("face", &face.unwrap_or_default()),
                ("person_hidden", format_flag(row.is_person_hidden)),
                ("concept_removed", format_flag(row.is_concept_removed)),
                ("photo_hashes", &row.key.as_ref().map_or(String::new(), ContentKey::to_string)),
                ("unstacked", format_flag(row.is_unstacked)),
            ])?;
        }
        Ok(csv.into_inner()?)
    }
}

fn parse_box(cell: &str) -> Result<Rect> {
    let numbers: Option<Vec<f32>> =
        cell.split_whitespace().map(|number| number.replace(',', ".").parse().ok()).collect();
    let rect = numbers.and_then(|numbers| numbers.try_into().ok()).map(|[x, y, width, height]: [f32; 4]| Rect {
        x,
        y,
        width,
        height,
    });
    let rect = rect.filter(|rect| rect.width <= 1.0 && rect.height <= 1.0).and_then(Rect::clip);
    rect.with_context(|| {
        format!("`face` is `{cell}`; it must be x, y, width and height from 0 to 1, as in `0.4 0.2 0.1 0.15`")
    })
}

fn parse_json_list<T: serde::de::DeserializeOwned>(cell: &str) -> serde_json::Result<Vec<T>> {
    if cell.is_empty() { Ok(Vec::new()) } else { serde_json::from_str(cell) }
}

fn format_json_list(items: &[impl serde::Serialize]) -> serde_json::Result<String> {
    if items.is_empty() { Ok(String::new()) } else { serde_json::to_string(items) }
}

/// Spreadsheets and data frames write whole numbers as 1.0 or 1,00.
fn parse_integer(cell: &str) -> Option<usize> {
    let number = cell.replace(',', ".").parse::<f64>().ok();
    number.filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as usize)
}

fn parse_boolean(column: &str, cell: &str) -> Result<bool> {
    match (cell.to_lowercase().as_str(), parse_integer(cell)) {
        ("yes" | "y" | "true" | "t", _) | (_, Some(1)) => Ok(true),
        ("no" | "n" | "false" | "f", _) | (_, Some(0)) => Ok(false),
        _ => bail!("`{column}` is `{cell}`; it must be 1 or 0, yes or no, true or false"),
    }
}

/// A cell that a spreadsheet will not run as a formula.
pub fn escape_formula(text: &str) -> String {
    if text.trim_start_matches('\'').starts_with(FORMULA_PREFIXES) { format!("'{text}") } else { text.into() }
}

fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| text.trim_start_matches('\'').starts_with(FORMULA_PREFIXES)).unwrap_or(cell)
}

/// Replaces `file` in one step, once the whole of `csv` is on disk.
pub fn save_csv(csv: &[u8], file: &Path) -> Result<()> {
    let file = resolve_real_path(file)?;
    // Opening a named pipe would wait for a writer, and a device must not be replaced.
    ensure!(file.is_file() || !file.exists(), "it is not an ordinary file; `-` stands for standard output");
    let mut head = [0; 512];
    let length = std::fs::File::open(&file).and_then(|mut old| old.read(&mut head)).unwrap_or(0);
    ensure!(!head[..length].contains(&0), "it is there already and is not a text file");
    let mut temporary = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    temporary.write_all(csv)?;
    temporary.as_file().sync_all()?;
    Ok(temporary.persist(file).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_labels(text: &str) -> Vec<(String, String, bool, Option<usize>)> {
        let labels = parse_sheet(text).unwrap().labels.into_iter();
        labels.map(|row| (row.path, row.concept, row.present, row.block)).collect()
    }

    #[test]
    fn spreadsheet_variants_parse_like_the_clean_file() {
        let expected = parse_labels("path,concept,present,block\na.jpg,Dog,1,\nb c.jpg,Cat,0,5\n");
        assert_eq!(expected[1], ("b c.jpg".into(), "Cat".into(), false, Some(5)));
        for text in [
            "\u{feff}Path;Concept;Present;Block\r\na.jpg;Dog;TRUE;\r\n\r\n;;;\r\nb c.jpg;Cat;FALSE;5,0\r\n",
            "My labels\n\nconcept\tnote\tpath\tblock\tpresent\nDog\t\ta.jpg\t\tyes\n Cat \tx\t\"b c.jpg\"\t5.0\tNo",
            "sep=;\rpath; concept; present; block\ra.jpg; Dog; 1.0\rb c.jpg;Cat;0;05\r",
        ] {
            assert_eq!(parse_labels(text), expected, "{text:?}");
        }
    }

    #[test]
    fn error_names_the_line_and_the_value() {
        for (text, message) in [
            ("path,concept,present\r\n\r\na.jpg,dog,maybe\r\n", "line 3: `present` is `maybe`"),
            ("path,concept,present,block\na.jpg,dog,1,3\na.jpg,dog,1,16", "line 3: `block` is `16`"),
            ("path,concept,present\na.jpg,,1", "line 2: a concept needs a name"),
            ("path,concept,present,photo_hashes\n,dog,1,pixels:12", "line 2: `photo_hashes` is `pixels:12`"),
            ("a.jpg,dog,1", "no header row"),
        ] {
            let error = format!("{:#}", parse_sheet(text).unwrap_err());
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn any_name_survives_a_round_trip_and_is_no_formula() {
        let mut random = fastrand::Rng::with_seed(3);
        let characters: Vec<char> = "ab=+-@'\",;|é犬".chars().collect();
        for _ in 0..500 {
            let name: String = (0..random.usize(1..6)).map(|_| characters[random.usize(..characters.len())]).collect();
            let key =
                format!("pixels:{:032x} file:{:032x} look:{:016x}", random.u128(..), random.u128(..), random.u64(..));
            let (path, key) = (format!("/{name}.jpg "), Some(key.parse().unwrap()));
            let sheet = Sheet {
                labels: vec![LabelRow { line: 4, path, key, concept: name.clone(), ..LabelRow::default() }],
                concepts: vec![ConceptChanges {
                    name: name.clone(),
                    former_names: vec![name.clone()],
                    ..Default::default()
                }],
                searches: vec![SavedSearch { name: name.clone(), query: name.clone() }],
                is_backup: true,
            };
            let parsed = read_sheet(&sheet.to_csv().unwrap()[..]).unwrap();
            assert!(!escape_formula(&name).starts_with(FORMULA_PREFIXES));
            assert_eq!(format!("{parsed:?}"), format!("{sheet:?}"));
        }
    }
}
