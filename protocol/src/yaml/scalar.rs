//! Which type an unquoted scalar has, by the rules of Go's yaml.v3: `yes` is a string, `1234e56` a number.

/// The type that YAML gives a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Null,
    Bool,
    Number,
    Date,
}

pub(super) fn type_of_plain(text: &str) -> Type {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Type::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Type::Bool,
        ".nan" | ".NaN" | ".NAN" => Type::Number,
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => Type::String,
        _ if is_date(text) => Type::Date,
        _ if is_number(&text.replace('_', "")) => Type::Number,
        _ => Type::String,
    }
}

fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let radix = match unsigned.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => {
            return matches!(unsigned, ".inf" | ".Inf" | ".INF")
                || text.parse().is_ok_and(f64::is_finite);
        }
    };
    u64::from_str_radix(&unsigned[2..], radix).is_ok()
}

fn is_date(text: &str) -> bool {
    if text.as_bytes().get(4) != Some(&b'-') {
        return false;
    }
    let reads = |format: &str, text: &str| {
        jiff::fmt::strtime::parse(format, text).is_ok_and(|t| t.to_date().is_ok())
    };
    let zoned = text.replacen('t', "T", 1).replace('Z', "+00:00");
    reads("%Y-%m-%d", text)
        || reads("%Y-%m-%d %H:%M:%S%.f", text)
        || reads("%Y-%m-%dT%H:%M:%S%.f%:z", &zoned)
}

#[cfg(test)]
mod tests {
    use super::{Type::*, *};

    #[test]
    fn plain_scalars_have_the_reference_types() {
        let cases = [
            ("yes", String),
            ("1.0.0", String),
            ("1234e56", Number),
            ("1234e567", String),
            ("0x1f", Number),
            ("1_000", Number),
            ("-inf", String),
            ("2026-03-01", Date),
            ("2026-03-01T09:00:00.5Z", Date),
            ("2026-03-01T09:00:00.5", String),
            ("2026-13-01", String),
            ("~", Null),
        ];
        for (text, expected) in cases {
            assert_eq!(type_of_plain(text), expected, "{text}");
        }
    }
}
