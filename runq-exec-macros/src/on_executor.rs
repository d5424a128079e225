//! Turns a function into one that builds an executor and blocks on the body.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::function::Function;
use crate::kind::Kind;
use crate::options::Options;

pub fn expand(kind: Kind, options: &Options, function: &Function) -> TokenStream {
    let (signature, statements) = (&function.signature, &function.statements);
    let library = options.library();
    let exclusive = options.has("exclusive").then(|| quote!(.exclusive()));
    let is_test = kind == Kind::Test;
    let head = function.head(is_test);
    let unwind = is_test.then(|| quote!(.unhandled_panic(#library::UnhandledPanic::Unwind)));

    let leave = is_test.then(|| quote!(#library::__macros::require_real();));

    let body = if is_test && !function.is_async() {
        function.body_with(&quote!(#leave #statements))
    } else {
        let declaration = declare_output(function);
        let block = quote_spanned!(function.braces=> { #declaration #statements });
        let executor = quote!(#library::Executor::builder() #exclusive #unwind .build());
        function.body_with(&quote!(#leave #executor.block_on(async move #block)))
    };
    quote!(#head #signature #body)
}

/// An async block cannot declare its type, so it starts with a `return` that is never taken. That
/// makes `?`, coercions and type errors behave as they do in a function.
fn declare_output(function: &Function) -> Option<TokenStream> {
    let output = &function.output;
    // An expression can name neither `!` nor an `impl Trait`.
    if function.never_returns() || mentions_impl(output.clone()) {
        return None;
    }
    let value = Ident::new("output", Span::mixed_site());
    Some(quote! {
        if let ::core::option::Option::Some(#value) = ::core::option::Option::None::<#output> {
            return #value;
        }
    })
}

fn mentions_impl(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => mentions_impl(group.stream()),
        TokenTree::Ident(word) => word == "impl",
        _ => false,
    })
}
