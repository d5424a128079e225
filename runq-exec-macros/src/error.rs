//! A compile error that points at the user's code.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error {
    span: Span,
    message: String,
}

impl Error {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Error {
            span,
            message: message.into(),
        }
    }
}

impl ToTokens for Error {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let message = &self.message;
        tokens.extend(quote_spanned!(self.span=> ::core::compile_error! { #message }));
    }
}
