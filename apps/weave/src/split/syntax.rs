//! Functions and their tokens, from tree-sitter's trees.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

use super::{Grammar, Split, Token, Unit};

/// Recovering from errors can take the square of a file's length. The parser reports once in a hundred steps.
const REPORTS_A_BYTE: usize = 1;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Function,
    /// Its children are not looked at. The same goes for the next.
    Comment,
    Text,
    /// With code in it, as a template has.
    Piece,
    Number,
    Name,
    Syntax,
}

struct Tongue {
    language: Language,
    /// By the id of a kind of node.
    roles: Vec<Role>,
}

fn role_of(kind: &str, is_named: bool) -> Role {
    match kind {
        _ if !is_named => Role::Syntax,
        "function_item"
        | "function_declaration"
        | "generator_function_declaration"
        | "generator_function"
        | "function_expression"
        | "arrow_function"
        | "method_definition"
        | "function_definition"
        | "method_declaration"
        | "func_literal" => Role::Function,
        "comment" | "line_comment" | "block_comment" | "html_comment" | "line_continuation" => Role::Comment,
        "string"
        | "string_literal"
        | "raw_string_literal"
        | "interpreted_string_literal"
        | "char_literal"
        | "rune_literal"
        | "regex" => Role::Text,
        "string_fragment" | "jsx_text" | "escape_sequence" => Role::Piece,
        "number" | "integer" | "float" | "integer_literal" | "float_literal" | "int_literal" => Role::Number,
        "primitive_type" => Role::Name,
        _ if kind.ends_with("identifier") || kind.ends_with("identifier_pattern") => Role::Name,
        _ => Role::Syntax,
    }
}

fn tongue(grammar: Grammar) -> Option<&'static Tongue> {
    static ALL: LazyLock<[(Grammar, Tongue); 6]> = LazyLock::new(|| {
        [
            (Grammar::Rust, tree_sitter_rust::LANGUAGE),
            (Grammar::TypeScript, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
            (Grammar::Tsx, tree_sitter_typescript::LANGUAGE_TSX),
            (Grammar::JavaScript, tree_sitter_javascript::LANGUAGE),
            (Grammar::Python, tree_sitter_python::LANGUAGE),
            (Grammar::Go, tree_sitter_go::LANGUAGE),
        ]
        .map(|(grammar, language)| {
            let language = Language::new(language);
            let role = |id| role_of(language.node_kind_for_id(id).unwrap_or_default(), language.node_kind_is_named(id));
            let roles = (0..language.node_kind_count() as u16).map(role).collect();
            (grammar, Tongue { language, roles })
        })
    });
    ALL.iter().find(|(own, _)| *own == grammar).map(|(_, tongue)| tongue)
}

/// Its own, or that of what it is given to.
fn name_of<'a>(function: Node<'_>, parent: Option<&Node<'_>>, text: &'a str) -> Option<&'a str> {
    let field = |parent: &Node<'_>| match parent.kind() {
        "variable_declarator" | "public_field_definition" => Some("name"),
        "field_definition" => Some("property"),
        "pair" => Some("key"),
        "assignment_expression" => Some("left"),
        _ => None,
    };
    let given = parent.and_then(|parent| parent.child_by_field_name(field(parent)?));
    text.get(function.child_by_field_name("name").or(given)?.byte_range())
}

/// A function that the walk is inside.
struct Open<'a> {
    depth: usize,
    name: Option<&'a str>,
    first_token: usize,
    first_unit: usize,
    has_named: bool,
}

/// A named function is a unit, with all that is in it. One with no name is a unit unless it wraps named ones.
pub(super) fn split(text: &str, grammar: Grammar) -> Option<Split<'_>> {
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
    let Tongue { language, roles } = tongue(grammar)?;
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.set_language(language).ok()?;
        let mut left = 1000 + text.len() * REPORTS_A_BYTE;
        let mut go_on = |_: &ParseState| {
            left -= 1;
            if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut go_on)))
    })?;
    let (mut split, mut cursor) = (Split::default(), tree.walk());
    let (mut above, mut open): (Vec<Node<'_>>, Vec<Open<'_>>) = (Vec::new(), Vec::new());
    loop {
        let node = cursor.node();
        let role = roles.get(usize::from(node.kind_id())).copied().unwrap_or(Role::Syntax);
        if !matches!(role, Role::Comment | Role::Text) && node.child_count() > 0 && cursor.goto_first_child() {
            if role == Role::Function && open.last().is_none_or(|outer| outer.name.is_none()) {
                let (depth, name) = (above.len(), name_of(node, above.last(), text));
                let (first_token, first_unit) = (split.tokens.len(), split.units.len());
                open.push(Open { depth, name, first_token, first_unit, has_named: false });
            }
            above.push(node);
            continue;
        }
        let spelling = text.get(node.byte_range()).unwrap_or_default();
        let token = match role {
            Role::Comment => None,
            Role::Text => Some(Token::text(spelling)),
            Role::Piece => Some(spelling.trim()).filter(|piece| !piece.is_empty()).map(Token::text),
            Role::Number => Some(Token::number(spelling)),
            Role::Name => Some(Token::name(spelling)),
            Role::Function | Role::Syntax => Token::syntax(spelling),
        };
        token.inspect(|token| split.push(*token, spelling, node.start_byte()));
        while !cursor.goto_next_sibling() {
            let Some(node) = above.pop() else { return Some(split) };
            cursor.goto_parent();
            // Only indentation says where a block of Python ends, and that is logic.
            if grammar == Grammar::Python && node.kind() == "block" {
                Token::syntax("}").inspect(|token| split.push(*token, "}", node.end_byte().saturating_sub(1)));
            }
            let Some(function) = open.pop_if(|function| function.depth == above.len()) else { continue };
            if !function.has_named {
                split.units.truncate(function.first_unit);
                split.units.push(Unit {
                    name: toolyard_types::text::head(function.name.unwrap_or("(anonymous)"), 200),
                    lines: (node.start_position().row as u32 + 1, node.end_position().row as u32 + 1),
                    tokens: function.first_token..split.tokens.len(),
                });
            }
            if let Some(outer) = open.last_mut() {
                outer.has_named |= function.has_named || function.name.is_some();
            }
        }
    }
}
