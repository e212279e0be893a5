"""Files that hold a resolver and no interpreter."""

import pytest
from support.firmware import CATALOG, DENSE, check, model_of, program, summary

from oplint.tflm.resolver import resolver_code

TARGET = CATALOG.target("esp32s3")
SOFTMAX = model_of("SOFTMAX")
DECLARATION = "static tflite::MicroMutableOpResolver<2> resolver;\n"
FILL = f"void init() {{ {DECLARATION} resolver.AddFullyConnected(); resolver.AddSoftmax(); }}"


@pytest.mark.parametrize(("style", "name"), [("snippet", "main.cc"), ("snippet", "ops.h"), ("header", "ops.h")])
def test_generated_code_is_checked_on_its_own(style, name):
    assert summary(check({name: resolver_code([DENSE], TARGET, style)})) == ["caveat"]
    stale = check({name: resolver_code([SOFTMAX], TARGET, style)})
    assert summary(stale) == ["caveat", "resolver-missing-op FULLY_CONNECTED"]


def test_stale_header_is_to_be_generated_again():
    main = program("static ModelOpResolver resolver; RegisterModelOps(resolver);", '#include "ops.h"')
    (finding,) = check({"main.cc": main, "ops.h": resolver_code([SOFTMAX], TARGET, "header")})
    assert "    oplint resolver MODEL... -t esp32s3 --style header -o ops.h\n" in finding.fix


def test_helper_that_leaves_room_may_not_be_the_only_one():
    findings = check("void add(tflite::MicroMutableOpResolver<2>& resolver) { resolver.AddSoftmax(); }")
    assert {finding.code for finding in findings} == {"undetermined"}


def test_chain_outside_a_function():
    findings = check(DECLARATION + "resolver.AddFullyConnected() && resolver.AddSoftmax();")
    assert summary(findings) == ["caveat", "resolver-chained-calls", "resolver-missing-op SOFTMAX"]


def test_resolver_that_is_never_filled():
    (finding,) = check(DECLARATION)
    assert (finding.code, finding.line) == ("undetermined", 1)
    assert "no Add call" in finding.message


@pytest.mark.parametrize(
    "arena",
    [
        "constexpr int kTensorArenaSize = @;",
        "constexpr int kTensorArenaSize{@};",
        "#define BYTES (@)\nuint8_t tensor_arena[BYTES];",
        "const int kArenaSize = @;\nuint8_t* tensor_arena = nullptr;",
    ],
)
def test_arena_is_known_by_its_name(arena):
    (finding,) = check(f"{arena.replace('@', '2 * 1024')}\n{FILL}")
    assert (finding.code, finding.line) == ("arena-too-small", 1)
    assert finding.fix.endswith(arena.replace("@", "10 * 1024").split("\n")[0])
    assert check(f"{arena.replace('@', '10 * 1024')}\n{FILL}") == []


@pytest.mark.parametrize("arenas", ["uint8_t arena[100], tensor_arena[20000];", "uint8_t variable_arena[100];"])
def test_arena_that_its_name_does_not_settle_is_not_checked(arenas):
    assert summary(check(f"{arenas}\n{FILL}")) == ["caveat"]
