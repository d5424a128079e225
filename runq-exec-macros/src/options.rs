//! The words between an attribute's parentheses.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Error, Lit, LitStr, Result, Token};

use crate::kind::Kind;
use crate::manifest::Manifest;
use crate::tokens::take_until;

/// Every option. To pass on another of `Sim`'s, add a line with the name of its method.
const OPTIONS: &[Spec] = &[
    Spec::new("schedules", Value::Count, Role::Sim),
    Spec::new("seed", Value::Number, Role::Sim),
    Spec::new("exhaustive", Value::None, Role::Sim),
    Spec::new("exclusive", Value::None, Role::Executor),
    Spec::new("fixed", Value::None, Role::Environment),
    Spec::new("real", Value::None, Role::Mode),
    Spec::new("time_passes", Value::None, Role::Sim),
    Spec::new("jitter", Value::Duration, Role::Sim),
    Spec::new("spurious_polls", Value::None, Role::Sim),
    Spec::new("new_wakers", Value::None, Role::Sim),
    Spec::new("forbid_leaks", Value::None, Role::Sim),
    Spec::new("max_steps", Value::Count, Role::Sim),
    Spec::new("max_time", Value::Duration, Role::Sim),
    Spec::new("shrink_time", Value::Duration, Role::Sim),
    Spec::new("foreign_wait", Value::Duration, Role::Sim),
    Spec::new("watchdog", Value::Duration, Role::Sim),
    Spec::new("crate", Value::Path, Role::Library),
];

#[derive(Clone, Copy)]
struct Spec {
    name: &'static str,
    value: Value,
    role: Role,
}

/// What follows an option's name.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    None,
    Number,
    /// A number from 1 up.
    Count,
    Duration,
    Path,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Calls the method of `Sim` that has its name.
    Sim,
    /// Calls the method of `Sim`, or of the executor's builder where there is no simulation.
    Executor,
    /// Says what a simulation takes from the environment.
    Environment,
    /// Says whether a test is simulated.
    Mode,
    Library,
}

impl Spec {
    const fn new(name: &'static str, value: Value, role: Role) -> Self {
        Self { name, value, role }
    }

    fn suits(self, kind: Kind) -> bool {
        kind == Kind::Test || matches!(self.role, Role::Executor | Role::Library)
    }

    fn usage(self) -> String {
        let value = match self.value {
            Value::None => "",
            Value::Number | Value::Count => " = N",
            Value::Duration => " = DURATION",
            Value::Path => " = \"path\"",
        };
        format!("`{}{value}`", self.name)
    }
}

struct Given {
    name: Ident,
    role: Role,
    value: TokenStream,
}

#[derive(Default)]
pub struct Options(Vec<Given>);

impl Options {
    /// After an error, the options before it are still set.
    pub fn read(&mut self, kind: Kind, input: ParseStream) -> Result<()> {
        while !input.is_empty() {
            if !input.peek(Token![,]) {
                self.read_one(kind, input)?;
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let needs_simulation = |given: &&Given| matches!(given.role, Role::Sim | Role::Environment);
        match self.0.iter().find(needs_simulation) {
            Some(Given { name, .. }) if self.has("real") => Err(Error::new(
                name.span(),
                format!("`{name}` is for the simulation, which `real` turns off; remove one"),
            )),
            _ => Ok(()),
        }
    }

    fn read_one(&mut self, kind: Kind, input: ParseStream) -> Result<()> {
        let name = Ident::parse_any(input).map_err(|it| Error::new(it.span(), expected(kind)))?;
        let refuse = |message| Err(Error::new(name.span(), message));
        let Some(&spec) = OPTIONS.iter().find(|spec| name == spec.name) else {
            return refuse(format!("unknown option `{name}`; {}", expected(kind)));
        };
        if !spec.suits(kind) {
            return refuse(format!("`{name}` is for tests; {}", expected(kind)));
        }
        if self.has(spec.name) {
            return refuse(format!("`{name}` is given twice"));
        }
        let value = match spec.value {
            Value::None => flag(&name, input)?,
            Value::Path => path(&name, input)?,
            value => expression(&name, input, value)?,
        };
        let role = spec.role;
        self.0.push(Given { name, role, value });
        Ok(())
    }

    fn get(&self, name: &str) -> Option<&Given> {
        self.0.iter().find(|given| given.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn span(&self, name: &str) -> Option<Span> {
        Some(self.get(name)?.name.span())
    }

    /// The path of runq-exec, since an attribute macro has no `$crate`. It is the usual name unless
    /// something says otherwise, which covers builds without Cargo and the library's own doc tests.
    pub fn library(&self) -> TokenStream {
        let given = self.get("crate").map(|given| given.value.clone());
        given.unwrap_or_else(|| {
            let manifest = Manifest::read();
            let key = manifest.as_ref().and_then(Manifest::library_key);
            let name = key.as_deref().unwrap_or("runq-exec").replace('-', "_");
            let name = Ident::new(&name, Span::call_site());
            quote!(::#name)
        })
    }

    /// The calls that pass the options to a `Sim`.
    pub fn sim_calls(&self) -> TokenStream {
        let is_call = |given: &&Given| matches!(given.role, Role::Sim | Role::Executor);
        let call = |Given { name, value, .. }: &Given| quote!(.#name(#value));
        self.0.iter().filter(is_call).map(call).collect()
    }
}

fn expected(kind: Kind) -> String {
    let specs = OPTIONS.iter().filter(|spec| spec.suits(kind));
    let mut usages: Vec<_> = specs.map(|spec| spec.usage()).collect();
    let last = usages.pop().unwrap_or_default();
    format!("expected {} or {last}", usages.join(", "))
}

/// Any expression will do, and the compiler checks its type. A literal is checked here.
fn expression(name: &Ident, input: ParseStream, value: Value) -> Result<TokenStream> {
    let misuse = |span| {
        let (what, example) = match value {
            Value::Count => ("a whole number from 1 up", "1000"),
            Value::Duration => ("a `Duration`", "Duration::from_secs(30)"),
            _ => ("a whole number", "7"),
        };
        let message = format!("`{name}` takes {what}, as in `{name} = {example}`");
        Err(Error::new(span, message))
    };
    if input.parse::<Option<Token![=]>>()?.is_none() || is_at_end_of_option(input) {
        return misuse(name.span());
    }
    if input.peek(Token![-]) {
        return misuse(input.span());
    }
    // A name after a literal is the next option, which lacks its comma.
    let ahead = input.fork();
    if ahead.parse::<Lit>().is_err() || !(is_at_end_of_option(&ahead) || ahead.peek(syn::Ident)) {
        return take_until(input, is_at_end_of_option);
    }
    match (input.parse()?, value) {
        (Lit::Int(count), Value::Count) if count.base10_digits() == "0" => misuse(count.span()),
        (Lit::Int(number), Value::Number | Value::Count) => Ok(number.into_token_stream()),
        (literal, _) => misuse(literal.span()),
    }
}

fn flag(name: &Ident, input: ParseStream) -> Result<TokenStream> {
    // Before another name, the mistake is a missing comma.
    if is_at_end_of_option(input) || input.peek(Ident::peek_any) {
        return Ok(TokenStream::new());
    }
    Err(input.error(format!("`{name}` takes no value")))
}

fn path(name: &Ident, input: ParseStream) -> Result<TokenStream> {
    let message = format!("expected a path in quotes: `{name} = \"some::path\"`");
    if input.parse::<Option<Token![=]>>()?.is_none() || is_at_end_of_option(input) {
        return Err(Error::new(name.span(), message));
    }
    let span = input.span();
    let path = |input: ParseStream| {
        let root: Option<Token![::]> = input.parse()?;
        let names: Punctuated<_, Token![::]> =
            Punctuated::parse_separated_nonempty_with(input, Ident::parse_any)?;
        Ok(quote!(#root #names))
    };
    let path = (input.parse::<LitStr>()).and_then(|text| text.parse_with(path));
    path.map_err(|_| Error::new(span, message))
}

fn is_at_end_of_option(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}
