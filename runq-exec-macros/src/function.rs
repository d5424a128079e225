//! The function that an attribute is on.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Result, Token, braced, token};

use crate::tokens::take_until;

/// Its parts stay tokens. So the compiler words their errors, and an editor can work in a body that
/// is half written.
pub struct Function {
    pub attributes: Vec<(Token![#], Group)>,
    /// The words before `fn`, such as `pub unsafe`, but for `async`.
    qualifiers: TokenStream,
    pub asyncness: Option<Token![async]>,
    pub fn_token: Token![fn],
    pub name: Ident,
    /// From `fn` up to the body.
    pub signature: TokenStream,
    /// Where its generics start, or else its parameters, if it has any.
    pub first_parameter: Option<Span>,
    /// The return type, which is `()` if none is written.
    pub output: TokenStream,
    pub braces: Span,
    inner_attributes: TokenStream,
    pub statements: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut attributes = Vec::new();
        while input.peek(Token![#]) {
            attributes.push((input.parse()?, input.parse()?));
        }
        let mut qualifiers = take_until(input, |it| it.peek(Token![async]) || it.peek(Token![fn]))?;
        let asyncness = input.parse()?;
        qualifiers.extend(take_until(input, |it| it.peek(Token![fn]))?);
        let (fn_token, name) = (input.parse()?, input.parse()?);
        let generics = take_until(input, |it| it.peek(token::Paren))?;
        let parameters: Group = input.parse()?;
        let arrow: Option<Token![->]> = input.parse()?;
        let output = take_until(input, |it| it.peek(Token![where]) || is_at_last(it))?;
        let bounds = take_until(input, is_at_last)?;
        let body;
        let braces = braced!(body in input).span.join();
        let mut inner_attributes = TokenStream::new();
        while body.peek(Token![#]) && body.peek2(Token![!]) {
            inner_attributes.extend([body.parse::<TokenTree>()?, body.parse()?, body.parse()?]);
        }
        let signature = quote!(#fn_token #name #generics #parameters #arrow #output #bounds);
        let first = generics.into_iter().chain(parameters.stream()).next();
        Ok(Function {
            attributes,
            qualifiers,
            asyncness,
            fn_token,
            name,
            signature,
            first_parameter: first.as_ref().map(TokenTree::span),
            output: arrow.map_or(quote!(()), |_| output),
            braces,
            inner_attributes,
            statements: body.parse()?,
        })
    }
}

fn is_at_last(input: ParseStream) -> bool {
    (input.cursor().token_tree()).is_some_and(|(_, rest)| rest.eof())
}

impl Function {
    pub fn is_async(&self) -> bool {
        self.asyncness.is_some()
    }

    /// Where the attribute `name` is among the others, with or without arguments.
    pub fn find_attribute(&self, name: &str) -> Option<usize> {
        let mut texts = self.attributes.iter().map(|it| it.1.stream().to_string());
        texts.position(|text| text.split(['(', '=']).next().map(str::trim) == Some(name))
    }

    /// All before `fn` but `async`, with `#[test]` added if it `is_test`.
    pub fn head(&self, is_test: bool) -> TokenStream {
        let attributes = self.attributes.iter().map(|(pound, it)| quote!(#pound #it));
        let test = is_test.then(|| quote!(#[::core::prelude::v1::test]));
        let qualifiers = &self.qualifiers;
        quote!(#(#attributes)* #test #qualifiers)
    }

    pub fn never_returns(&self) -> bool {
        syn::parse2::<Token![!]>(self.output.clone()).is_ok()
    }

    /// Its braces and inner attributes, around `statements`.
    pub fn body_with(&self, statements: &TokenStream) -> TokenStream {
        let inner_attributes = &self.inner_attributes;
        quote_spanned!(self.braces=> { #inner_attributes #statements })
    }
}
