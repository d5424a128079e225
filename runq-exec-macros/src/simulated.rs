//! Turns a function into a test that the simulation runs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

use crate::command;
use crate::function::Function;
use crate::options::Options;

/// The function stays whole inside the test, which calls it once for each schedule.
pub fn expand(options: &Options, function: &Function) -> TokenStream {
    let (head, name) = (function.head(true), &function.name);
    let (asyncness, signature) = (&function.asyncness, &function.signature);
    let run = match function.is_async() {
        true => quote!(run_async),
        false => quote!(run_plain),
    };
    let body = function.body_with(&function.statements);

    let (library, calls) = (options.library(), options.sim_calls());
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let (own_name, cargo_test) = (name.to_string(), command::cargo_test());
    let is_fixed = options.has("fixed");
    let [is_ignored, should_panic] =
        ["ignore", "should_panic"].map(|it| function.find_attribute(it).is_some());
    let output = Ident::new("output", Span::mixed_site());
    let verdict = match function.never_returns() {
        true => quote!(#output),
        false => quote!({
            use #library::__macros::Judge as _;
            #library::__macros::Returned(#output).verdict()
        }),
    };
    quote! {
        #head fn #name() {
            #asyncness #signature #body

            #library::__macros::Test {
                sim: #library::sim::Sim::new() #calls,
                package: #package,
                path: ::core::concat!(::core::module_path!(), "::", #own_name),
                cargo_test: #cargo_test,
                is_fixed: #is_fixed,
                is_ignored: #is_ignored,
                should_panic: #should_panic,
            }
            .#run(#name, |#output| #verdict);
        }
    }
}
