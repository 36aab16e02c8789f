//! Expressions to values: literals, and the names that they refer to.

use alloy_host_syntax::{Expr, ExprKind, Ident, Location, Path, Span};

use super::{
    ComponentId, ComponentKind, Config, Fault, FaultKind, Kind, Member, ModuleId, ModuleKind,
    Reference, Target, Value,
};
use crate::catalogue::{self, Type};

/// Evaluates the expressions of one component, and records what they refer to.
pub(super) struct Evaluator<'c, 'a> {
    pub config: &'c mut Config<'a>,
    pub module: ModuleId,
    pub component: ComponentId,
    pub file: u32,
}

/// Stands for a value that is unknown, or whose fault is already recorded.
pub(super) const ANY: Kind = Kind::Dynamic(Type::Any);

impl<'a> Evaluator<'_, 'a> {
    pub fn at(&self, span: Span) -> Location {
        Location { file: self.file, span }
    }

    #[cold]
    pub fn fault(
        &mut self,
        kind: FaultKind,
        span: Span,
        message: String,
        help: impl Into<String>,
    ) -> Kind<'a> {
        self.config.faults.push(Fault { kind, at: self.at(span), message, help: help.into() });
        ANY
    }

    pub fn value(&mut self, expr: &'a Expr<'a>) -> Value<'a> {
        let kind = match &expr.kind {
            ExprKind::Null => Kind::Null,
            ExprKind::Bool(flag) => Kind::Bool(*flag),
            ExprKind::Number(number) => Kind::Number(number.value()),
            ExprKind::String(text) => Kind::String(text.value()),
            ExprKind::Path(path) => self.path(path),
            ExprKind::Array(items) => {
                Kind::List(items.iter().map(|item| self.value(item)).collect())
            }
            ExprKind::Object(fields) => {
                let members = fields
                    .iter()
                    .map(|field| Member { key: field.key, value: self.value(&field.value) });
                Kind::Object(members.collect())
            }
            ExprKind::Access { value, name } => {
                let value = self.value(value);
                self.access(value, *name)
            }
            ExprKind::Index { value, index, .. } => self.index(value, index),
            ExprKind::Call { callee, arguments, .. } => self.call(expr.span, callee, arguments),
            ExprKind::Unary { operator, value } => self.unary(*operator, value),
            ExprKind::Binary { first, rest } => self.binary(first, rest),
            ExprKind::Paren(inner) => return self.value(inner),
            ExprKind::Error => ANY,
        };
        Value { kind, at: self.at(expr.span), expr }
    }

    /// Resolves a name, and records the reference. The count is of the words that name the target.
    pub fn refer(&mut self, path: &'a Path<'a>) -> (Target<'a>, usize) {
        let (target, words) = self.resolve(path);
        self.config.references.push(Reference {
            at: self.at(path.span),
            path,
            from: self.component,
            target,
        });
        (target, words)
    }

    fn path(&mut self, path: &'a Path<'a>) -> Kind<'a> {
        let (target, words) = self.refer(path);
        let kind = match target {
            Target::Component { id, export: Some(export) } => Kind::Export {
                component: id,
                name: export.text,
                ty: self.export_type(id, export.text),
            },
            Target::Unresolved if self.config.options.partial => {
                let named = catalogue::split_reference(path.as_str());
                let export = named.and_then(|(entry, _, export)| entry.export(export)?.ty());
                return export.map_or(ANY, |ty| Kind::Dynamic(*ty));
            }
            Target::Component { export: None, .. } | Target::Unresolved => ANY,
            Target::Function(function) if function.constant => Kind::Dynamic(function.result),
            Target::Function(function) => {
                let message = format!("`{}` is a function, and is not called", function.name);
                self.fault(
                    FaultKind::Call,
                    path.span,
                    message,
                    format!("write `{}(...)`", function.name),
                )
            }
            Target::Variable if path.as_str() == "module_path" => self.module_path(),
            Target::Variable => ANY,
        };
        let is_whole = matches!(target, Target::Component { export: Some(export), .. } if export.span.end == path.span.end);
        match kind {
            Kind::Export { ty, .. } | Kind::Dynamic(ty) if !is_whole => {
                let rest = path.segments().skip(words).collect::<Vec<_>>();
                rest.into_iter().fold(Kind::Dynamic(ty), |kind, name| match kind {
                    Kind::Dynamic(ty) => self.member_of(ty, name),
                    known => known,
                })
            }
            whole => whole,
        }
    }

    fn module_path(&self) -> Kind<'a> {
        let file = self.config.files().get(self.file as usize);
        match file {
            Some(file) if self.config.options.planned.is_some() => {
                Kind::String(super::files::directory_of(file.name).to_string_lossy())
            }
            _ => Kind::Dynamic(Type::String),
        }
    }

    fn resolve(&self, path: &'a Path<'a>) -> (Target<'a>, usize) {
        let name = path.as_str();
        let first = || name.split('.').next().unwrap_or(name);
        let (mut scope, mut sees_components) = (Some(self.module), true);
        while let Some(module) = scope {
            if sees_components && let Some((id, words, bytes)) = self.find_prefix(module, name) {
                return (
                    Target::Component { id, export: word_after(path, words, bytes) },
                    words + 1,
                );
            }
            let data = &self.config.modules[module.0 as usize];
            // A template sees all that its `foreach` does, and passes that on to its declares.
            sees_components = matches!(data.kind, ModuleKind::Template(_));
            if sees_components && data.variable.is_none_or(|variable| variable == first()) {
                return (Target::Variable, 1);
            }
            scope = self.config.parent_of(module);
        }
        let two_words = name.match_indices('.').nth(1).map_or(name, |(dot, _)| &name[..dot]);
        if let Some(function) = catalogue::function(two_words) {
            return (Target::Function(function), 2);
        }
        let from_fleet = self.config.options.module
            && matches!(two_words, "argument.attributes" | "argument.pipeline_exports");
        let is_namespace = name == first() && catalogue::is_standard_word(name);
        let is_variable = from_fleet || is_namespace || name == "module_path";
        (if is_variable { Target::Variable } else { Target::Unresolved }, 1)
    }

    /// The component whose id is the shortest prefix of a name, and that prefix in words and bytes.
    fn find_prefix(&self, module: ModuleId, name: &str) -> Option<(ComponentId, usize, usize)> {
        /// Longer than any real component's id, and keeps a name of many words from costing much.
        const MAX_WORDS: usize = 8;
        let (mut words, mut last_dot) = (0, None);
        for end in memchr::memchr_iter(b'.', name.as_bytes()).chain([name.len()]).take(MAX_WORDS) {
            words += 1;
            if self.config.id_lengths >> (end % 64) & 1 == 1 {
                let (front, last) =
                    last_dot.map_or((&name[..end], ""), |dot| (&name[..dot], &name[dot + 1..end]));
                if let Some(id) = self.config.find(module, front, last) {
                    return Some((id, words, end));
                }
            }
            last_dot = Some(end);
        }
        None
    }

    fn export_type(&self, id: ComponentId, export: &str) -> Type {
        let component = &self.config.components[id.index()];
        match component.kind {
            ComponentKind::Builtin(entry) if component.syntax.label.is_some() => {
                let ty = entry
                    .export(export)
                    .and_then(|export| export.ty())
                    .copied()
                    .unwrap_or(Type::Any);
                // A valid block of these kinds has few attributes.
                let flag = || {
                    component
                        .syntax
                        .attributes()
                        .take(32)
                        .find(|flag| flag.name.text == "is_secret")
                };
                match ty {
                    Type::Map(_) if entry.name == "remote.kubernetes.secret" => {
                        Type::Map(&Type::Secret)
                    }
                    Type::OptionalSecret
                        if flag().is_some_and(|flag| {
                            matches!(flag.value.kind, ExprKind::Bool(true))
                        }) =>
                    {
                        Type::Secret
                    }
                    _ => ty,
                }
            }
            ComponentKind::Custom(Some(body)) => {
                let export = self.config.find(body, "export", export);
                export.map_or(Type::Any, |id| self.config.components[id.index()].exported)
            }
            _ => Type::Any,
        }
    }

    fn access(&mut self, value: Value<'a>, name: Ident<'a>) -> Kind<'a> {
        let Kind::Object(members) = value.kind else { return self.member_of(value.ty(), name) };
        match members.into_iter().rfind(|member| member.key.text == name.text) {
            Some(member) => member.value.kind,
            None => {
                let message = format!("the object has no key `{}`", name.text);
                self.fault(FaultKind::Operator, name.span, message, "use a key that it has")
            }
        }
    }

    fn member_of(&mut self, ty: Type, name: Ident<'a>) -> Kind<'a> {
        match ty {
            Type::Map(inner) => Kind::Dynamic(*inner),
            Type::Target => Kind::Dynamic(Type::String),
            Type::Any | Type::Unknown | Type::Object(_) => ANY,
            _ => {
                let help = match ty {
                    Type::List(_) => format!("take one item first, as in `[0].{}`", name.text),
                    _ => format!("remove `.{}`", name.text),
                };
                let message = format!("a value of type {ty} has no field `{}`", name.text);
                self.fault(FaultKind::Operator, name.span, message, help)
            }
        }
    }
}

/// The word that follows a prefix of a path. It is most often the last, which needs no search.
fn word_after<'a>(path: &'a Path<'a>, words: usize, bytes: usize) -> Option<Ident<'a>> {
    let text = path.as_str().get(bytes + 1..)?;
    if text.bytes().any(|byte| byte == b'.') {
        return path.segments().nth(words);
    }
    Some(Ident {
        text,
        span: Span { start: path.span.end - text.len() as u32, end: path.span.end },
    })
}
