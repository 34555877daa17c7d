//! The names in a file, and what is done with each.

use std::ops::Range;

/// What code does with a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Gives it a meaning: a parameter, a variable, a definition or an import.
    Bound,
    Read,
    /// Looks it up in something else, as in `other.name`.
    Member,
}

/// One occurrence of a name.
#[derive(Clone, Debug)]
pub struct Name {
    pub range: Range<usize>,
    pub role: Role,
}

impl Role {
    /// The role of the names in a node of `kind`, which is the `field` of a `parent` whose names have this role.
    pub(crate) fn inside(self, parent: &str, field: Option<&str>, kind: &str) -> Self {
        match (parent, field.unwrap_or_default(), kind) {
            (_, _, "property_identifier" | "field_identifier" | "statement_identifier")
            | (_, "attribute" | "field", _)
            | ("keyword_argument" | "scoped_identifier" | "method_invocation", "name", _) => {
                Self::Member
            }
            (_, _, "attribute" | "subscript" | "member_expression" | "subscript_expression") => {
                Self::Read
            }
            ("pair_pattern", "value", _) => Self::Bound,
            (_, "value" | "right" | "type" | "return_type" | "body", _) => Self::Read,
            (_, "parameters" | "parameter" | "alias" | "pattern", _)
            | (
                _,
                _,
                "as_pattern_target" | "case_pattern" | "global_statement" | "nonlocal_statement",
            )
            | (_, _, "import_statement" | "import_from_statement" | "type_parameter")
            | ("assignment" | "for_statement" | "for_in_clause" | "for_in_statement", "left", _)
            | ("short_var_declaration" | "range_clause", "left", _) => Self::Bound,
            (
                "jsx_opening_element" | "jsx_closing_element" | "jsx_self_closing_element",
                "name",
                _,
            ) => Self::Member,
            (_, "name", _) => Self::Bound,
            _ => self,
        }
    }
}
