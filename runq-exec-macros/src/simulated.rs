//! Turns a function into a test that the simulation runs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Safety, Signature};

use crate::command;
use crate::function::Function;
use crate::options::Options;

/// The function stays whole inside the test, which calls it once for each schedule.
pub fn expand(options: &Options, function: &Function) -> TokenStream {
    let Function {
        attributes,
        visibility,
        signature,
        ..
    } = function;
    let Signature {
        constness,
        safety,
        abi,
        ident: name,
        ..
    } = signature;
    let inner_signature = Signature {
        constness: None,
        safety: Safety::Default,
        abi: None,
        ..signature.clone()
    };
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
        ["ignore", "should_panic"].map(|it| function.has_attribute(it));
    let output = Ident::new("output", Span::mixed_site());
    let verdict = match function.never_returns() {
        true => quote!(#output),
        false => quote!({
            use #library::__macros::Judge as _;
            #library::__macros::Returned(#output).verdict()
        }),
    };
    quote! {
        #(#attributes)*
        #[::core::prelude::v1::test]
        #visibility #constness #safety #abi fn #name() {
            #inner_signature #body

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
