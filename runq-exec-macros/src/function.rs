//! The function that an attribute is on.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Result, ReturnType, Signature, Token, Type, Visibility, braced};

/// Unlike `syn::ItemFn`, it leaves the statements as tokens. So the compiler words their errors, and
/// an editor can work in a body that is half written.
pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub defaultness: Option<Token![default]>,
    pub signature: Signature,
    pub braces: Span,
    inner_attributes: Vec<Attribute>,
    pub statements: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let body;
        Ok(Function {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            defaultness: input.parse()?,
            signature: input.parse()?,
            braces: braced!(body in input).span.join(),
            inner_attributes: body.call(Attribute::parse_inner)?,
            statements: body.parse()?,
        })
    }
}

impl Function {
    pub fn is_async(&self) -> bool {
        self.signature.asyncness.is_some()
    }

    /// Whether it has the attribute `name`, with or without arguments.
    pub fn has_attribute(&self, name: &str) -> bool {
        self.attributes.iter().any(|it| it.path().is_ident(name))
    }

    /// Where its generics start, or else its parameters, if it has any.
    pub fn first_parameter(&self) -> Option<Span> {
        let (generics, inputs) = (&self.signature.generics, &self.signature.inputs);
        let first = quote!(#generics #inputs).into_iter().next();
        first.as_ref().map(TokenTree::span)
    }

    /// The return type, which is `()` if none is written.
    pub fn output(&self) -> TokenStream {
        match &self.signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, output) => output.to_token_stream(),
        }
    }

    pub fn never_returns(&self) -> bool {
        matches!(&self.signature.output, ReturnType::Type(_, output) if is_never(output))
    }

    /// Its braces and inner attributes, around `statements`.
    pub fn body_with(&self, statements: &TokenStream) -> TokenStream {
        let inner_attributes = &self.inner_attributes;
        quote_spanned!(self.braces=> { #(#inner_attributes)* #statements })
    }
}

fn is_never(output: &Type) -> bool {
    match output {
        // `macro_rules!` puts an invisible group around a fragment.
        Type::Group(group) => is_never(&group.elem),
        _ => matches!(output, Type::Never(_)),
    }
}
