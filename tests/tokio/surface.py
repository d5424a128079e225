"""Turns rustdoc's JSON into a set of lines, one for each fact of a public API.

Two crates that a caller cannot tell apart give the same lines. So types have their public paths,
type parameters are numbered, bounds are sorted, and lifetimes other than 'static are left out.
"""

from collections import deque

# Auto traits that stable Rust cannot name, and a destructor, which no caller can see.
UNSEEN_TRAITS = {"Freeze", "UnsafeUnpin", "StructuralPartialEq", "TrivialClone", "Drop"}
STD = {"std", "core", "alloc"}
ALIASES = {
    "std::io::error::Result": "Result<{}, std::io::error::Error>",
    "core::fmt::Result": "Result<(), core::fmt::Error>",
    "std::os::fd::raw::RawFd": "i32",
    "std::os::raw::c_int": "i32",
    "core::ffi::primitives::c_int": "i32",
}
PRELUDE = {"core::result::Result": "Result", "core::option::Option": "Option"}


def only(tagged):
    """The tag and the content of a Rust enum."""
    return next(iter(tagged.items())) if isinstance(tagged, dict) else (tagged, None)


def is_hidden(item):
    return {"other": "#[doc(hidden)]"} in item["attrs"]


class Crate:
    def __init__(self, json):
        self.items = {int(id): item for id, item in json["index"].items()}
        self.paths = {int(id): (tuple(it["path"]), it["kind"]) for id, it in json["paths"].items()}
        self.ids = {path: id for id, path in self.paths.items() if id in self.items}
        self.root = json["root"]
        self.name = self.items[self.root]["name"]


class Surface:
    """The API of the first crate, which may re-export from the others."""

    def __init__(self, *jsons):
        crates = [Crate(json) for json in jsons]
        self.crates = {crate.name: crate for crate in crates}
        self.public = {}
        found = list(self.walk(crates[0]))
        self.lines = set()
        for path, crate, id in found:
            name = self.public[crate, id] if id in crate.items else None
            if name == path or name and "function" in crate.items[id]["inner"]:
                self.lines.update(Printer(self, crate).item(path, crate.items[id]))
            else:
                self.lines.add(f"use {path} = {Printer(self, crate).name(id)}")

    def locate(self, crate, id):
        """The crate that defines an item, if we have it, and the item's id there."""
        if id not in crate.items and id in crate.paths:
            path = crate.paths[id]
            if (home := self.crates.get(path[0][0])) and path in home.ids:
                return home, home.ids[path]
        return crate, id

    def members(self, crate, module):
        named, globbed = {}, {}
        for id in crate.items[module]["inner"]["module"]["items"]:
            item = crate.items[id]
            name, use = item["name"], item["inner"].get("use")
            home, id = self.locate(crate, use["id"] if use else id)
            # A hidden alias keeps an old name working.
            if is_hidden(item) and "type_alias" not in home.items.get(id, item)["inner"]:
                continue
            if use and use["is_glob"]:
                globbed |= self.members(home, id)
            elif id in home.items or id in home.paths:
                kind = only(home.items[id]["inner"])[0] if id in home.items else home.paths[id][1]
                is_value = kind in ("function", "macro", "proc_attribute")
                named[use["name"] if use else name, is_value and kind] = home, id
        return globbed | named

    def walk(self, root):
        """Breadth first and in order, so that an item's name is its shortest path."""
        modules = deque([(root.name, root, root.root)])
        while modules:
            prefix, crate, module = modules.popleft()
            members = self.members(crate, module).items()
            for (name, _), (home, id) in sorted(members, key=lambda it: it[0][0]):
                path = f"{prefix}::{name}"
                self.public.setdefault((home, id), path)
                if id in home.items and "module" in home.items[id]["inner"]:
                    modules.append((path, home, id))
                yield path, home, id


class Printer:
    """Prints the items of one crate, with some type parameters in scope."""

    def __init__(self, surface, crate, scope=None, bounded=frozenset()):
        self.surface, self.crate, self.scope, self.bounded = surface, crate, scope or {}, bounded

    def enter(self, generics):
        """Returns a printer with these parameters too, their list, and their `where` clause."""
        params = [it for it in generics["params"] if "lifetime" not in it["kind"]]
        params = [it for it in params if not only(it["kind"])[1].get("is_synthetic")]
        count = len(self.scope.keys() - {"Self"})
        names = {it["name"]: f"T{count + index}" for index, it in enumerate(params)}
        inner = Printer(self.surface, self.crate, self.scope | names)
        bounded = [({"generic": it["name"]}, only(it["kind"])[1].get("bounds", [])) for it in params]
        predicates = [it.get("bound_predicate") for it in generics["where_predicates"]]
        bounded += [(it["type"], it["bounds"]) for it in predicates if it]
        bounds = {f"{inner.type(type)}: {it}" for type, list in bounded for it in inner.bounds(list)}
        # A method may repeat a bound of its `impl`.
        bounds, inner.bounded = bounds - self.bounded, bounds | self.bounded
        listed = f"<{', '.join(names.values())}>" if names else ""
        return inner, listed, f" where {'; '.join(sorted(bounds))}" if bounds else ""

    def item(self, path, item):
        kind, it = only(item["inner"])
        if "non_exhaustive" in item["attrs"]:
            yield f"non_exhaustive {path}"
        match kind:
            case "function":
                yield self.function(path, it)
            case "struct" | "enum" | "trait":
                inner, params, bounds = self.enter(it["generics"])
                parents = "".join(f" + {bound}" for bound in inner.bounds(it.get("bounds", [])))
                yield f"{kind} {path}{params}{parents}{bounds}"
                yield from inner.children(path, it.get("variants", it.get("items", fields(it))))
                for id in it.get("impls", it.get("implementations")):
                    yield from self.impl(self.crate.items[id]["inner"]["impl"], kind == "trait")
            case "variant":
                yield f"variant {path}"
                yield from self.children(path, fields(it))
            case "struct_field":
                yield f"field {path}: {self.type(it)}"
            case "constant" | "static" | "assoc_const" | "assoc_type" | "type_alias":
                yield f"{kind} {path}: {self.type(it['type']) if it['type'] else '_'}"
            case _:
                yield f"{kind} {path}"

    def children(self, path, ids):
        for child in (self.crate.items[id] for id in ids if id is not None):
            # Releases hide the methods that they deprecate, and callers still use them.
            if not is_hidden(child) or "function" in child["inner"]:
                yield from self.item(f"{path}::{child['name']}", child)

    def impl(self, impl, is_listed_by_trait):
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        inner, _, bounds = self.enter(impl["generics"])
        type = inner.scope["Self"] = inner.type(impl["for"])
        if not impl["trait"]:
            for line in inner.children(type, impl["items"]):
                yield line + bounds.replace(" where", " in impl where")
        elif impl["trait"]["path"].split("::")[-1] not in UNSEEN_TRAITS:
            trait = inner.path(impl["trait"])
            if "private::" in trait or is_listed_by_trait and "private::" in type:
                return
            yield f"impl {trait} for {type}{bounds}"
            types = [it for it in impl["items"] if "assoc_type" in self.crate.items[it]["inner"]]
            yield from inner.children(f"<{type} as {trait}>", types)

    def function(self, path, function):
        inner, params, bounds = self.enter(function["generics"])
        words = [it for it in ("const", "async", "unsafe") if function["header"][f"is_{it}"]]
        return f"{' '.join([*words, 'fn'])} {path}{params}{inner.signature(function['sig'])}{bounds}"

    def signature(self, sig):
        inputs = ["self: " * (name == "self") + self.type(type) for name, type in sig["inputs"]]
        return f"({', '.join(inputs)}) -> {self.type(sig['output'])}"

    def bounds(self, bounds):
        traits = [it["trait_bound"] for it in bounds if "trait_bound" in it]
        names = ["?" * (it["modifier"] == "maybe") + self.path(it["trait"]) for it in traits]
        return sorted(names + ["'static"] * ({"outlives": "'static"} in bounds))

    def name(self, id):
        crate, id = self.surface.locate(self.crate, id)
        if id in crate.items and (crate, id) in self.surface.public:
            return self.surface.public[crate, id]
        path = crate.paths[id][0] if id in crate.paths else (crate.name, "hidden")
        if path[0] in self.surface.crates:
            return f"private::{path[-1]}"
        name = "::".join(path)
        # Other crates may move an item between releases.
        return PRELUDE.get(name, name) if path[0] in STD else f"{path[0]}::{path[-1]}"

    def path(self, path):
        crate, id = self.surface.locate(self.crate, path["id"])
        kind, args = only(path["args"])
        if kind == "parenthesized":
            inputs = ", ".join(map(self.type, args["inputs"]))
            return f"{self.name(path['id'])}({inputs}) -> {self.type(args['output'])}"
        args = args or {"args": [], "constraints": []}
        listed = [self.type(it["type"]) for it in args["args"] if "type" in it]
        if alias := crate.items.get(id, {}).get("inner", {}).get("type_alias"):
            names = [it["name"] for it in alias["generics"]["params"] if "type" in it["kind"]]
            return Printer(self.surface, crate, dict(zip(names, listed))).type(alias["type"])
        for it in args["constraints"]:
            kind, term = only(it["binding"])
            value = self.type(term["type"]) if kind == "equality" else " + ".join(self.bounds(term))
            listed.append(f"{it['name']} = {value}")
        name, listed = self.name(path["id"]), ", ".join(listed)
        if name in ALIASES:
            return ALIASES[name].format(listed)
        return f"{name}<{listed}>" if listed else name

    def type(self, type):
        kind, it = only(type or {"tuple": []})
        match kind:
            case "resolved_path":
                return self.path(it)
            case "generic":
                return self.scope.get(it, it)
            case "primitive":
                return it
            case "tuple":
                return f"({', '.join(map(self.type, it))})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref" | "raw_pointer":
                lifetime = "'static " * (it.get("lifetime") == "'static")
                sigil = "&" if kind == "borrowed_ref" else "*"
                return f"{sigil}{lifetime}{'mut ' * it['is_mutable']}{self.type(it['type'])}"
            case "impl_trait":
                return f"impl {' + '.join(self.bounds(it))}"
            case "dyn_trait":
                return f"dyn {' + '.join(sorted(self.path(one['trait']) for one in it['traits']))}"
            case "function_pointer":
                return f"fn{self.signature(it['sig'])}"
            case "qualified_path":
                return f"{self.type(it['self_type'])}::{it['name']}"
        raise SystemExit(f"rustdoc gave a kind of type that this check does not know: {kind}")


def fields(struct_or_variant):
    _, shape = only(struct_or_variant.get("kind"))
    return shape["fields"] if isinstance(shape, dict) else shape or []
