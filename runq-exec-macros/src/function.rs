//! Cuts a function into the parts that an attribute needs. The compiler has checked its syntax.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

pub struct Function {
    /// Each is `#` and its brackets.
    pub attributes: Vec<[TokenTree; 2]>,
    /// From the visibility to the `where` clause, without `async`.
    pub signature: Vec<TokenTree>,
    /// How many of the signature's tokens come before `fn`.
    pub qualifiers: usize,
    pub name: Ident,
    /// The first generic or other parameter.
    pub parameter: Option<Span>,
    pub is_async: bool,
    pub keyword: Span,
    /// The type after the arrow, or nothing.
    pub output: Vec<TokenTree>,
    pub braces: Span,
    pub inner_attributes: Vec<TokenTree>,
    pub statements: Vec<TokenTree>,
}

impl Function {
    /// `None` if `item` is not a function with a body.
    pub fn parse(item: TokenStream) -> Option<Self> {
        let mut signature: Vec<_> = item.into_iter().collect();
        let body = braces(unwrapped(signature.pop()?))?;
        let mut attributes = Vec::new();
        while is_punct(signature.first()?, '#') {
            attributes.push([signature.remove(0), signature.remove(0)]);
        }

        let keyword = signature.iter().position(|token| is_word(token, "fn"))?;
        let [fn_token, TokenTree::Ident(name), after_name @ ..] = &signature[keyword..] else {
            return None;
        };
        let (fn_span, output) = (fn_token.span(), output(after_name)?);
        let name = name.clone();
        let parameter = match after_name.first()? {
            TokenTree::Group(group) => group.stream().into_iter().next().map(|it| it.span()),
            generics => Some(generics.span()),
        };
        let asyncness = signature[..keyword]
            .iter()
            .position(|token| is_word(token, "async"));
        let is_async = asyncness.map(|index| signature.remove(index)).is_some();

        let mut inner_attributes: Vec<_> = body.stream().into_iter().collect();
        let is_inner =
            |tokens: &&[TokenTree]| is_punct(&tokens[0], '#') && is_punct(&tokens[1], '!');
        let count = inner_attributes
            .chunks_exact(3)
            .take_while(is_inner)
            .count();
        let statements = inner_attributes.split_off(3 * count);

        Some(Function {
            attributes,
            signature,
            qualifiers: keyword - usize::from(is_async),
            name,
            parameter,
            is_async,
            keyword: fn_span,
            output,
            braces: body.span(),
            inner_attributes,
            statements,
        })
    }

    /// Whether it has the attribute `word`, with or without arguments.
    pub fn is_marked(&self, word: &str) -> bool {
        (self.attributes.iter()).any(|[_, brackets]| is_word(&first_word(brackets.clone()), word))
    }
}

/// Looks inside brackets, and inside the invisible group around a `meta` fragment.
fn first_word(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group) => group.stream().into_iter().next().map_or(token, first_word),
        _ => token,
    }
}

/// The return type, from the tokens after a function's name.
fn output(tokens: &[TokenTree]) -> Option<Vec<TokenTree>> {
    // The generics may hold parentheses and arrows of their own, as in `<F: Fn() -> u8>`.
    let (mut depth, mut after_dash) = (0, false);
    let parameters = tokens.iter().position(|token| {
        if is_punct(token, '<') {
            depth += 1;
        } else if is_punct(token, '>') && !after_dash {
            depth -= 1;
        }
        after_dash = is_punct(token, '-');
        depth == 0 && matches!(token, TokenTree::Group(_))
    })?;
    let arrow_and_type = tokens[parameters + 1..]
        .iter()
        .take_while(|token| !is_word(token, "where"));
    Some(arrow_and_type.skip(2).cloned().map(unwrapped).collect())
}

fn braces(token: TokenTree) -> Option<Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

/// A lone token without the invisible group that `macro_rules!` puts around a fragment.
pub fn unwrapped(token: TokenTree) -> TokenTree {
    if let TokenTree::Group(group) = &token
        && group.delimiter() == Delimiter::None
        && let Ok([only]) = <[_; 1]>::try_from(Vec::from_iter(group.stream()))
    {
        return unwrapped(only);
    }
    token
}

pub fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}
