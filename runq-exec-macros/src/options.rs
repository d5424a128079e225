//! The words between an attribute's parentheses.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::quote;

use crate::entry::Kind;
use crate::error::{Error, Result};
use crate::function::{is_punct, unwrapped};
use crate::manifest;

/// Every option. To pass on another of `Sim`'s, add a row with the name of its method.
const OPTIONS: &[Row] = &[
    Row("schedules", Value::Count, Role::Sim),
    Row("seed", Value::Number, Role::Sim),
    Row("exhaustive", Value::None, Role::Sim),
    Row("exclusive", Value::None, Role::Executor),
    Row("fixed", Value::None, Role::Steering),
    Row("real", Value::None, Role::Mode),
    Row("time_passes", Value::None, Role::Sim),
    Row("spurious_polls", Value::None, Role::Sim),
    Row("new_wakers", Value::None, Role::Sim),
    Row("forbid_leaks", Value::None, Role::Sim),
    Row("max_steps", Value::Count, Role::Sim),
    Row("max_time", Value::Duration, Role::Sim),
    Row("shrink_time", Value::Duration, Role::Sim),
    Row("foreign_wait", Value::Duration, Role::Sim),
    Row("watchdog", Value::Duration, Role::Sim),
    Row("crate", Value::Path, Role::Library),
];

#[derive(Clone, Copy)]
struct Row(&'static str, Value, Role);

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
    Steering,
    /// Says whether a test is simulated.
    Mode,
    Library,
}

impl Row {
    fn suits(self, kind: Kind) -> bool {
        kind == Kind::Test || matches!(self.2, Role::Executor | Role::Library)
    }

    fn usage(self) -> String {
        let value = match self.1 {
            Value::None => "",
            Value::Number | Value::Count => " = N",
            Value::Duration => " = DURATION",
            Value::Path => " = \"path\"",
        };
        format!("`{}{value}`", self.0)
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
    /// Reads `tokens`. After an error the options before it are still set.
    pub fn read(&mut self, kind: Kind, tokens: TokenStream) -> Result<()> {
        let tokens: Vec<_> = tokens.into_iter().map(unwrapped).collect();
        for option in tokens.split(|token| is_punct(token, ',')) {
            match option {
                [] => {}
                [TokenTree::Ident(name), rest @ ..] => self.add(kind, name, rest)?,
                [other, ..] => return Err(Error::new(other.span(), expected(kind))),
            }
        }
        let needs_simulation = |given: &&Given| matches!(given.role, Role::Sim | Role::Steering);
        match self.0.iter().find(needs_simulation) {
            Some(Given { name, .. }) if self.has("real") => Err(Error::new(
                name.span(),
                format!("`{name}` is for the simulation, which `real` turns off; remove one"),
            )),
            _ => Ok(()),
        }
    }

    /// `rest` is what follows the name, up to the next comma.
    fn add(&mut self, kind: Kind, name: &Ident, rest: &[TokenTree]) -> Result<()> {
        let refuse = |message| Err(Error::new(name.span(), message));
        let Some(&row) = OPTIONS.iter().find(|row| name == row.0) else {
            return refuse(format!("unknown option `{name}`; {}", expected(kind)));
        };
        if !row.suits(kind) {
            return refuse(format!("`{name}` is for tests; {}", expected(kind)));
        }
        if self.has(row.0) {
            return refuse(format!("`{name}` is given twice"));
        }
        let value = match row.1 {
            Value::None => flag(name, rest)?,
            Value::Path => path(name, rest)?,
            value => expression(name, rest, value)?,
        };
        let (name, role) = (name.clone(), row.2);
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

    /// The path of runq-exec.
    pub fn library(&self) -> TokenStream {
        let given = self.get("crate").map(|given| given.value.clone());
        given.unwrap_or_else(|| {
            let name = Ident::new(&manifest::library_name(), Span::call_site());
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
    let rows = OPTIONS.iter().filter(|row| row.suits(kind));
    let mut usages: Vec<_> = rows.map(|row| row.usage()).collect();
    let last = usages.pop().unwrap_or_default();
    format!("expected {} or {last}", usages.join(", "))
}

/// Any expression will do, and the compiler checks its type. A literal is checked here.
fn expression(name: &Ident, rest: &[TokenTree], value: Value) -> Result<TokenStream> {
    let misuse = |span| {
        let (what, example) = match value {
            Value::Count => ("a whole number from 1 up", "1000"),
            Value::Duration => ("a `Duration`", "Duration::from_secs(30)"),
            _ => ("a whole number", "7"),
        };
        let message = format!("`{name}` takes {what}, as in `{name} = {example}`");
        Err(Error::new(span, message))
    };
    let suits = |literal: String| {
        let is_whole = literal.starts_with(|c: char| c.is_ascii_digit()) && !literal.contains('.');
        let is_zero = literal.chars().all(|c| "0_".contains(c));
        is_whole && (value == Value::Number || value == Value::Count && !is_zero)
    };
    match rest {
        [_, TokenTree::Literal(_), TokenTree::Ident(next), ..] if next != "as" => {
            Err(Error::new(next.span(), "expected `,`"))
        }
        [_, TokenTree::Literal(literal)] if !suits(literal.to_string()) => misuse(literal.span()),
        [_, sign, ..] if is_punct(sign, '-') => misuse(sign.span()),
        [equals, tokens @ ..] if is_punct(equals, '=') && !tokens.is_empty() => {
            Ok(tokens.iter().cloned().collect())
        }
        _ => misuse(name.span()),
    }
}

fn flag(name: &Ident, rest: &[TokenTree]) -> Result<TokenStream> {
    match rest {
        [] => Ok(TokenStream::new()),
        [TokenTree::Ident(next), ..] => Err(Error::new(next.span(), "expected `,`")),
        [other, ..] => Err(Error::new(other.span(), format!("`{name}` takes no value"))),
    }
}

fn path(name: &Ident, rest: &[TokenTree]) -> Result<TokenStream> {
    let misuse = |span| {
        Error::new(
            span,
            format!("expected a path in quotes: `{name} = \"some::path\"`"),
        )
    };
    let value = match rest {
        [equals, value] if is_punct(equals, '=') => value,
        _ => return Err(misuse(rest.last().map_or(name.span(), TokenTree::span))),
    };
    let text = value.to_string();
    let quoted = text
        .strip_prefix('"')
        .and_then(|text| text.strip_suffix('"'));
    let is_path = |text: &&str| {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_#".contains(c))
        };
        text.trim()
            .trim_start_matches("::")
            .split("::")
            .map(str::trim)
            .all(is_name)
    };
    let path = quoted
        .filter(is_path)
        .and_then(|text| text.parse::<TokenStream>().ok());
    let point_at_value = |mut token: TokenTree| {
        token.set_span(value.span());
        token
    };
    Ok(path
        .ok_or_else(|| misuse(value.span()))?
        .into_iter()
        .map(point_at_value)
        .collect())
}
