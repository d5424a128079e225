//! What the source says around one place in a file. This reads tokens, so it sees into macros too.

use proc_macro2::{Delimiter, LineColumn, Spacing, TokenStream, TokenTree};

/// What begins an item or a statement that may have a comma between angle brackets.
const DECLARATIONS: [&str; 6] = ["const", "fn", "impl", "let", "static", "trait"];
/// The methods whose closure is given an error.
const HANDLERS: [&str; 3] = ["map_err", "or_else", "unwrap_or_else"];

#[derive(Default)]
pub struct Place {
    /// At each depth of brackets, outermost first, how the item, statement or arm that holds it begins.
    leads: Vec<Vec<TokenTree>>,
    /// What follows from the place on, within the innermost brackets.
    rest: Vec<TokenTree>,
}

/// What a place calls.
pub enum Callee {
    /// A function or a method, with the text of its arguments.
    Function(String, String),
    Macro(String),
}

impl Place {
    /// `line` and `column` count from 1, as those of a panic do.
    pub fn find(source: &str, line: usize, column: usize) -> Option<Self> {
        let column = column.checked_sub(1)?;
        let mut place = Self::default();
        place.descend(source.parse().ok()?, LineColumn { line, column });
        Some(place)
    }

    fn descend(&mut self, tokens: TokenStream, at: LineColumn) {
        let (mut tokens, mut lead) = (tokens.into_iter().peekable(), Vec::new());
        while let Some(token) = tokens.next_if(|it| it.span().end() <= at) {
            let is_last = match &token {
                TokenTree::Punct(sign) if sign.as_char() == ',' => {
                    !has_any(&words(&lead), &DECLARATIONS)
                }
                TokenTree::Punct(sign) => sign.as_char() == ';',
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    !matches!(tokens.peek(), Some(TokenTree::Ident(it)) if it == "else")
                }
                _ => false,
            };
            lead.push(token);
            if is_last {
                lead.clear();
            } else if matches!(&lead[..], [_, TokenTree::Punct(it), TokenTree::Group(_)] if it.as_char() == '!')
                && words(&lead)[0] == "#"
            {
                // An inner attribute holds for all that follows.
                self.leads.push(std::mem::take(&mut lead));
            }
        }
        self.leads.push(lead);
        match tokens.peek() {
            Some(TokenTree::Group(it)) if it.span().start() < at => self.descend(it.stream(), at),
            _ => self.rest = tokens.collect(),
        }
    }

    /// Those of everything that holds the place, without their spaces.
    pub fn attributes(&self) -> impl Iterator<Item = String> {
        let pairs = self.leads.iter().flat_map(|lead| lead.windows(2));
        pairs.filter_map(|pair| match pair {
            [TokenTree::Punct(sign), TokenTree::Group(group)]
                if "#!".contains(sign.as_char()) && group.delimiter() == Delimiter::Bracket =>
            {
                Some(group.stream().to_string().replace(' ', ""))
            }
            _ => None,
        })
    }

    pub fn callee(&self) -> Option<Callee> {
        let mut name = None;
        for token in &self.rest {
            match token {
                TokenTree::Ident(it) => name = Some(it.to_string()),
                TokenTree::Punct(it) if it.as_char() == ':' => {}
                TokenTree::Punct(it) if it.as_char() == '!' => return name.map(Callee::Macro),
                TokenTree::Group(it) => return Some(Callee::Function(name?, it.to_string())),
                _ => break,
            }
        }
        None
    }

    /// Whether the nearest branch on the way to it is one that only an `Err` takes.
    pub fn handles_error(&self) -> bool {
        let mut branches = self.leads.iter().rev();
        branches.find_map(|lead| is_for_error(&words(lead))) == Some(true)
    }
}

/// `None` if the words have no branch.
fn is_for_error(words: &[String]) -> Option<bool> {
    if HANDLERS.contains(&&**words.last()?) {
        return Some(true);
    }
    let is_branch = |it: &String| ["=>", "else", "if"].contains(&&**it);
    let (before, after) = words.split_at(words.iter().rposition(is_branch)?);
    Some(match &*after[0] {
        "=>" => has_any(before, &["Err"]),
        "if" => has_any(after, &["Err", "is_err"]),
        // What `Ok(Some(_))` leaves includes data that was lost.
        _ => has_any(before, &["is_ok"]) || before.windows(2).any(|it| it == ["Ok", "="]),
    })
}

/// Of what is in brackets, only a variant or a literal that begins a pattern is kept.
fn words(tokens: &[TokenTree]) -> Vec<String> {
    let (mut words, mut is_joined) = (Vec::<String>::new(), false);
    for token in tokens {
        match (token, words.last_mut()) {
            (TokenTree::Punct(sign), Some(last)) if is_joined && last == "=" => {
                last.push(sign.as_char());
            }
            (TokenTree::Group(group), Some(last)) if last.starts_with(char::is_uppercase) => {
                words.extend(match group.stream().into_iter().next() {
                    Some(TokenTree::Ident(it)) => {
                        Some(it.to_string()).filter(|it| it.starts_with(char::is_uppercase))
                    }
                    Some(TokenTree::Literal(it)) => Some(it.to_string()),
                    _ => None,
                });
            }
            (TokenTree::Group(_), _) => {}
            _ => words.push(token.to_string()),
        }
        is_joined = matches!(token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
    }
    words
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|it| wanted.contains(&&**it))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn handles_error(body: &str) -> bool {
        let source = format!("fn test() {{ {body} }}");
        let place = Place::find(&source, 1, 1 + source.find("panic!").unwrap());
        place.unwrap().handles_error()
    }

    #[test]
    fn a_panic_handles_an_error_only_if_its_nearest_branch_does() {
        for body in [
            "match save() { Ok(()) => {} Err(error) => { log(); panic!() } }",
            "match save() { Ok(Ok(())) => (), Ok(Err(_)) => panic!() }",
            "if let Err(_) = save() { panic!() }",
            "if save().is_err() { panic!() }",
            "if save().is_ok() { log() } else { panic!() }",
            "let Ok(()) = save() else { panic!() };",
            "save().unwrap_or_else(|_| panic!());",
        ] {
            assert!(handles_error(body), "{body}");
        }
        for body in [
            "match save() { Err(_) => {} Ok(()) => if is_lost() { panic!() } }",
            "match save() { Err(_) => (), _ => panic!() }",
            "if let Err(_) = save() { if is_torn() { panic!() } }",
            "if let Err(_) = save() { return } panic!()",
            "if save().is_err() { log() } else { panic!() }",
            "let Ok(Some(_)) = load() else { panic!() };",
            "let Ok(7) = load() else { panic!() };",
        ] {
            assert!(!handles_error(body), "{body}");
        }
    }
}
