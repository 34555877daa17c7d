//! What must be known of a language to parse its code and to change it.

use smallcode_protocol::words::is_name_char;

/// A language that has a grammar here.
#[derive(Debug)]
pub struct Language {
    /// The word that follows the opening fence of a code block.
    pub tag: &'static str,
    /// Languages of one family use each other's definitions.
    pub family: &'static str,
    pub(crate) extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    pub blocks: Blocks,
    pub methods: Methods,
    /// What stands between two definitions at the top level.
    pub gap: &'static str,
    /// Whether a file's top level is run, so that it may hold any statement.
    pub runs_top_level: bool,
    /// Whether a function gives its result with `return`.
    pub needs_return: bool,
    /// A body that does nothing, and that fits any signature.
    pub hollow_body: Option<&'static str>,

    pub import_list: ImportList,
    /// The name that one entry of an import binds.
    pub imported_name: fn(&str) -> Option<&str>,
    /// Whether an import can be needed although nothing names it, as a header or a trait is.
    pub has_unnamed_imports: bool,
    /// Whether every name that is not built in must be bound in its own file.
    pub binds_every_name: bool,
    /// The statement that brings a name from the standard library. The flag says that a dot follows the name.
    pub standard_import: fn(&str, bool) -> Option<String>,
    /// Whether a name that its file does not bind may still exist. Where a compiler will say so, any may.
    pub may_provide: fn(&str) -> bool,

    /// The kinds of node that only say what type something has, where that changes nothing at run time.
    pub annotations: &'static [&'static str],
    /// The type that says nothing.
    pub any_type: Option<&'static str>,
    /// Words in a comment or an attribute by which some tool is told to look away.
    pub directives: &'static [&'static str],
    /// A statement that fails with "planted failure". The source spells the space as an escape, so that only a run
    /// can print those words. It must not make what follows it unreachable to a compiler.
    pub failure: &'static str,
    /// A statement that says it was reached. It is given a folder as a string literal, and a number. It writes that
    /// number into a file there, with the name of the running test where that can be known.
    pub mark: Option<fn(&str, usize) -> String>,
    /// What a file needs below its header for that statement.
    pub mark_import: &'static str,
    /// The operator that negates a condition.
    pub not: &'static str,
    /// Whether its grammar here accepts all that its compiler does.
    pub has_exact_grammar: bool,
    /// Whether functions may share a name if their parameters differ.
    pub has_overloads: bool,

    /// How a parameter is written.
    pub parameters: Parameters,

    /// Whether a handler cannot say which errors it catches.
    pub catches_everything: bool,
    /// Whether an assertion may take its message as the first argument.
    pub asserts_message_first: bool,
    /// Whether a stack trace ends with the innermost frame.
    pub traces_outermost_first: bool,
}

/// What a language allows and demands of a function's parameters.
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    /// What stands between a name and its type. `None` where types are not written.
    pub before_type: Option<&'static str>,
    pub needs_type: bool,
    pub has_defaults: bool,
    /// Whether a caller may name its arguments.
    pub has_keywords: bool,
    /// The types of a truth value, a whole number, a fraction and a text.
    pub types: [&'static str; 4],
    /// True, false and nothing.
    pub constants: [&'static str; 3],
}

/// What marks the end of a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocks {
    Braces,
    Indentation,
}

/// How a method looks when it is written without its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Methods {
    /// It names a receiver, so a function without one is no method.
    NameReceiver,
    /// It may look like any function.
    LookLikeFunctions,
    /// It parses only inside a class or an object.
    NeedClass,
    /// The same, and there are no other functions.
    AreAllFunctions,
}

/// Where an import statement lists what it brings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImportList {
    AfterKeyword,
    InBraces,
}

/// The rules that most languages with braces share. A row gives its own names and grammar.
pub(crate) const BRACED: Language = Language {
    tag: "",
    family: "",
    extensions: &[],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    blocks: Blocks::Braces,
    methods: Methods::LookLikeFunctions,
    gap: "\n\n",
    runs_top_level: false,
    needs_return: true,
    hollow_body: None,
    import_list: ImportList::InBraces,
    imported_name: |entry| import_words(entry).next_back(),
    has_unnamed_imports: false,
    binds_every_name: false,
    standard_import: |_, _| None,
    may_provide: |_| true,
    annotations: &[],
    any_type: None,
    directives: &[],
    failure: "",
    mark: None,
    mark_import: "",
    not: "!",
    has_exact_grammar: false,
    has_overloads: false,
    parameters: Parameters {
        before_type: None,
        needs_type: false,
        has_defaults: true,
        has_keywords: false,
        types: ["boolean", "number", "number", "string"],
        constants: ["true", "false", "null"],
    },
    catches_everything: false,
    asserts_message_first: false,
    traces_outermost_first: false,
};

pub fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The names in an entry of an import, with `*` as one.
pub(crate) fn import_words(entry: &str) -> impl DoubleEndedIterator<Item = &str> {
    entry
        .split(|c| !is_name_char(c) && !"$*".contains(c))
        .filter(|word| !word.is_empty())
}

/// Whether the name is among some that spaces part.
pub(crate) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// The module that lists the name.
pub(crate) fn home(modules: &[(&'static str, &str)], name: &str) -> Option<&'static str> {
    modules
        .iter()
        .find(|(_, names)| lists(names, name))
        .map(|(module, _)| *module)
}
