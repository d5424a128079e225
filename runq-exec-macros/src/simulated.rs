//! Turns a function into a test that the simulation runs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::command;
use crate::function::{Function, is_punct};
use crate::options::Options;

/// The function stays whole inside the test, which calls it once for each schedule.
pub fn test(options: &Options, function: &Function) -> TokenStream {
    let Function {
        signature,
        name,
        inner_attributes,
        statements,
        ..
    } = function;
    let attributes = function.attributes.iter().flatten();
    let (qualifiers, from_keyword) = signature.split_at(function.qualifiers);
    let (asyncness, run) = match function.is_async {
        true => (quote!(async), quote!(run_async)),
        false => (quote!(), quote!(run_plain)),
    };
    let body = quote_spanned!(function.braces=> { #(#inner_attributes)* #(#statements)* });

    let (library, calls) = (options.library(), options.sim_calls());
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let (own_name, cargo_test) = (name.to_string(), command::cargo_test());
    let is_fixed = options.has("fixed");
    let [is_ignored, should_panic] = ["ignore", "should_panic"].map(|it| function.is_marked(it));
    let output = Ident::new("output", Span::mixed_site());
    let verdict = match &function.output[..] {
        [never] if is_punct(never, '!') => quote!(#output),
        _ => quote!({
            use #library::__macros::Judge as _;
            #library::__macros::Returned(#output).verdict()
        }),
    };
    quote! {
        #(#attributes)*
        #[::core::prelude::v1::test]
        #(#qualifiers)* fn #name() {
            #asyncness #(#from_keyword)* #body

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
