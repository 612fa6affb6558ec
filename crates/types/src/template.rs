//! Text in which `${NAME}` stands for a granted secret or setting. `$${` is a literal `${`.

use crate::{ErrorKind, Result, text};

enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let variable = rest.strip_prefix("${").and_then(|inside| inside.split_once('}'));
        let piece;
        (piece, rest) = match (rest.strip_prefix("$${"), variable) {
            (Some(after), _) => (Piece::Text("${"), after),
            (_, Some((name, after))) if text::is_variable_name(name) => (Piece::Variable(name), after),
            _ => {
                let first = rest.chars().next()?.len_utf8();
                let (plain, after) = rest.split_at(rest[first..].find('$').map_or(rest.len(), |at| at + first));
                (Piece::Text(plain), after)
            }
        };
        Some(piece)
    })
}

pub fn variables(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|piece| if let Piece::Variable(name) = piece { Some(name) } else { None })
}

pub fn fill<'a>(template: &'a str, value_of: impl Fn(&str) -> Option<&'a str>) -> Result<String> {
    let filled = pieces(template).map(|piece| match piece {
        Piece::Text(plain) => Ok(plain),
        Piece::Variable(name) => value_of(name).ok_or_else(|| ErrorKind::NeedsConfig.error(format!("it needs {name}"))),
    });
    filled.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_filled_and_only_once() {
        let template = "é${A}$A $${A} ${a b} ${B}$";
        assert_eq!(variables(template).collect::<Vec<_>>(), ["A", "B"]);
        assert_eq!(fill(template, |_| Some("${B}")).unwrap(), "é${B}$A ${A} ${a b} ${B}$");
        assert_eq!(fill(template, |_| None).unwrap_err().message, "it needs A");
    }
}
