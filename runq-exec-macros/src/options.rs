//! The words between an attribute's parentheses.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, LitStr, Path, Result, Token};

#[derive(Default)]
pub struct Options {
    pub exclusive: bool,
    pub crate_path: Option<Path>,
}

impl Options {
    /// Reads `tokens`. After an error the options before it are still set.
    pub fn read(&mut self, tokens: TokenStream) -> Result<()> {
        Parser::parse2(|input: ParseStream| self.read_all(input), tokens)
    }

    fn read_all(&mut self, input: ParseStream) -> Result<()> {
        let mut seen = Vec::new();
        while !input.is_empty() {
            let name =
                Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
            if seen.contains(&name) {
                return Err(Error::new(name.span(), format!("`{name}` is given twice")));
            }
            self.read_one(&name, input)?;
            seen.push(name);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    fn read_one(&mut self, name: &Ident, input: ParseStream) -> Result<()> {
        match name.to_string().as_str() {
            "exclusive" => self.exclusive = flag(name, input)?,
            "crate" => self.crate_path = Some(path(name, input)?),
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

const EXPECTED: &str = "expected `exclusive` or `crate = \"path\"`";

fn flag(name: &Ident, input: ParseStream) -> Result<bool> {
    if input.is_empty() || input.peek(Token![,]) {
        Ok(true)
    } else if input.peek(Ident::peek_any) {
        Err(input.error("expected `,`"))
    } else {
        Err(input.error(format!("`{name}` takes no value")))
    }
}

fn path(name: &Ident, input: ParseStream) -> Result<Path> {
    let misuse = |span| {
        Error::new(
            span,
            format!("expected a path in quotes: `{name} = \"some::path\"`"),
        )
    };
    input
        .parse::<Token![=]>()
        .map_err(|_| misuse(name.span()))?;
    let text = input
        .parse::<LitStr>()
        .map_err(|error| misuse(error.span()))?;
    text.parse_with(Path::parse_mod_style)
        .map_err(|_| misuse(text.span()))
}
