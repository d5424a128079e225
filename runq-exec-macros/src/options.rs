//! The words between an attribute's parentheses.

use proc_macro2::{Ident, TokenStream, TokenTree};

use crate::error::{Error, Result};
use crate::function::{is_punct, unwrapped};

const EXPECTED: &str = "expected `exclusive` or `crate = \"path\"`";

#[derive(Default)]
pub struct Options {
    pub exclusive: bool,
    pub crate_path: Option<TokenStream>,
}

impl Options {
    /// Reads `tokens`. After an error the options before it are still set.
    pub fn read(&mut self, tokens: TokenStream) -> Result<()> {
        let tokens: Vec<_> = tokens.into_iter().map(unwrapped).collect();
        let mut seen = Vec::new();
        for option in tokens.split(|token| is_punct(token, ',')) {
            match option {
                [] => {}
                [TokenTree::Ident(name), ..] if seen.contains(&name) => {
                    return Err(Error::new(name.span(), format!("`{name}` is given twice")));
                }
                [TokenTree::Ident(name), rest @ ..] => {
                    self.set(name, rest)?;
                    seen.push(name);
                }
                [other, ..] => return Err(Error::new(other.span(), EXPECTED)),
            }
        }
        Ok(())
    }

    /// `rest` is what follows the name, up to the next comma.
    fn set(&mut self, name: &Ident, rest: &[TokenTree]) -> Result<()> {
        match name.to_string().as_str() {
            "exclusive" => self.exclusive = flag(name, rest)?,
            "crate" => self.crate_path = Some(path(name, rest)?),
            _ => {
                return Err(Error::new(
                    name.span(),
                    format!("unknown option `{name}`; {EXPECTED}"),
                ));
            }
        }
        Ok(())
    }
}

fn flag(name: &Ident, rest: &[TokenTree]) -> Result<bool> {
    match rest {
        [] => Ok(true),
        [TokenTree::Ident(next), ..] => Err(Error::new(next.span(), "expected `,`")),
        [other, ..] => Err(Error::new(other.span(), format!("`{name}` takes no value"))),
    }
}

fn path(name: &Ident, rest: &[TokenTree]) -> Result<TokenStream> {
    let misuse = |span| {
        Error::new(
            span,
            format!("expected a path in quotes: `{name} = \"some::path\"`"),
        )
    };
    let value = match rest {
        [equals, value] if is_punct(equals, '=') => value,
        _ => return Err(misuse(rest.last().map_or(name.span(), TokenTree::span))),
    };
    let text = value.to_string();
    let quoted = text
        .strip_prefix('"')
        .and_then(|text| text.strip_suffix('"'));
    let is_path = |text: &&str| {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_#".contains(c))
        };
        text.trim()
            .trim_start_matches("::")
            .split("::")
            .map(str::trim)
            .all(is_name)
    };
    let path = quoted
        .filter(is_path)
        .and_then(|text| text.parse::<TokenStream>().ok());
    let point_at_value = |mut token: TokenTree| {
        token.set_span(value.span());
        token
    };
    Ok(path
        .ok_or_else(|| misuse(value.span()))?
        .into_iter()
        .map(point_at_value)
        .collect())
}
