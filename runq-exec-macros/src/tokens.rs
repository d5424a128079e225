//! Passing over a type or an expression without parsing it.

use proc_macro2::{TokenStream, TokenTree};
use syn::Result;
use syn::parse::ParseStream;

/// Takes tokens until `is_end` holds outside all brackets. A `<` counts as one only at the start or
/// after punctuation, as in `pick::<1, 2>()`, since after a value it is an operator.
pub fn take_until(input: ParseStream, is_end: fn(ParseStream) -> bool) -> Result<TokenStream> {
    let (mut tokens, mut depth, mut last) = (TokenStream::new(), 0, Some(','));
    while !input.is_empty() && (depth > 0 || !is_end(input)) {
        let token = input.parse()?;
        let mark = match &token {
            TokenTree::Punct(mark) => Some(mark.as_char()),
            _ => None,
        };
        match mark {
            Some('<') if depth > 0 || last.is_some_and(|it| it != '<') => depth += 1,
            Some('>') if depth > 0 && last != Some('-') => depth -= 1,
            _ => {}
        }
        last = mark;
        tokens.extend([token]);
    }
    Ok(tokens)
}
