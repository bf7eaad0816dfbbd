//! A table in a CSV file, as spreadsheets export it in any country and as people type it.

use csv::StringRecord;

/// Titles and the like may come before the headings, up to this many lines.
const MOST_TITLE_LINES: usize = 20;
const SEPARATORS: &[u8] = b",;\t|";

pub struct Table {
    pub headings: Vec<String>,
    /// None is empty, or the headings over again.
    pub rows: Vec<TableRow>,
}

pub struct TableRow {
    pub line: usize,
    cells: Vec<String>,
}

/// What would lose rows, or move cells under another heading.
#[derive(Debug, thiserror::Error)]
pub enum Misshapen {
    #[error("line {0} opens a quotation mark and does not close it; close it, or remove it")]
    OpenQuote(usize),
    #[error(
        "line {0} has more cells than there are headings; put quotes around a cell that has a \
         comma, with no space before them"
    )]
    ExtraCells(usize),
}

impl TableRow {
    /// Empty past the row's end.
    pub fn cell(&self, place: usize) -> &str {
        self.cells.get(place).map_or("", String::as_str)
    }
}

impl Table {
    /// The separator is the one by which some line gives the headings. `None` if none does.
    pub fn find(
        text: &str,
        are_headings: impl Fn(&[String]) -> bool,
    ) -> Result<Option<Self>, Misshapen> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
        for &separator in SEPARATORS {
            let mut rows = rows(&text, separator);
            let mut titles = rows.by_ref().take(MOST_TITLE_LINES).flatten();
            if let Some(headings) = titles.find(|row| are_headings(&row.cells)) {
                return Self::new(headings.cells, rows.collect::<Result<_, _>>()?).map(Some);
            }
        }
        Ok(None)
    }

    fn new(headings: Vec<String>, mut rows: Vec<TableRow>) -> Result<Self, Misshapen> {
        rows.retain(|row| row.cells != headings && row.cells.iter().any(|it| !it.is_empty()));
        // Empty cells past the headings are harmless if every row has them. In one row alone, they
        // have been pushed there by a comma.
        let shortest = rows.iter().map(|row| row.cells.len()).min().unwrap_or_default();
        let is_too_long = |row: &&TableRow| {
            row.cells.len() > headings.len().max(shortest)
                || row.cells.iter().skip(headings.len()).any(|it| !it.is_empty())
        };
        match rows.iter().find(is_too_long) {
            Some(row) => Err(Misshapen::ExtraCells(row.line)),
            None => Ok(Self { headings, rows }),
        }
    }
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<TableRow, Misshapen>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let (mut reader, mut record) = (reader.from_reader(text.as_bytes()), StringRecord::new());
    std::iter::from_fn(move || {
        let start = reader.position().clone();
        reader.read_record(&mut record).expect("text in memory can be read").then_some(())?;
        let written = &text[start.byte() as usize..reader.position().byte() as usize];
        // A row starts where the one before it ended, ahead of any empty lines.
        let line = start.line() as usize + written.bytes().take_while(|&it| it == b'\n').count();
        // The library reads on to the next quotation mark, however many rows later.
        let is_runaway = |cell: &str| {
            cell.contains('\n') && !written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
        };
        Some(match record.iter().any(is_runaway) {
            true => Err(Misshapen::OpenQuote(line)),
            false => Ok(TableRow { line, cells: record.iter().map(content).collect() }),
        })
    })
}

/// Without the quotes that a space has hidden from the library, or the `="007"` by which an export
/// keeps a spreadsheet from dropping zeros.
fn content(cell: &str) -> String {
    let cell = cell.trim();
    let quoted = cell.strip_prefix("=\"").or(cell.strip_prefix('"'));
    let inside = quoted.and_then(|it| it.strip_suffix('"')).filter(|it| !it.contains('"'));
    inside.map_or(cell, str::trim).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz;

    fn read(text: &str) -> Result<Vec<(usize, Vec<String>)>, String> {
        let table = Table::find(text, |row| row.len() > 1 && row[0] == "id");
        let table = table.map_err(|error| error.to_string())?.ok_or("no headings")?;
        Ok(table.rows.into_iter().map(|row| (row.line, row.cells)).collect())
    }

    #[test]
    fn a_stray_quotation_mark_does_not_swallow_the_rows_after_it() {
        for rest in ["", "\n2,b\n3,c\n", "\n2,\"b, c\"\n3,d\n"] {
            let refusal = read(&format!("id,note\n\n1,\"uses a frame{rest}")).unwrap_err();
            assert!(refusal.starts_with("line 3 opens a quotation mark"), "{refusal}");
        }
    }

    #[test]
    fn a_comma_that_moves_cells_is_noticed_though_the_last_cell_is_empty() {
        assert!(
            read("id,name,ward\n1,Wu, Li,\n2,Ada,Elm").unwrap_err().contains("2 has more cells")
        );
        assert_eq!(read("id,name\n1,Wu,\n2,Ada,").unwrap().len(), 2);
    }

    #[test]
    fn fuzzed_cells_come_back_as_they_were_written() {
        fuzz::run(300, |fuzz| {
            let mut cell = |clean| fuzz.text(clean).replace('\r', "");
            let written = [1, 2].map(|row| [format!("{row}"), cell("Wu, Li"), cell("a \"b\"\nc")]);
            let mut writer = csv::WriterBuilder::new();
            let mut writer = writer.delimiter(fuzz.pick(SEPARATORS)).from_writer(Vec::new());
            writer.write_record(["id", "name", "note"]).unwrap();
            written.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();

            let cells = read(&text).unwrap().into_iter().map(|(_, cells)| cells);
            assert!(cells.eq(written.iter().map(|row| row.each_ref().map(|it| content(it)))));
            read(&fuzz.text(&text)).is_ok()
        });
    }
}
