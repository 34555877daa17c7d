//! The faults that one node can have. The grammars share most node names, so one set of rules serves them all.

use crate::mutation::{Fault, Mutation};
use smallcode_syntax::{Source, outwards};
use tree_sitter::Node;

/// Each operator with the one that it is most easily mistaken for, and so the other way round.
const NEIGHBOURS: &[(&str, &str)] = &[
    ("<", "<="),
    (">", ">="),
    ("==", "!="),
    ("===", "!=="),
    ("is", "is not"),
    ("in", "not in"),
    ("and", "or"),
    ("&&", "||"),
    ("+", "-"),
    ("+=", "-="),
    ("*", "/"),
    ("*=", "/="),
    ("//", "%"),
    ("&", "|"),
    ("&=", "|="),
    ("<<", ">>"),
    ("^", "|"),
    ("??", "&&"),
    ("++", "--"),
    ("..", "..="),
];
const OPERATIONS: [&str; 10] = [
    "binary_expression",
    "binary_operator",
    "boolean_operator",
    "comparison_operator",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
    "assignment_expression",
    "update_expression",
    "range_expression",
];
const BOOLEANS: [(&str, &str); 2] = [("true", "false"), ("True", "False")];
/// Each logical operator, with the operand that leaves the result to the other.
const NEUTRAL_OPERANDS: [(&str, &str); 4] = [
    ("and", "True"),
    ("or", "False"),
    ("&&", "true"),
    ("||", "false"),
];
/// The order of their arguments changes nothing.
const COMMUTATIVE: [&str; 4] = ["min", "max", "gcd", "hypot"];

pub(crate) fn of(source: &Source, node: Node) -> Vec<Mutation> {
    let faults = [
        (Fault::Operator, other_operator(source, node)),
        (Fault::Constant, other_constant(source, node)),
        (Fault::SwappedArguments, swapped_arguments(source, node)),
        (Fault::NegatedCondition, negated_condition(source, node)),
    ];
    let mutation = |(fault, replacement): (Fault, Option<String>)| {
        Some(Mutation {
            fault,
            range: node.byte_range(),
            replacement: replacement?,
        })
    };
    faults.into_iter().filter_map(mutation).collect()
}

/// `None` unless the node is one side of a logical operator.
pub(crate) fn ignored_operand(source: &Source, node: Node) -> Option<Mutation> {
    let parent = node
        .parent()
        .filter(|_| node.is_named() && !node.is_extra())?;
    let operator = source.written(parent.child_by_field_name("operator")?);
    let (_, neutral) = NEUTRAL_OPERANDS.iter().find(|(one, _)| *one == operator)?;
    (source.written(node) != *neutral).then(|| Mutation {
        fault: Fault::IgnoredOperand,
        range: node.byte_range(),
        replacement: (*neutral).into(),
    })
}

fn counterpart(pairs: &[(&'static str, &'static str)], written: &str) -> Option<String> {
    let both_ways = pairs
        .iter()
        .copied()
        .chain(pairs.iter().map(|(one, other)| (*other, *one)));
    both_ways
        .into_iter()
        .find(|(one, _)| *one == written)
        .map(|(_, other)| other.into())
}

fn other_operator(source: &Source, node: Node) -> Option<String> {
    let parent = node.parent().filter(|_| !node.is_named())?;
    let is_operation =
        OPERATIONS.contains(&parent.kind()) || parent.kind() == "assignment_statement";
    counterpart(NEIGHBOURS, source.written(node)).filter(|_| is_operation)
}

fn other_constant(source: &Source, node: Node) -> Option<String> {
    let written = source.written(node);
    if !node.is_named() {
        return None;
    }
    if !source.literals.contains(&node.byte_range()) {
        return counterpart(&BOOLEANS, written);
    }
    match written.find(['"', '\'', '`']) {
        // Few tests hold a message to its words, and no caller should.
        Some(_) if is_message(source, node) || node.kind() == "concatenated_string" => None,
        Some(quote) => {
            let quotes =
                if written[quote..].starts_with("\"\"\"") || written[quote..].starts_with("'''") {
                    3
                } else {
                    1
                };
            Some(format!(
                "{}X{}",
                &written[..quote + quotes],
                &written[quote + quotes..]
            ))
        }
        None => Some(written.parse::<u64>().map_or_else(
            |_| format!("({written} + 1)"),
            |number| number.wrapping_add(1).to_string(),
        )),
    }
}

fn is_message(source: &Source, node: Node) -> bool {
    outwards(node)
        .take_while(|around| !around.kind().ends_with("block"))
        .any(|around| {
            let callee = around
                .child_by_field_name("function")
                .or(around.child_by_field_name("macro"))
                .map(|name| source.written(name));
            matches!(around.kind(), "raise_statement" | "throw_statement")
                || matches!(callee, Some("panic" | "errors.New" | "fmt.Errorf"))
        })
}

/// The node is a list of arguments, whose first two change places.
fn swapped_arguments(source: &Source, node: Node) -> Option<String> {
    if !matches!(node.kind(), "argument_list" | "arguments") {
        return None;
    }
    let callee = source
        .written(node.prev_sibling()?)
        .rsplit(['.', ':'])
        .next()?;
    let is_positional = |argument: &Node| {
        !argument.is_extra()
            && !["keyword", "splat", "spread"]
                .iter()
                .any(|word| argument.kind().contains(word))
    };
    let arguments: Vec<_> = node
        .named_children(&mut node.walk())
        .filter(is_positional)
        .take(2)
        .collect();
    let [first, second] = arguments[..] else {
        return None;
    };
    if COMMUTATIVE.contains(&callee) || source.written(first) == source.written(second) {
        return None;
    }
    let text = &source.text;
    let parts = [
        node.start_byte()..first.start_byte(),
        second.byte_range(),
        first.end_byte()..second.start_byte(),
        first.byte_range(),
        second.end_byte()..node.end_byte(),
    ];
    Some(parts.into_iter().map(|part| &text[part]).collect())
}

fn negated_condition(source: &Source, node: Node) -> Option<String> {
    let parent = node.parent().filter(|_| node.is_named())?;
    // Python's `a if b else c` and a comprehension's `if` give their conditions no field.
    let is_condition = parent.child_by_field_name("condition") == Some(node)
        || node.prev_sibling().is_some_and(|before| {
            before.kind() == "if" && matches!(parent.kind(), "conditional_expression" | "if_clause")
        });
    let is_expression = !node.kind().starts_with("let_") && !node.kind().ends_with("statement");
    (is_condition && is_expression)
        .then(|| format!("({}({}))", source.language.not, source.written(node)))
}
