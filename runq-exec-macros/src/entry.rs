//! Turns an `async fn` into a function that builds an executor and blocks on the body.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::error::{Error, Result};
use crate::function::{Function, is_punct, is_word};
use crate::manifest;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Main,
    Test,
}

impl Kind {
    fn attribute(self) -> &'static str {
        match self {
            Kind::Main => "#[runq_exec::main]",
            Kind::Test => "#[runq_exec::test]",
        }
    }
}

/// Misuse gives an error beside the closest thing to a right expansion, so that no other errors
/// follow from it and an editor can still see into the function.
pub fn expand(kind: Kind, option_tokens: TokenStream, item: TokenStream) -> TokenStream {
    let Some(mut function) = Function::parse(item.clone()) else {
        let message = format!("`{}` goes on an `async fn` with a body", kind.attribute());
        let error = Error::new(Span::call_site(), message);
        return quote!(#error #item);
    };
    let mut options = Options::default();
    let results = [options.read(option_tokens), check(kind, &mut function)];
    let errors = results.into_iter().filter_map(Result::err);
    let function = on_executor(kind, &options, &function);
    quote!(#(#errors)* #function)
}

fn check(kind: Kind, function: &mut Function) -> Result<()> {
    let attribute = kind.attribute();
    if !function.is_async {
        return Err(Error::new(
            function.keyword,
            format!("`{attribute}` needs an `async fn`"),
        ));
    }
    let is_test = |[_, brackets]: &[TokenTree; 2]| brackets.to_string() == "[test]";
    match function.attributes.iter().position(is_test) {
        Some(index) if kind == Kind::Test => {
            let [_, brackets] = function.attributes.remove(index);
            let message = format!("`{attribute}` already makes this a test; remove `#[test]`");
            Err(Error::new(brackets.span(), message))
        }
        _ => Ok(()),
    }
}

fn on_executor(kind: Kind, options: &Options, function: &Function) -> TokenStream {
    let Function {
        signature,
        inner_attributes,
        statements,
        ..
    } = function;
    let attributes = function.attributes.iter().flatten();
    let library = options.crate_path.clone().unwrap_or_else(|| {
        let name = Ident::new(&manifest::library_name(), Span::call_site());
        quote!(::#name)
    });
    let exclusive = options.exclusive.then(|| quote!(.exclusive()));
    let is_test = kind == Kind::Test;
    let test = is_test.then(|| quote!(#[::core::prelude::v1::test]));
    let unwind = is_test.then(|| quote!(.unhandled_panic(#library::UnhandledPanic::Unwind)));

    let declaration = declare_output(&function.output);
    let block = quote_spanned!(function.braces=> { #declaration #(#statements)* });
    let run = quote!(#library::Executor::builder() #exclusive #unwind .build().block_on(async move #block));
    let body = quote_spanned!(function.braces=> { #(#inner_attributes)* #run });
    quote!(#(#attributes)* #test #(#signature)* #body)
}

/// An async block cannot declare its type, so it starts with a `return` that is never taken. That
/// makes `?`, coercions and type errors behave as they do in a function.
fn declare_output(output: &[TokenTree]) -> Option<TokenStream> {
    let output = match output {
        [] => quote!(()),
        // An expression can name neither `!` nor an `impl Trait`.
        [never] if is_punct(never, '!') => return None,
        _ if output.iter().any(mentions_impl) => return None,
        _ => quote!(#(#output)*),
    };
    let value = Ident::new("output", Span::mixed_site());
    Some(quote! {
        if let ::core::option::Option::Some(#value) = ::core::option::Option::None::<#output> {
            return #value;
        }
    })
}

fn mentions_impl(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group
            .stream()
            .into_iter()
            .any(|token| mentions_impl(&token)),
        _ => is_word(token, "impl"),
    }
}
