//! Turns an `async fn` into a function that builds an executor and blocks on the body.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::token::Brace;
use syn::{Attribute, Error, Result, ReturnType, Signature, Type, Visibility};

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
    let mut function = match syn::parse2::<Function>(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let message = format!("`{}` goes on an `async fn` with a body", kind.attribute());
            let error = Error::new(error.span(), message).into_compile_error();
            return quote!(#error #item);
        }
    };
    let mut options = Options::default();
    let errors = [options.read(option_tokens), function.check(kind)];
    let errors = errors
        .into_iter()
        .filter_map(Result::err)
        .map(Error::into_compile_error);
    function.signature.asyncness = None;
    let function = function.on_executor(kind, &options);
    quote!(#(#errors)* #function)
}

/// A function whose statements are left as tokens, for the compiler to judge.
struct Function {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    braces: Brace,
    inner_attributes: Vec<Attribute>,
    statements: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let body;
        Ok(Function {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            signature: input.parse()?,
            braces: syn::braced!(body in input),
            inner_attributes: body.call(Attribute::parse_inner)?,
            statements: body.parse()?,
        })
    }
}

impl Function {
    fn check(&mut self, kind: Kind) -> Result<()> {
        let (signature, attribute) = (&self.signature, kind.attribute());
        if signature.asyncness.is_none() {
            let message = format!("`{attribute}` needs an `async fn`");
            return Err(Error::new(signature.fn_token.span, message));
        }
        let is_test = |attribute: &Attribute| attribute.path().is_ident("test");
        match self.attributes.iter().position(is_test) {
            Some(index) if kind == Kind::Test => {
                let message = format!("`{attribute}` already makes this a test; remove `#[test]`");
                Err(Error::new_spanned(self.attributes.remove(index), message))
            }
            _ => Ok(()),
        }
    }

    fn on_executor(&self, kind: Kind, options: &Options) -> TokenStream {
        let Function {
            attributes,
            visibility,
            signature,
            inner_attributes,
            ..
        } = self;
        let library = match &options.crate_path {
            Some(path) => path.to_token_stream(),
            None => {
                let name = Ident::new(&manifest::library_name(), Span::call_site());
                quote!(::#name)
            }
        };
        let exclusive = options.exclusive.then(|| quote!(.exclusive()));
        let is_test = kind == Kind::Test;
        let test = is_test.then(|| quote!(#[::core::prelude::v1::test]));
        let unwind = is_test.then(|| quote!(.unhandled_panic(#library::UnhandledPanic::Unwind)));

        let future = self.future();
        // A panic about a nested executor then names this function's line.
        let block_on = quote_spanned!(signature.ident.span()=> block_on);
        let mut tokens = quote!(#(#attributes)* #test #visibility #signature);
        self.braces.surround(&mut tokens, |tokens| {
            tokens.extend(quote! {
                #(#inner_attributes)*
                #library::Executor::builder() #exclusive #unwind .build().#block_on(#future)
            });
        });
        tokens
    }

    /// The body as an async block. A block cannot declare its type, so it starts with a `return` that
    /// is never taken. That makes `?`, coercions and type errors behave as they do in a function.
    fn future(&self) -> TokenStream {
        let declaration = self.nameable_output().map(|output| {
            let value = Ident::new("output", Span::mixed_site());
            quote! {
                if let ::core::option::Option::Some(#value) = ::core::option::Option::None::<#output> {
                    return #value;
                }
            }
        });
        let mut future = quote!(async move);
        self.braces.surround(&mut future, |body| {
            declaration.to_tokens(body);
            self.statements.to_tokens(body);
        });
        future
    }

    /// The return type, unless it is `!` or holds an `impl Trait`, which an expression cannot name.
    fn nameable_output(&self) -> Option<TokenStream> {
        match &self.signature.output {
            ReturnType::Default => Some(quote!(())),
            ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => None,
            ReturnType::Type(_, output) => {
                Some(output.to_token_stream()).filter(|ty| !mentions_impl(ty))
            }
        }
    }
}

fn mentions_impl(tokens: &TokenStream) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Group(group) => mentions_impl(&group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}
