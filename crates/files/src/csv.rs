//! What CSV libraries leave to their users: cells that a spreadsheet would run, and quotes that are left open.

/// Some spreadsheets also start a cell at these.
const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

pub fn is_formula(cell: &str) -> bool {
    cell.trim_start_matches([' ', '"', '\'']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// With an apostrophe wherever a spreadsheet would see a formula.
pub fn as_text(cell: &str) -> String {
    cell.split_inclusive(BREAKS).flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}

/// Undoes [`as_text`].
pub fn from_text(cell: &str) -> String {
    cell.split_inclusive(BREAKS)
        .map(|part| part.strip_prefix('\'').filter(|_| is_formula(part)).unwrap_or(part))
        .collect()
}

/// The line on which a quoted cell starts, if it runs on to other lines and does not end as a cell does.
pub(crate) fn open_quote_in(csv: &str, separator: u8) -> Option<usize> {
    let (bytes, mut at) = (csv.as_bytes(), 0);
    let is_between_cells = |byte: Option<&u8>| byte.is_none_or(|byte| [separator, b'\n', b'\r'].contains(byte));
    let next_quote = |from: usize| Some(from + csv[from..].find('"')?);
    while let Some(start) = next_quote(at) {
        at = start + 1;
        if !is_between_cells(bytes[..start].last()) {
            continue;
        }
        let mut end = next_quote(at);
        while let Some(doubled) = end.filter(|end| bytes.get(end + 1) == Some(&b'"')) {
            end = next_quote(doubled + 2);
        }
        at = end.map_or(csv.len(), |end| end + 1);
        let is_closed = end.is_some() && is_between_cells(csv[at..].trim_start_matches(' ').as_bytes().first());
        if !is_closed && csv[start..at].trim_end().contains(['\n', '\r']) {
            return Some(csv[..=start].lines().count());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_guarded_cell_reads_back_as_it_was() {
        assert_eq!(super::as_text("=1;-a; b"), "'=1;'-a; b");
        for cell in ["'a", "'=1", " ＋1", "a\n@b", ""] {
            assert_eq!(super::from_text(&super::as_text(cell)), cell);
        }
    }

    #[test]
    fn only_a_quote_that_takes_in_other_rows_is_found() {
        let found = |csv| super::open_quote_in(csv, b',');
        assert_eq!(["a,\"b\nc\"\"d\" ,e", "5\" nail,\"big\" cat\nx", "a,\"\"\nb,\"c\n"].map(found), [None; 3]);
        assert_eq!(["h\na,\"b\nc,d", "h\na,\"b\nc,\"d, e\"\n"].map(found), [Some(2); 2]);
    }
}
