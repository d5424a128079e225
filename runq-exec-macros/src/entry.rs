//! Checks an attribute's use. Outside the simulation, its function builds an executor and blocks on
//! the body.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::error::{Error, Result};
use crate::function::{Function, is_punct, is_word};
use crate::options::Options;
use crate::simulated;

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
        let place = match kind {
            Kind::Main => "an `async fn`",
            Kind::Test => "a function",
        };
        let message = format!("`{}` goes on {place} with a body", kind.attribute());
        let error = Error::new(Span::call_site(), message);
        return quote!(#error #item);
    };
    let mut options = Options::default();
    let read = options.read(kind, option_tokens);
    let wants_simulation = kind == Kind::Test && !options.has("real");
    let checked = match kind {
        Kind::Main => check_main(&function),
        Kind::Test => check_test(&options, &mut function),
    };
    let missing = (wants_simulation && !cfg!(feature = "sim") && read.is_ok()).then(|| {
        let message = "`#[runq_exec::test]` runs in the simulation, which needs runq-exec's \
                       feature `sim`; turn that on, or write `#[runq_exec::test(real)]`";
        Error::new(Span::call_site(), message)
    });
    let errors = [read.err(), checked.err(), missing];
    let function = if wants_simulation && errors.iter().all(Option::is_none) {
        simulated::test(&options, &function)
    } else {
        on_executor(kind, &options, &function)
    };
    quote!(#(#errors)* #function)
}

fn check_main(function: &Function) -> Result<()> {
    if !function.is_async {
        let message = "`#[runq_exec::main]` needs an `async fn`";
        return Err(Error::new(function.keyword, message));
    }
    Ok(())
}

fn check_test(options: &Options, function: &mut Function) -> Result<()> {
    let is_test = |[_, brackets]: &[TokenTree; 2]| brackets.to_string() == "[test]";
    if let Some(index) = function.attributes.iter().position(is_test) {
        let [_, brackets] = function.attributes.remove(index);
        let message = "`#[runq_exec::test]` already makes this a test; remove `#[test]`";
        return Err(Error::new(brackets.span(), message));
    }
    if let Some(span) = options.span("exclusive").filter(|_| !function.is_async) {
        let message = "`exclusive` needs an `async fn`; a plain one makes its own executor, \
                       with `Executor::exclusive()`";
        return Err(Error::new(span, message));
    }
    match function.parameter.filter(|_| !options.has("real")) {
        Some(span) => Err(Error::new(span, "a test takes no parameters")),
        None => Ok(()),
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
    let library = options.library();
    let exclusive = options.has("exclusive").then(|| quote!(.exclusive()));
    let is_test = kind == Kind::Test;
    let test = is_test.then(|| quote!(#[::core::prelude::v1::test]));
    let unwind = is_test.then(|| quote!(.unhandled_panic(#library::UnhandledPanic::Unwind)));

    let declaration = declare_output(&function.output);
    let block = quote_spanned!(function.braces=> { #declaration #(#statements)* });
    let run = if is_test && !function.is_async {
        quote!(#(#statements)*)
    } else {
        quote!(#library::Executor::builder() #exclusive #unwind .build().block_on(async move #block))
    };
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
