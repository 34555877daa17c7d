//! Names that a language provides: built in, or one import away.

use crate::language::Language;

const PYTHON_BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr \
    classmethod compile complex delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr \
    globals hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min next \
    object oct open ord pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum \
    super tuple type vars zip Ellipsis NotImplemented BaseException BaseExceptionGroup Exception ExceptionGroup \
    GeneratorExit KeyboardInterrupt StopAsyncIteration StopIteration SystemExit";
/// Those with a capital letter are too many to list, and are all taken to exist.
const SCRIPT_GLOBALS: &str = "arguments atob btoa clearImmediate clearInterval clearTimeout console crypto decodeURI \
    decodeURIComponent document encodeURI encodeURIComponent escape eval exports fetch global globalThis history \
    isFinite isNaN localStorage location module navigator parseFloat parseInt performance process queueMicrotask \
    requestAnimationFrame require self sessionStorage setImmediate setInterval setTimeout structuredClone undefined \
    unescape window";

const PYTHON_MODULES: &str = "abc argparse ast asyncio base64 bisect collections contextlib copy csv dataclasses \
    datetime decimal enum fractions functools glob hashlib heapq inspect io itertools json logging math operator os \
    pathlib pickle random re shutil statistics string struct subprocess sys tempfile textwrap threading time typing \
    unicodedata uuid warnings";
/// Each module, with those of its names that mean nothing else.
const PYTHON_NAMES: &[(&str, &str)] = &[
    ("collections", "ChainMap Counter OrderedDict defaultdict deque namedtuple"),
    ("functools", "cmp_to_key lru_cache partial reduce wraps"),
    ("heapq", "heapify heappop heappush heapreplace nlargest nsmallest"),
    ("itertools", "accumulate chain combinations compress cycle dropwhile filterfalse groupby islice permutations"),
    ("itertools", "product repeat starmap takewhile tee zip_longest"),
    ("math", "ceil floor gcd isqrt sqrt"),
    ("operator", "attrgetter itemgetter methodcaller"),
    ("pathlib", "Path"),
    ("typing", "Any Callable Dict Iterable Iterator List Optional Sequence Set Tuple Union"),
];
const GO_PACKAGES: &str = "bufio bytes context encoding/hex encoding/json errors fmt io maps math math/bits os \
    path/filepath reflect regexp slices sort strconv strings sync time unicode unicode/utf8";
const RUST_NAMES: &[(&str, &str)] = &[
    ("std::collections", "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque"),
    ("std::cmp", "Reverse"),
    ("std::borrow", "Cow"),
];
const JAVA_NAMES: &[(&str, &str)] = &[
    (
        "java.util",
        "ArrayDeque ArrayList Arrays Collections HashMap HashSet LinkedHashMap List Map Objects Optional Set",
    ),
    ("java.util.stream", "Collectors IntStream"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn home(table: &[(&'static str, &str)], name: &str) -> Option<&'static str> {
    table.iter().find(|(_, names)| lists(names, name)).map(|(module, _)| *module)
}

impl Language {
    /// Whether a name that its file does not bind may still exist. Where a compiler will say so, any may.
    pub(crate) fn may_provide(self, name: &str) -> bool {
        match self {
            Self::Python => {
                lists(PYTHON_BUILTINS, name) || ["Error", "Warning", "__"].iter().any(|end| name.ends_with(end))
            }
            _ if self.is_script() => lists(SCRIPT_GLOBALS, name) || !name.starts_with(char::is_lowercase),
            _ => true,
        }
    }

    /// The statement that brings a name from the standard library. A qualifier is a name before a dot.
    pub(crate) fn standard_import(self, name: &str, is_qualifier: bool) -> Option<String> {
        match self {
            Self::Python if is_qualifier && lists(PYTHON_MODULES, name) => Some(format!("import {name}")),
            Self::Python => home(PYTHON_NAMES, name).map(|module| format!("from {module} import {name}")),
            Self::Go if is_qualifier => {
                let package = GO_PACKAGES.split(' ').find(|package| package.rsplit('/').next() == Some(name))?;
                Some(format!("import \"{package}\""))
            }
            Self::Rust => home(RUST_NAMES, name).map(|module| format!("use {module}::{name};")),
            Self::Java => home(JAVA_NAMES, name).map(|package| format!("import {package}.{name};")),
            _ => None,
        }
    }
}
