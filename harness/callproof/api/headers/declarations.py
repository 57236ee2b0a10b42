"""What C declarations say by themselves: types, their layouts, prototypes and constants."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pycparser import c_ast  # type: ignore[import-untyped]

from callproof.api.headers import source
from callproof.api.model import RETURNED, Function, Member, Type, TypeKind

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "|": operator.or_,
    "&": operator.and_,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_INTEGER_BITS = {"char": 8, "short": 16, "long": 64}
_PROBE = "value_of_"


class Declarations:
    """Raises ValueError for C that it cannot lay out for certain.

    `macros` are the object-like macros to evaluate. Typedefs that match `distinct` stay types of
    their own; all other typedefs of a named type are resolved.
    """

    def __init__(
        self,
        text: str,
        include: Sequence[Path] = (),
        macros: Iterable[str] = (),
        distinct: str = r".*_flags_t",
    ) -> None:
        self.types = {primitive.name: primitive for primitive in source.PRIMITIVES}
        self.functions: dict[str, Function] = {}
        self.callbacks: dict[str, Function] = {}
        self.aliases: dict[str, str] = {}
        self.macros: dict[str, int | str] = {}
        self.comments: dict[tuple[str, str], str] = {}
        """By the name of the function or type, and that of the member or enumerator."""
        self._distinct = re.compile(distinct)
        self._enumerators: dict[str, int] = {}
        self._tags: dict[str, str] = {}

        probes = "".join(f"\n#ifdef {it}\nint {_PROBE}{it} = {it};\n#endif" for it in macros)
        nodes = source.parse(f"{text}{probes}\n", include).ext
        for node in nodes:
            if isinstance(node, c_ast.Typedef) and node.name not in _PRIMITIVE_NAMES:
                self._typedef(node.name, node.type)
            elif isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl):
                self.functions.setdefault(node.name, self._function(node.name, node.type))
            elif isinstance(node, c_ast.Decl) and (node.name or "").startswith(_PROBE):
                is_text = getattr(node.init, "type", None) == "string"
                value = node.init.value[1:-1] if is_text else self._evaluate(node.init)
                self.macros[node.name.removeprefix(_PROBE)] = value

    def _typedef(self, name: str, node: c_ast.Node) -> None:
        pointee = node.type if isinstance(node, c_ast.PtrDecl) else None
        if isinstance(signature := pointee or node, c_ast.FuncDecl):
            self._callback(name, signature)
        elif pointee and isinstance(pointee.type, c_ast.Struct) and not pointee.type.decls:
            self.types[name] = Type(name, "handle", 8)
        elif isinstance(node.type, c_ast.Enum):
            self.types[name] = self._enum(name, node.type)
        elif isinstance(node.type, c_ast.Struct | c_ast.Union):
            self._tags[node.type.name] = name
            if node.type.decls:
                self.types[name] = self._record(name, node.type)
        else:
            target = self._member(name, name, node)
            if self._distinct.fullmatch(name) and not target.depth:
                self.types[name] = replace(self.types[target.type], name=name)
            else:
                self.aliases[name] = target.type

    def _callback(self, name: str, node: c_ast.FuncDecl) -> None:
        self.types[name] = Type(name, "callback", 8)
        self.callbacks[name] = self._function(name, node)

    def _enum(self, name: str, node: c_ast.Enum) -> Type:
        values, value = {}, -1
        for each in node.values.enumerators:
            value = self._evaluate(each.value) if each.value else value + 1
            self._enumerators[each.name] = value
            if not each.name.endswith("FORCE_UINT32"):
                values[each.name] = value
                self.comments[name, each.name] = source.comment(each)
        return Type(name, "enum", 4, signed=any(it < 0 for it in values.values()), values=values)

    def _record(self, name: str, node: c_ast.Struct | c_ast.Union) -> Type:
        kind: TypeKind = "union" if isinstance(node, c_ast.Union) else "struct"
        fields, end = [], 0
        for declaration in node.decls:
            if declaration.bitsize or not declaration.name:
                raise ValueError(f"{name} has a bit field or an unnamed member")
            field = self._member(name, declaration.name, declaration.type)
            self.comments[name, field.name] = source.comment(declaration)
            offset = 0 if kind == "union" else _round_up(end, self._alignment(field))
            size = 8 if field.depth else self.types[field.type].size
            end = max(end, offset + size * (field.extent or 1))
            fields.append(replace(field, offset=offset))
        size = _round_up(end, max(map(self._alignment, fields)))
        return Type(name, kind, size, fields=tuple(fields))

    def _alignment(self, member: Member) -> int:
        if member.depth:
            return 8
        type_ = self.types[member.type]
        return max(map(self._alignment, type_.fields), default=type_.size)

    def _function(self, name: str, node: c_ast.FuncDecl) -> Function:
        params = []
        for position, declaration in enumerate(node.args.params if node.args else ()):
            param = self._member(name, declaration.name or f"arg{position}", declaration.type)
            if param.extent:
                param = replace(param, type=param.type + "*", length=param.extent, extent=0)
            if param.type != "void":
                self.comments.setdefault((name, param.name), source.comment(declaration))
                params.append(param)
        return Function(name, tuple(params), self._member(name, RETURNED, node.type))

    def _member(self, owner: str, name: str, node: c_ast.Node) -> Member:
        depth = extent = 0
        while isinstance(node, c_ast.PtrDecl | c_ast.ArrayDecl):
            if isinstance(node, c_ast.ArrayDecl) and node.dim:
                extent = (extent or 1) * self._evaluate(node.dim)
            else:
                depth += 1
            node = node.type
        if isinstance(node, c_ast.FuncDecl):
            self._callback(base := f"{owner}_{name}_t", node)
            return Member(name, base + "*" * (depth - 1))
        base = self._named(f"{owner}_{name}", node.type)
        const = depth > 0 and "const" in node.quals
        return Member(name, base + "*" * depth, extent=extent, const=const)

    def _named(self, fallback: str, node: c_ast.Node) -> str:
        if isinstance(node, c_ast.Struct | c_ast.Union):
            if not node.decls:
                return self._tags.get(node.name, "void")
            self.types[fallback] = self._record(fallback, node)
            return fallback
        words: list[str] = node.names
        if len(words) == 1 and words[0] not in ("int", "unsigned", "short", "long"):
            return self.aliases.get(words[0], words[0])
        bits = next((_INTEGER_BITS[word] for word in words if word in _INTEGER_BITS), 32)
        return f"{'u' if 'unsigned' in words else ''}int{bits}_t"

    def _evaluate(self, node: c_ast.Node) -> int:
        match node:
            case c_ast.Constant():
                return int(node.value.rstrip("uUlL"), 0)
            case c_ast.ID():
                return self._enumerators[node.name]
            case c_ast.Cast():
                return self._evaluate(node.expr)
            case c_ast.UnaryOp(op="-"):
                return -self._evaluate(node.expr)
            case c_ast.BinaryOp() if node.op in _OPERATORS:
                return _OPERATORS[node.op](self._evaluate(node.left), self._evaluate(node.right))
        raise ValueError(f"cannot evaluate the constant at {node.coord}")


_PRIMITIVE_NAMES = {primitive.name for primitive in source.PRIMITIVES}


def _round_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
