//! Checks an attribute's use, and chooses its expansion.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Result};

use crate::function::Function;
use crate::kind::Kind;
use crate::options::Options;
use crate::{on_executor, simulated};

/// Misuse gives an error beside the closest thing to a right expansion, so that no other errors
/// follow from it and an editor can still see into the function.
pub fn expand(kind: Kind, option_tokens: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<Function>(item.clone()) else {
        let message = match kind {
            Kind::Main => "`#[runq_exec::main]` goes on an `async fn` with a body",
            Kind::Test => "`#[runq_exec::test]` goes on a function with a body",
        };
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let mut options = Options::default();
    let read = (|input: ParseStream| options.read(kind, input)).parse2(option_tokens);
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
        simulated::expand(&options, &function)
    } else {
        on_executor::expand(kind, &options, &function)
    };
    let errors = errors.into_iter().flatten().map(Error::into_compile_error);
    quote!(#(#errors)* #function)
}

fn check_main(function: &Function) -> Result<()> {
    if !function.is_async() {
        let message = "`#[runq_exec::main]` needs an `async fn`";
        return Err(Error::new(function.fn_token.span, message));
    }
    Ok(())
}

fn check_test(options: &Options, function: &mut Function) -> Result<()> {
    if let Some(index) = function.find_attribute("test") {
        let (_, brackets) = function.attributes.remove(index);
        let message = "`#[runq_exec::test]` already makes this a test; remove `#[test]`";
        return Err(Error::new(brackets.span(), message));
    }
    if let Some(span) = options.span("exclusive").filter(|_| !function.is_async()) {
        let message = "`exclusive` needs an `async fn`; a plain one makes its own executor, \
                       with `Executor::exclusive()`";
        return Err(Error::new(span, message));
    }
    match function.first_parameter.filter(|_| !options.has("real")) {
        Some(span) => Err(Error::new(span, "a test takes no parameters")),
        None => Ok(()),
    }
}
