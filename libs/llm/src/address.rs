//! Server addresses as people type them.

use url::Url;

/// The base under which `/chat/completions` lies, from an address with or without scheme, `/v1` or a final slash.
pub fn base_url(typed: &str) -> Result<String, String> {
    let typed = typed.trim();
    let wrong = |why: &str| {
        format!(
            "`{typed}` is not a server's address ({why}); write it like http://127.0.0.1:8080/v1"
        )
    };
    let whole = match typed {
        _ if typed.contains("://") => typed.to_owned(),
        _ if typed.starts_with(':') => format!("http://127.0.0.1{typed}"),
        _ => format!("http://{typed}"),
    };
    let url = Url::parse(&whole).map_err(|error| wrong(&error.to_string()))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(wrong("it must be http or https"));
    }
    if url.password().is_some() || url.query().is_some() {
        return Err(
            "a server's address may hold no password or query; give the key as `api_key` or SMALLCODE_API_KEY".into()
        );
    }
    let path = url.path().trim_end_matches('/');
    let path = ["/chat/completions", "/models", "/api/chat"]
        .iter()
        .find_map(|end| path.strip_suffix(end))
        .unwrap_or(path);
    Ok(format!(
        "{}{}",
        url.origin().ascii_serialization(),
        if path.is_empty() { "/v1" } else { path }
    ))
}

/// Where a server's own endpoints lie, beside `/v1`.
pub(crate) fn root(base: &str) -> &str {
    base.strip_suffix("/v1").unwrap_or(base)
}

/// The short name by which events and metrics know a server. Two spellings of loopback are one server.
pub fn server_name(base: &str) -> String {
    let rest = root(base).split_once("://").map_or(base, |(_, rest)| rest);
    rest.strip_prefix("localhost:")
        .map_or_else(|| rest.to_owned(), |port| format!("127.0.0.1:{port}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_one_base() {
        for typed in [
            "box:80",
            "http://box/",
            " HTTP://Box/v1/ ",
            "box/v1/chat/completions",
            "box/api/chat",
        ] {
            assert_eq!(base_url(typed).unwrap(), "http://box/v1", "{typed}");
        }
        assert_eq!(
            base_url("https://gw/openai/v2").unwrap(),
            "https://gw/openai/v2"
        );
        assert!(base_url("ftp://box").is_err() && base_url("box:port").is_err());
    }
}
