"""Reads an expectation file, and reports every mistake in it before anything runs."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.expect.entry_reader import ASSERTIONS, SCOPES, EntryReader
from callproof.expect.matrix import SCHEDULE, STACK_AXES, Combination, read_matrix, read_schedule
from callproof.expect.model import Entry, ExpectationFile, RuleChoice, Suppression, Variant
from callproof.expect.requirement_reader import read_known_failures, read_requirements
from callproof.expect.vacuity import Vacuity
from callproof.expect.workload_reader import WORKLOAD_FINDINGS, read_workload
from callproof.findings import COMPARISON_WARNINGS
from callproof.options import SCHEDULE_VARIABLE
from callproof.yamlfile import comments, document, is_yaml
from callproof.yamlfile.diagnostics import Diagnostics, suggest
from callproof.yamlfile.document import List, Node, Scalar, Table
from callproof.yamlfile.reader import Reader

CHECKS = ("expect", "rules", "baseline")
FILE_KEYS = ("workload", "matrix", "requires", "known_failure", "suppress", "errors", *CHECKS)

_INLINE = "<expectation>"
_STDIN = Path("<stdin>")
_SOURCE_SUFFIX = re.compile(r"\.(?:[ch](?:c|h|pp|xx)?|cl|cu|f(?:90|95|03|08)?|ll|py|sh|test)", re.I)


def load(
    path: str | os.PathLike[str], *, rule_names: Iterable[str] | None = None
) -> ExpectationFile:
    """From a YAML file, from a source file's comments, or with `-` from standard input.

    `rule_names` are the families and finding ids that exist; None accepts any.
    """
    piped, diagnostics = os.fspath(path) == "-", Diagnostics()
    path = _STDIN if piped else Path(path)
    with (
        explained(f"cannot read {path}", "check the path"),
        open(0 if piped else path, "rb", closefd=not piped) as file,
    ):
        data = file.read(document.MAX_BYTES + 1)
    root = _parse(data, path, diagnostics)
    return _FileReader(path, diagnostics, rule_names).read(root)


def _parse(data: bytes, path: Path, diagnostics: Diagnostics) -> Node:
    name, is_whole = str(path), len(data) <= document.MAX_BYTES
    if is_whole and not is_yaml(name):
        is_source = bool(_SOURCE_SUFFIX.fullmatch(path.suffix))
        if found := comments.comments_in(data, name, diagnostics, is_source):
            return _as_file(document.parse(found.text, name, diagnostics, found.locate))
        if is_source:
            raise CallproofError(
                f"{path} has no {comments.PREFIX} comments",
                f"To put an expectation there, {comments.EXAMPLE}.",
            )
    root = document.parse(document.decode(data, name, diagnostics), name, diagnostics)
    return _as_file(root) if path == _STDIN else root


def _as_file(root: Node) -> Node:
    """Where each line counts, an entry or a list of them may stand without `expect:`."""
    keys = root.values.keys() if isinstance(root, Table) else set()
    is_entry = keys.isdisjoint(CHECKS) and not keys.isdisjoint(ASSERTIONS)
    has_scope = "expect" in keys and not keys.isdisjoint(SCOPES)
    if isinstance(root, List) or is_entry or has_scope:
        return Table(root.source, {"expect": root}, {"expect": root.source})
    return root


def loads(
    given: str | Mapping[str, object], *, rule_names: Iterable[str] | None = None
) -> ExpectationFile:
    """Like `load`, for a file's text or its Python equivalent."""
    diagnostics = Diagnostics()
    if isinstance(given, str):
        text = document.decode(given.encode(errors="replace"), _INLINE, diagnostics)
        root = document.parse(text, _INLINE, diagnostics)
    else:
        root = document.from_python(given, _INLINE, diagnostics)
    return _FileReader(Path(_INLINE), diagnostics, rule_names).read(root)


class _FileReader:
    def __init__(
        self, path: Path, diagnostics: Diagnostics, rule_names: Iterable[str] | None
    ) -> None:
        self._path = path
        self._diagnostics = diagnostics
        self._given_rule_names = rule_names
        self._used: set[str] = set()
        self._size = 0
        self._vacuity = Vacuity()

    def read(self, root: Node) -> ExpectationFile:
        plain = Reader(self._diagnostics, {})
        table = self._top_level(plain, root)
        combinations = read_matrix(plain, table.values.get("matrix"))
        body = replace(table, values={k: v for k, v in table.values.items() if k != "matrix"})
        variants = tuple(self._variant(body, combination) for combination in combinations)
        if not self._diagnostics.count:
            self._check_all_used(table.values.get("matrix"), combinations[0])
        self._vacuity.refuse(self._diagnostics)
        self._diagnostics.raise_any()
        first = variants[0]
        entries = tuple(self._without_matrix(body, combinations, first.entries))
        return ExpectationFile(
            self._path, variants, entries, first.rules, first.suppress, first.errors
        )

    def _check_all_used(self, matrix: Node | None, combination: Combination) -> None:
        axes = matrix.keys if isinstance(matrix, Table) else {}
        for name, value in combination.variables.items():
            if name not in self._used and name != SCHEDULE:
                remedy = f"write ${name} somewhere, or {suggest(name, [*STACK_AXES, SCHEDULE])}"
                problem = f"the matrix's `{name}` is never used"
                self._diagnostics.add(axes.get(name, value.source), problem, remedy)

    def _top_level(self, reader: Reader, root: Node) -> Table:
        if not isinstance(root, Table):
            empty = isinstance(root, Scalar) and root.null
            problem = "the file is empty" if empty else "the file must be a mapping"
            self._diagnostics.stop(root.source, problem, "list the entries under `expect:`")
        ours = root.without_anchors()
        table = reader.table(ours, FILE_KEYS, "the file")
        if len(table.values) == len(ours.keys) and ours.keys.keys().isdisjoint(CHECKS):
            remedy = f"add one of {', '.join(CHECKS)}"
            self._diagnostics.add(root.source, "the file checks nothing", remedy)
        return table

    def _variant(self, body: Table, combination: Combination) -> Variant:
        reader = Reader(self._diagnostics, combination.variables)
        filled = reader.substitute(body, self._used)
        assert isinstance(filled, Table)
        self._size += document.size_of(filled, document.MAX_NODES)
        if self._size > document.MAX_NODES:
            problem = f"more than {document.MAX_NODES:,} values once the matrix is expanded"
            self._diagnostics.stop(body.source, problem, "split the file")
        parts, folder, entries = filled.values, self._path.parent, EntryReader(reader)

        def items(key: str) -> tuple[Node, ...]:
            return reader.items(parts[key]) if key in parts else ()

        row, workload, baseline = combination.values, parts.get("workload"), parts.get("baseline")
        rules = tuple(self._rule_choice(reader, item) for item in items("rules"))
        stack = {it: read(reader, row[it]) for it, read in STACK_AXES.items() if it in row}
        ran = read_workload(reader, workload, folder) if workload else None
        is_used = SCHEDULE in self._used
        # A file that hands `$schedule` to the device itself runs on any device.
        if SCHEDULE in row and not (is_used and ran and SCHEDULE_VARIABLE in ran.env):
            schedule = read_schedule(reader, row[SCHEDULE], is_used)
            stack |= {SCHEDULE: schedule} if schedule else {}
        return Variant(
            name=combination.name,
            stack=stack,
            workload=ran,
            requires=read_requirements(reader, parts.get("requires")),
            known_failures=read_known_failures(
                reader, parts.get("known_failure"), WORKLOAD_FINDINGS
            ),
            rules=rules,
            errors=tuple(self._error(reader, item, rules) for item in items("errors")),
            suppress=tuple(self._suppression(reader, entries, item) for item in items("suppress")),
            baseline=folder / reader.word(baseline) if baseline else None,
            entries=self._entries(entries, items("expect")),
        )

    def _entries(self, reader: EntryReader, nodes: tuple[Node, ...]) -> tuple[Entry, ...]:
        entries, readable = [], []
        for node in nodes:
            before = self._diagnostics.count
            entries.append(reader.entry(node))
            readable.append(self._diagnostics.count == before)
        return self._vacuity.entries(_named_apart(entries), readable)

    @cached_property
    def _rule_names(self) -> tuple[str, ...] | None:
        """Read only for a file that names a rule, since listing them loads them."""
        return None if self._given_rule_names is None else tuple(self._given_rule_names)

    def _rule(self, reader: Reader, node: Node | None, *others: str) -> str:
        if node is None:
            return ""
        if self._rule_names is None:
            return reader.word(node)
        return reader.choice(node, "rule", (*self._rule_names, *others))

    def _rule_choice(self, reader: Reader, node: Node) -> RuleChoice:
        if not isinstance(node, Table):
            return RuleChoice(self._rule(reader, node, "all"), node.source)
        table = reader.table(node, ("rule", "known_failure"), "an item of `rules`")
        name = self._rule(reader, reader.required(table, "rule", "an item of `rules`"), "all")
        own = [it for it in self._rule_names or () if name in ("all", it, it.partition(".")[0])]
        failures = read_known_failures(reader, table.values.get("known_failure"), own or None)
        return RuleChoice(name, node.source, failures)

    def _error(self, reader: Reader, node: Node, rules: tuple[RuleChoice, ...]) -> str:
        name = self._rule(reader, node, "all", *COMPARISON_WARNINGS)
        family, checked = name.partition(".")[0], {it.name for it in rules}
        related = (
            it for it in checked if {it, it.partition(".")[0]} & {name, "all"} or it == family
        )
        if (
            rules
            and name not in ("all", *COMPARISON_WARNINGS)
            and not any(related)
            and not self._diagnostics.count
        ):
            problem = f"`{name}` is to be an error, but `rules` does not check it"
            self._diagnostics.add(node.source, problem, "add it to `rules`")
        return name

    def _suppression(self, reader: Reader, entries: EntryReader, node: Node) -> Suppression:
        what = "an item of `suppress`"
        table = reader.table(node, ("rule", "where", "reason"), what)
        if not isinstance(node, Table):
            return Suppression("", None, "", node.source)
        rule, reason = (reader.required(table, key, what) for key in ("rule", "reason"))
        where = table.values.get("where")
        suppression = Suppression(
            self._rule(reader, rule),
            entries.lone_pattern(where) if where else None,
            reader.sentence(reason),
            node.source,
        )
        return suppression if self._diagnostics.count else self._vacuity.suppression(suppression)

    def _without_matrix(
        self, body: Table, combinations: list[Combination], entries: tuple[Entry, ...]
    ) -> Iterator[Entry]:
        """The first variant's entries, marked where another variant would ask something else."""
        first = combinations[0].variables
        varying = {n for n in first if any(c.values[n] is not first[n] for c in combinations)}
        listed = body.values.get("expect", List(body.source, ()))
        nodes = listed.items if isinstance(listed, List) else (listed,) * len(entries)
        for node, entry in zip(nodes, entries, strict=True):
            used: set[str] = set()
            Reader(self._diagnostics, first).substitute(node, used)
            yield replace(entry, undefined=tuple(sorted(used & varying)))


def _named_apart(entries: list[Entry]) -> tuple[Entry, ...]:
    seen: Counter[str] = Counter()
    named = []
    for entry in entries:
        seen[entry.name] += 1
        number = seen[entry.name]
        named.append(entry if number == 1 else replace(entry, name=f"{entry.name} ({number})"))
    return tuple(named)
