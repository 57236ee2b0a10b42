"""Each mistake is refused with its place and a remedy. `»` marks the place in these texts."""

import pytest

from callproof.errors import CallproofError
from callproof.expect import loads

COPY = "call: urEnqueueUSMMemcpy, args:"
OF_ENTRIES = {
    "{»nevr: zeInit}": "did you mean `never`",
    "{never: »zeComandListClose}": "did you mean `zeCommandListClose`",
    "{never: »zeCommandListClos}": "did you mean `zeCommandListClose`",
    "{never: »zeCommandListBegin*Captive}": "names no function",
    "{never: »+ze-apend}": "did you mean `+ze-append`",
    "{never: zeInit, »never: zeInit}": "duplicate key",
    "»{inside: zeInit}": "asserts nothing",
    "{never: »[]}": "this is empty",
    "{never: »{args: {}}}": "needs `call`",
    "{inside: »[zeInit, zeMemFree], never: zeInit}": "write {call: [A, B]}",
    "{inside: zeInit, »after: zeInit, never: zeInit}": "nested `expect`",
    "{between: »[zeInit], never: zeInit}": "two patterns",
    "{per: »process, never: zeInit}": "thread",
    "{optional: »yes, never: zeInit}": "write true",
    "{»exact: true, never: zeInit}": "goes with `sequence`",
    "{»given: [zeInit, never: zeInit], never: zeInit}": "needs a scope",
    "{expect: {»requires: {}, never: zeInit}}": "outermost",
    "{count: »{of: zeInit}}": "needs `is`",
    "{count: {of: zeInit, is: »010}}": "drop the leading zero",
    "{count: {of: zeInit, is: »true}}": "a count is a whole number",
    "{»sequence: {one_of: [zeInit, []]}}": "holds whatever the calls",
    "{every: {of: »zeInt, is: {args: {flags: 0}}}}": "did you mean `zeInit`",
    "{count: {of: zeInit, is: »-1}}": "out of the range",
    "{count: {of: zeInit, is: »{min: 2, max: 1}}}": "swap them",
    "{sequence: {»any_ordr: [zeInit]}}": "did you mean `any_order`",
    "{sequence: {any_order: [zeInit, »never: zeInit]}}": "a fixed place",
    "{sequence: {repeat: 2, steps: »[never: zeInit]}}": "no call at all",
    "{never: {call: zeInit, result: »eror}}": "did you mean `error`",
    "{never: {call: zeInit, result: »UR_RESULT_SUCCESS}}": "did you mean `ZE_RESULT_SUCCESS`",
    f"{{never: {{{COPY} {{»hQeue: null}}}}}}": "did you mean `hQueue`",
    f"{{never: {{{COPY} {{blocking: »no}}}}}}": "write false",
    f"{{never: {{{COPY} {{size: »4k}}}}}}": "without a unit",
    f"{{never: {{{COPY} {{size: »null}}}}}}": "not null",
    f"{{never: {{{COPY} {{size: »{{}}}}}}}}": "checks nothing",
    f"{{never: {{{COPY} {{size: {{»minn: 1}}}}}}}}": "did you mean `min`",
    f"{{never: {{{COPY} {{hQueue: »[null]}}}}}}": "is a handle, not a list",
    f"{{never: {{{COPY} {{waits: »7}}}}}}": "{has: VALUE}",
    f"{{never: {{{COPY} {{hQueue: »$queue}}}}}}": "used only once",
    f"{{never: {{{COPY} {{pDst: {{not: »$p}}, pSrc: $p}}}}}}": "first bound under `not`",
    f"{{never: {{{COPY} {{signals: $e, waits: »$e}}}}}}": "{has: $e}",
    f"{{sequence: [never: {{{COPY} {{pDst: »$p}}}}, {{{COPY} {{pDst: $p, pSrc: $p}}}}]}}": "once",
    f"{{after: {{{COPY} {{pDst: {{any_of: [$p, null]}}}}}}, never: {{{COPY} {{pDst: {{not: »$p}}}}}}}}": (  # noqa: E501
        "first bound under `not`"
    ),
    f"{{after: {{{COPY} {{pDst: $target}}}}, never: {{{COPY} {{pDst: »$targt}}}}}}": "`$target`",
    "{never: {call: [zeInit, zeMemFree], args: »{flags: 0, ptr: null}}}": "no one function",
    "{never: {call: zeModuleCreate, args: {desc: {»fromat: 0}}}}": "did you mean `format`",
    "{never: {call: zeModuleCreate, args: {desc: {format: »SPIRV}}}}": "ZE_MODULE_FORMAT_IL_SPIRV",
    "{never: {call: zeModuleCreate, args: {desc: {pNext: »{count: 2}}}}}": "is a list",
    "{never: {call: zeModuleCreate, args: {desc: {pBuildFlags: {matches: »'(a'}}}}}": "missing )",
    r"{never: {call: zeModuleCreate, args: {desc: {pBuildFlags: {matches: »'(a)\1'}}}}}": "backref",
    "{never: {call: urDeviceGetInfo, args: {pPropValue: »UR_DEVICE_TYPE_GUP}}}": "_GPU`",
}
OF_FILES = {
    "»": "the file is empty",
    "»- never: zeInit": "under `expect:`",
    "»workload: {run: x}": "checks nothing",
    "»expects: []": "did you mean `expect`",
    "rules: »evnts": "did you mean `events`",
    "rules: all\n---\n»rules: all": "second YAML document",
    "rules: all\nrequires:\n  runtime: >»=2026.2": "quote a value that starts with >",
    "expect: {never: »*Close}": "quote a glob",
    "expect:\n»\t- never: zeInit": "indent with spaces",
    "expect: &a [»*a]": "no complete anchor",
    "rules: »!!python/name:os.system all": "has no meaning",
    "»rules:\xa0all": "no-break space",
    "rules: all\n»expect:\xa0x\nbaseline: x": "no-break space",
    "rules:»\xa0all\nbaseline: x": "no-break space",
    "rules: »\uff45\uff56\uff45\uff4e\uff54\uff53": "did you mean `events`",
    "»```yaml\nrules: all\n```": "Markdown fence",
    "rules: all\nworkload: {run: x, env: {A: »\u201c1\u201d}}": "straight ones",
    "rules: all\nknown_failure: {reason: »null}": "a value is missing",
    "rules: a»\x00": "U+0000",
    "rules: all\nrequires: {runtime: »newest}": "not a range of versions",
    "rules: all\nrequires: {adapter: »level_zero}": "did you mean `level_zero_v",
    "rules: all\nknown_failure: »{when: {runtime: 2026.0}}": "needs `reason`",
    "rules: all\nsuppress: »{rule: events}": "needs `reason`",
    "rules: all\nworkload: {run: x, »source: x.c}": "does not go with `run`",
    "rules: all\nworkload: {run: »a | b}": "[sh, -c",
    "rules: all\nworkload: {run: [x, »$n]}": "does not define $n",
    "rules: all\nworkload: {run: x, env: {PATH: »'$PATH:/x'}}": "does not define $PATH",
    "rules: all\nworkload: {run: x, timeout: »60s}": "without a unit",
    "rules: all\nworkload: {run: x, exit: »256}": "not an exit status",
    "rules: all\nmatrix: {»adaptor: [opencl]}": "did you mean `adapter`",
    "rules: all\nmatrix: {adapter: [opencl, »opencl]}": "twice",
    "rules: all\nmatrix: {case: [{a: 1}, »{b: 2}]}": "other variables",
    "matrix: {f: »[]}\nexpect: {never: $f}": "this is empty",
    "matrix: {f: [zeInit, »zeInt]}\nexpect: {never: $f}": "did you mean `zeInit`",
}
CASES = OF_FILES | {f"expect: {text}": remedy for text, remedy in OF_ENTRIES.items()}


def refusal(text):
    with pytest.raises(CallproofError) as caught:
        loads(text, rule_names=["events"])
    return str(caught.value)


def problems(text):
    return [line for line in refusal(text).splitlines() if line.startswith("<expectation>")]


@pytest.mark.parametrize("marked", CASES)
def test_a_mistake_is_placed_and_remedied(marked):
    before = marked[: marked.index("»")].split("\n")
    (problem,) = problems(marked.replace("»", ""))
    assert problem.startswith(f"<expectation>:{len(before)}:{len(before[-1]) + 1}: ")
    assert CASES[marked] in problem


def test_all_mistakes_come_at_once_and_each_only_once():
    text = """\
matrix: {adapter: [opencl, level_zero_v1]}
expect:
  - never: zeInt
  - {nme: x, count: {of: zeInit, is: no}}
"""
    assert refusal(text).splitlines() == [
        "<expectation>:3:12: unknown function `zeInt`; did you mean `zeInit`?",
        "      - never: zeInt",
        "               ^",
        "<expectation>:4:6: unknown key `nme` of an entry; did you mean `name`?",
        "      - {nme: x, count: {of: zeInit, is: no}}",
        "         ^",
        "<expectation>:4:38: `no` is ambiguous in YAML; write false",
        "      - {nme: x, count: {of: zeInit, is: no}}",
        "                                         ^",
    ]


def test_variables_never_reach_a_sibling():
    use = "- sequence: {call: urQueueFinish, args: {hQueue: $queue}}\n"
    assert ["only once" in problem for problem in problems(f"expect:\n{use * 2}")] == [True, True]


def doubling(count):
    return "x-0: &a0 [x]\n" + "".join(
        f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(count)
    )


def deepening(count):
    return "x-0: &a0 [x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(count))


AXES = "".join(f"\n  a{n}: [0, 1]" for n in range(40))
LARGE_VALUE = f"[{'0, ' * 5000}]"


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "larger than 1,000,000 bytes"),
        ("[" * 100_000, "more than 40 deep"),
        (deepening(50), "more than 40 deep"),
        (doubling(30), "more than 100,000 values"),
        (f"rules: all\nmatrix:{AXES}", "more than 256 combinations"),
        (f"matrix: {{a: [{LARGE_VALUE}]}}\nrules: [{'$a, ' * 5000}]", "more than 100,000 values"),
        (f"matrix: {{a: {'x' * 9000}}}\nrules: {'$a' * 9000}", "grows too long"),
        (f"expect: {{never: [{', '.join(f'x{n}' for n in range(5000))}]}}", "after 50 mistakes"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(text, limit):
    assert limit in refusal(text)
