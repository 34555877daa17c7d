//! The operations, as a model is shown them.

/// A small model confuses operations that it is shown together, so it sees those of one kind.
pub(crate) struct Family {
    pub(crate) word: &'static str,
    /// How an answer is begun.
    pub(crate) start: &'static str,
    pub(crate) examples: &'static [(&'static str, &'static str)],
}

pub(crate) const FAMILIES: [Family; 3] = [
    Family {
        word: "rename",
        start: "rename",
        examples: &[
            (
                "load cart should be called read_cart everywhere.",
                r#"rename("load_cart", "read_cart")"#,
            ),
            (
                "Call tally count_up from now on, but keep tally for those who use the package.",
                r#"rename("tally", "count_up", keep_public=True)"#,
            ),
            (
                "Rename misc.py to text.py, and update its users.",
                r#"rename("misc.py", "text.py")"#,
            ),
            (
                "In src/db only, Cart.sum becomes total.",
                r#"rename("Cart.sum", "total", only="src/db")"#,
            ),
        ],
    },
    Family {
        word: "move",
        start: "move",
        examples: &[
            (
                "Split Invoice and tax_of out of shop/orders.py into a new billing.py.",
                r#"move(["Invoice", "tax_of"], "billing.py")"#,
            ),
            (
                "Fold all of misc.py into core.py.",
                r#"move_all("misc.py", "core.py")"#,
            ),
            (
                "parseDate belongs in src/dates.ts.",
                r#"move(["parseDate"], "src/dates.ts")"#,
            ),
        ],
    },
    Family {
        word: "parameter",
        start: "",
        examples: &[
            (
                "Drop the unused verbose of draw, and call its w width.",
                "remove_parameter(\"draw\", \"verbose\")\nrename_parameter(\"draw\", \"w\", \"width\")",
            ),
            (
                "crop should take size before image.",
                r#"reorder_parameters("crop", ["size", "image"])"#,
            ),
            (
                "Import smtplib, and give send_mail a flag, urgent, that is off by default. Callers turn it on, but not those in tests.",
                "add_parameter(\"send_mail\", \"urgent\", default=False, callers_pass=True, callers=\"non-tests\")\nadd_import(\"send_mail\", \"smtplib\")",
            ),
            (
                "Add an optional digits to area, 2 by default, and round the result to it. The tests pass 4.",
                "add_parameter(\"area\", \"digits\", default=2, callers_pass=4, callers=\"tests\")\nedit(\"area rounds its result to digits\")",
            ),
            (
                "Fetch needs a retries int. Every caller passes 3.",
                r#"add_parameter("Fetch", "retries", type="int", callers_pass=3, callers="all")"#,
            ),
        ],
    },
];
