import pytest
from support.firmware import DENSE, check, model_of, program, summary

BOTH = "resolver.AddFullyConnected(); resolver.AddSoftmax();"


def resolver(capacity, calls):
    return f"static tflite::MicroMutableOpResolver<{capacity}> resolver;\n{calls}"


def test_missing_op_has_the_place_the_call_and_the_capacity():
    (finding,) = check(program(resolver(1, "resolver.AddFullyConnected();")))
    assert (finding.code, finding.op, finding.file, finding.line) == ("resolver-missing-op", "SOFTMAX", "main.cc", 3)
    assert [node.index for node in finding.nodes] == [1]
    assert finding.fix == (
        "Add beside the call at main.cc:4:\n    resolver.AddSoftmax();\n"
        "Set the capacity at main.cc:3:\n    static tflite::MicroMutableOpResolver<2> resolver;"
    )


@pytest.mark.parametrize(
    ("definition", "edited"),
    [
        ("#define N 1U  // ops", "#define N 2"),
        ("static constexpr unsigned N = 1;", "static constexpr unsigned N = 2;"),
        ("enum { N = 1 };", "enum { N = 2 };"),
    ],
)
def test_capacity_is_edited_where_it_is_defined(definition, edited):
    (finding,) = check(program(resolver("N", BOTH), definition))
    assert (finding.line, finding.fix) == (1, f"Set the capacity at main.cc:1:\n    {edited}")


def test_capacity_of_a_pointer_is_edited_in_both_places():
    body = "ops = new tflite::MicroMutableOpResolver<1>();\nops->AddSoftmax();"
    (finding,) = check(program(body, "tflite::MicroMutableOpResolver<1>* ops;", resolver="*ops"))
    assert "    ops->AddFullyConnected();" in finding.fix
    assert "    ops = new tflite::MicroMutableOpResolver<2>();" in finding.fix
    assert "    tflite::MicroMutableOpResolver<2>* ops;" in finding.fix


def test_op_without_a_kernel_is_left_to_the_table():
    model = model_of("SOFTMAX", "FlexErf", "TOPK_V2", custom=["FlexErf"])
    assert summary(check(program(resolver(1, "")), model)) == ["resolver-missing-op SOFTMAX"]


def test_the_first_calls_win():
    findings = check(program(resolver(2, f"resolver.AddRelu(); {BOTH}")))
    assert summary(findings) == ["resolver-capacity SOFTMAX", "resolver-unused-op RELU"]


def test_refused_call_that_nothing_needs_fails_only_if_it_is_checked():
    assert summary(check(program(resolver(2, f"{BOTH} resolver.AddRelu();"))))[0] == "caveat RELU"
    checked = f"{BOTH} if (resolver.AddRelu() != kTfLiteOk) return;"
    assert summary(check(program(resolver(2, checked))))[0] == "resolver-capacity RELU"


def test_duplicate_takes_no_slot():
    (finding,) = check(program(resolver(2, f"resolver.AddFullyConnected();\n{BOTH}")))
    assert (finding.code, finding.line) == ("resolver-duplicate-op", 5)
    assert finding.fix == "Remove resolver.AddFullyConnected() at main.cc:5."


@pytest.mark.parametrize(
    ("repeat", "code"),
    [
        ("resolver.AddSoftmax();", "resolver-duplicate-op"),
        ('if (resolver.AddSoftmax() != kTfLiteOk) log("no");', "resolver-duplicate-op"),
        ("add(resolver);", "resolver-duplicate-op"),
        ("if (resolver.AddSoftmax() != kTfLiteOk) return;", "resolver-setup-fails"),
        ("auto status = resolver.AddSoftmax(); if (status) { while (1) {} }", "resolver-setup-fails"),
        ("ESP_ERROR_CHECK(resolver.AddSoftmax());", "resolver-setup-fails"),
        ("if (add(resolver) != kTfLiteOk) return;", "resolver-setup-fails"),
    ],
)
def test_duplicate_is_an_error_where_its_status_ends_the_setup(repeat, code):
    helper = "template <class R> int add(R& r) { TF_LITE_ENSURE_STATUS(r.AddSoftmax()); return kTfLiteOk; }"
    assert summary(check(program(resolver(2, BOTH + repeat), helper))) == [f"{code} SOFTMAX"]


@pytest.mark.parametrize("chain", ["{};", "if (!({})) return;", "bool ok = {};"])
def test_only_the_first_call_of_a_chain_runs(chain):
    calls = chain.format("resolver.AddFullyConnected() &&\nresolver.AddSoftmax() && resolver.AddRelu()")
    findings = check(program(resolver(3, calls)))
    assert summary(findings) == ["resolver-chained-calls", "resolver-missing-op SOFTMAX"]
    assert "    resolver.AddSoftmax();\n    resolver.AddRelu();" in findings[1].fix


def test_call_after_allocation_is_too_late():
    source = program(resolver(2, "resolver.AddFullyConnected();"))
    (finding,) = check(source.replace("AllocateTensors();", "AllocateTensors(); resolver.AddSoftmax();"))
    assert (finding.code, finding.cause) == ("resolver-missing-op", "too-late")
    assert check(source.replace("interpreter.Allocate", "resolver.AddSoftmax(); interpreter.Allocate")) == []


def test_helper_that_takes_a_copy_registers_nothing():
    helper = f"void fill(tflite::MicroMutableOpResolver<2> resolver) {{ {BOTH} }}"
    findings = check(program(resolver(2, "fill(resolver);"), helper))
    assert summary(findings) == ["resolver-missing-op FULLY_CONNECTED", "resolver-missing-op SOFTMAX"]


def test_method_that_the_release_lacks():
    source = program(resolver(3, f"{BOTH} resolver.AddReduceAll();"))
    finding = check(source, target="esp32s3@1.3.5")[0]
    assert (finding.code, finding.op) == ("resolver-unknown-method", "REDUCE_ALL")
    assert "1.3.7" in finding.fix
    assert summary(check(source)) == ["resolver-unused-op REDUCE_ALL"]


def test_method_that_never_existed():
    (finding,) = check(program(resolver(3, f"{BOTH} resolver.AddBatchMatmul();")))
    assert finding.code == "resolver-unknown-method"
    assert "Did you mean 'AddBatchMatMul'?" in finding.fix


def test_unused_is_judged_against_every_model_of_the_run():
    source = program(resolver(4, f"{BOTH} resolver.AddRelu(); resolver.AddTanh();"))
    findings = check(source, others=[model_of("RELU", path="other.tflite")])
    assert summary(findings) == ["resolver-unused-op TANH"]


TWO_RESOLVERS = {
    "a.cc": program(resolver(2, BOTH)).replace("g_model", "dense_tflite").replace("setup", "start_a"),
    "b.cc": program(resolver(1, "resolver.AddRelu();"), size="5000").replace("setup", "start_b"),
}


def test_two_resolvers_are_kept_apart():
    dense, other = model_of("FULLY_CONNECTED", "SOFTMAX", path="dense.tflite"), model_of("SOFTMAX", symbol="g_model")
    assert check(TWO_RESOLVERS, dense, others=[other]) == []
    findings = check(TWO_RESOLVERS, other, others=[dense])
    assert summary(findings) == ["arena-too-small", "resolver-missing-op SOFTMAX", "resolver-unused-op RELU"]
    assert {finding.file for finding in findings} == {"b.cc"}


def test_model_that_neither_interpreter_names():
    findings = check(TWO_RESOLVERS, model_of("SOFTMAX", "TANH"), needed=100)
    assert summary(findings) == ["resolver-missing-op TANH", "undetermined SOFTMAX"]
    assert "If the interpreter at b.cc:5 runs it" in findings[-1].message
    assert check(TWO_RESOLVERS, DENSE, others=[model_of("RELU", symbol="g_model")]) == []


def test_one_helper_serves_two_models():
    source = (
        "template <class R> void run(const void* data, R& ops, int size) {"
        " new tflite::MicroInterpreter(tflite::GetModel(data), ops, arena, size); }\n"
        "void setup() { MicroMutableOpResolver<1> a, b; a.AddRelu(); b.AddTanh();"
        "run(first, a, 20000); run(second, b, 64); }"
    )
    assert check(source, model_of("RELU", symbol="first")) == []
    assert summary(check(source, model_of("TANH", symbol="second"))) == ["arena-too-small"]


def test_table_of_models_and_sizes():
    source = (
        "struct Job { const unsigned char* data; int size; };"
        "const Job jobs[] = {{first, 20000}, {.data = second, .size = 64}};"
        "void setup() { MicroMutableOpResolver<1> ops; ops.AddRelu();"
        "for (int i = 0; i < 2; ++i) new tflite::MicroInterpreter(GetModel(jobs[i].data), ops, arena, jobs[i].size); }"
    )
    assert check(source, model_of("RELU", symbol="first")) == []
    assert summary(check(source, model_of("RELU", symbol="second"))) == ["arena-too-small"]


def test_function_that_nothing_calls_is_not_the_firmware():
    old = program(resolver(1, "resolver.AddRelu();"), size="8").replace("setup", "old_setup")
    assert check(old + program(resolver(2, BOTH))) == []


@pytest.mark.parametrize(
    "gate",
    [
        "bool ok = resolver.AddSoftmax() == kTfLiteOk && resolver.Add@() == kTfLiteOk;",
        'if (resolver.AddSoftmax() != kTfLiteOk || resolver.Add@() != kTfLiteOk) puts("failed");',
        "auto status = resolver.AddSoftmax(); if (status == kTfLiteOk) status = resolver.Add@();",
        "do { if (resolver.AddSoftmax() != kTfLiteOk) break; resolver.Add@(); } while (0);",
    ],
)
def test_failed_duplicate_keeps_the_next_call_from_running(gate):
    calls = gate.replace("@", "FullyConnected")
    assert check(program(resolver(2, calls))) == []
    assert summary(check(program(resolver(2, f"resolver.AddSoftmax(); {calls}")))) == ["resolver-setup-fails SOFTMAX"]


@pytest.mark.parametrize(
    "repeat",
    [
        "do { if (resolver.AddSoftmax() != kTfLiteOk) break; } while (0);",
        'if (resolver.AddSoftmax() == kTfLiteOk) puts("added");',
    ],
)
def test_failed_duplicate_that_skips_no_setup_is_harmless(repeat):
    assert summary(check(program(resolver(2, BOTH + repeat)))) == ["resolver-duplicate-op SOFTMAX"]


@pytest.mark.parametrize(
    "calls",
    [
        "bool ok = resolver.AddFullyConnected() == kTfLiteOk ||\nresolver.AddSoftmax() == kTfLiteOk;",
        "if (resolver.AddFullyConnected())\nresolver.AddSoftmax();",
    ],
)
def test_call_that_never_runs_is_pointed_at_and_not_asked_for_again(calls):
    (finding,) = check(program(resolver(2, calls)))
    assert (finding.code, finding.op, finding.cause, finding.line) == ("resolver-missing-op", "SOFTMAX", "never-run", 5)


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("tflite::MicroMutableOpResolver<2> resolver;", ["resolver-lifetime"]),
        ("static tflite::MicroMutableOpResolver<2> resolver;", []),
        ("auto& resolver = *new tflite::MicroMutableOpResolver<2>();", []),
        ("static auto resolver = make();", []),
        ("tflite::MicroMutableOpResolver<2> local; kept = local; auto& resolver = kept;", []),
    ],
)
def test_resolver_must_outlive_invoke(declaration, expected):
    source = f"""
        tflite::MicroInterpreter* interpreter;
        tflite::MicroMutableOpResolver<2> kept;
        auto make() {{ tflite::MicroMutableOpResolver<2> made; return made; }}
        void setup() {{
          {declaration} {BOTH}
          interpreter = new tflite::MicroInterpreter(model, resolver, arena, 20000);
          interpreter->AllocateTensors();
          interpreter->Invoke();
        }}"""
    assert check(source) == []
    assert [each.cause for each in check(source + "void loop() { interpreter->Invoke(); }")] == expected
