//! Which file of a crate uses what another defines.
//!
//! A `mod` line or a re-export is no import, and a path through a re-export leads to the file that
//! defines the item. Every `cfg` counts as on, except `test`. Method calls are not followed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree, Visibility};

/// The names in a path.
type Names = Vec<String>;

/// One body of a module. A module whose file depends on a `cfg` has several.
#[derive(Default)]
struct Body {
    file: PathBuf,
    defined: BTreeSet<String>,
    /// What each `use` binds. A glob binds `*`.
    bound: Vec<(String, Names)>,
    mentioned: BTreeSet<Names>,
    submodules: Vec<ItemMod>,
}

/// Each pair of an importing file and an imported one, in the crate that starts at `root`.
pub fn imports(root: &Path) -> BTreeSet<(PathBuf, PathBuf)> {
    let mut modules = Modules::default();
    modules.read_file(&[], root, true);
    let mut imports = BTreeSet::new();
    for (module, bodies) in &modules.0 {
        for body in bodies {
            let is_own = |path: &&Names| body.defined.contains(&path[0]);
            for path in body.mentioned.iter().filter(|path| !is_own(path)) {
                let files = modules.resolve(module, path, &mut Vec::new());
                let others = files.into_iter().filter(|file| *file != body.file);
                imports.extend(others.map(|file| (body.file.clone(), file)));
            }
        }
    }
    imports
}

#[derive(Default)]
struct Modules(BTreeMap<Names, Vec<Body>>);

impl Modules {
    /// `owns_folder` says whether its submodules are beside it, rather than in a folder of its name.
    fn read_file(&mut self, module: &[String], file: &Path, owns_folder: bool) {
        let file = (file.canonicalize()).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let syntax = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap();
        let folder = match owns_folder {
            true => file.parent().unwrap().to_owned(),
            false => file.with_extension(""),
        };
        self.read_items(module, &file, &folder, &syntax.items);
    }

    fn read_items(&mut self, module: &[String], file: &Path, folder: &Path, items: &[Item]) {
        let mut body = Body {
            file: file.to_owned(),
            ..Body::default()
        };
        for item in items {
            body.defined.extend(name_of(item));
            body.visit_item(item);
        }
        for submodule in std::mem::take(&mut body.submodules) {
            let name = submodule.ident.to_string();
            let (child, below) = (joined(module, &name), folder.join(&name));
            if let Some((_, items)) = &submodule.content {
                self.read_items(&child, file, &below, items);
                continue;
            }
            for path in submodule.attrs.iter().filter_map(path_option) {
                self.read_file(&child, &file.with_file_name(path), true);
            }
            for (usual, owns_folder) in [
                (below.join("mod.rs"), true),
                (below.with_extension("rs"), false),
            ] {
                if usual.exists() {
                    self.read_file(&child, &usual, owns_folder);
                }
            }
            assert!(self.0.contains_key(&child), "no file for {child:?}");
        }
        self.0.entry(module.to_vec()).or_default().push(body);
    }

    /// The files that define the item which `path` names in `module`. There are none for a module,
    /// a local name or another crate's. `open` holds the lookups under way, as they can loop.
    fn resolve(&self, module: &[String], path: &[String], open: &mut Vec<Names>) -> Vec<PathBuf> {
        let Some((first, rest)) = path.split_first() else {
            return Vec::new();
        };
        let child = joined(module, first);
        match first.as_str() {
            "crate" => return self.resolve(&[], rest, open),
            "self" => return self.resolve(module, rest, open),
            "super" => return self.resolve(&module[..module.len() - 1], rest, open),
            _ if !rest.is_empty() && self.0.contains_key(&child) => {
                return self.resolve(&child, rest, open);
            }
            _ if open.contains(&child) => return Vec::new(),
            _ => open.push(child),
        }
        let mut files = Vec::new();
        for body in &self.0[module] {
            if body.defined.contains(first) {
                files.push(body.file.clone());
                continue;
            }
            let is_bound = body.bound.iter().any(|(name, _)| name == first);
            let (wanted, tail) = if is_bound {
                (&**first, rest)
            } else {
                ("*", path)
            };
            for (_, target) in body.bound.iter().filter(|(name, _)| name == wanted) {
                // Only a glob of this crate's can lead to one of its files.
                if is_bound || self.starts_here(module, &target[0]) {
                    files.extend(self.resolve(module, &[target, tail].concat(), open));
                }
            }
        }
        open.pop();
        files
    }

    fn starts_here(&self, module: &[String], name: &str) -> bool {
        ["crate", "self", "super"].contains(&name) || self.0.contains_key(&joined(module, name))
    }
}

impl Body {
    fn read_use(&mut self, prefix: &[String], tree: &UseTree, is_import: bool) {
        let (original, name) = match tree {
            UseTree::Path(it) => {
                return self.read_use(&joined(prefix, &it.ident), &it.tree, is_import);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|it| self.read_use(prefix, it, is_import));
            }
            UseTree::Glob(_) => return self.bound.push(("*".into(), prefix.to_vec())),
            UseTree::Name(it) if it.ident == "self" => {
                let name = prefix.last().unwrap().clone();
                return self.bound.push((name, prefix.to_vec()));
            }
            UseTree::Name(it) => (&it.ident, &it.ident),
            UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        let target = joined(prefix, original);
        if is_import {
            self.mentioned.insert(target.clone());
        }
        self.bound.push((name.to_string(), target));
    }

    /// Finds the paths in a macro's tokens, except after `.` or `$`.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut punctuation, mut counts) = (Names::new(), String::new(), false);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) => {
                    punctuation.push(punct.as_char());
                    continue;
                }
                TokenTree::Ident(name) if punctuation == "::" => path.push(name.to_string()),
                TokenTree::Ident(name) => {
                    let ended = std::mem::replace(&mut path, vec![name.to_string()]);
                    self.mentioned.extend(counts.then_some(ended));
                    counts = !punctuation.ends_with(['.', '$', ':']) || punctuation == ":";
                }
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }
        self.mentioned.extend(counts.then_some(path));
    }
}

impl Visit<'_> for Body {
    fn visit_item_mod(&mut self, module: &ItemMod) {
        let is_for_tests = |attribute: &Attribute| {
            let list = attribute.meta.require_list();
            let words = list.map(|list| list.tokens.to_string()).unwrap_or_default();
            let mut words = words.split(|c: char| !c.is_alphanumeric() && c != '_');
            attribute.path().is_ident("cfg") && words.any(|word| word == "test")
        };
        if !module.attrs.iter().any(is_for_tests) {
            self.submodules.push(module.clone());
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.read_use(&[], &item.tree, matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|it| it.ident.to_string());
        self.mentioned.insert(names.collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }

    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn joined(path: &[String], name: impl ToString) -> Names {
    [path, &[name.to_string()]].concat()
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        // A `macro_rules!`, or a thread-local.
        Item::Macro(it) => {
            let mut words = it.mac.tokens.clone().into_iter().map(|it| it.to_string());
            let declared = || words.find(|word| word == "static").and(words.next());
            return it.ident.as_ref().map(ToString::to_string).or_else(declared);
        }
        _ => return None,
    };
    Some(name.to_string())
}

/// The file in `#[path = "file"]` or `#[cfg_attr(.., path = "file")]`.
fn path_option(attribute: &Attribute) -> Option<String> {
    let text = quote::ToTokens::to_token_stream(&attribute.meta).to_string();
    let (_, rest) = (text.split_once("path = \"")).filter(|_| !attribute.path().is_ident("doc"))?;
    Some(rest.split('"').next()?.to_owned())
}
