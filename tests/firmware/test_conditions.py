"""Comments, the preprocessor, run-time branches, and code that cannot be followed."""

import pytest
from support.firmware import check, program, summary

START = "static tflite::MicroMutableOpResolver<2> resolver; resolver.AddFullyConnected();\n"
CALL = "resolver.AddSoftmax();"
REGISTERED, MISSING, MAYBE = [], ["resolver-missing-op SOFTMAX"], ["undetermined SOFTMAX"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"// {CALL}", MISSING),
        (f"// 注册 \\\n{CALL}", MISSING),
        (f"/* tflite::AllOpsResolver resolver;\n{CALL} */", MISSING),
        (f'log("{CALL}"); log(R"x(\n"{CALL})x");', MISSING),
        (f'log("/*"); {CALL} log("*/");', REGISTERED),
        (f"char c = '\"'; int n = 1'000; {CALL}", REGISTERED),
        (f"#if 0\ndon't\n{CALL}\n#endif", MISSING),
        (f"#if 0\n#if 1\n#else\n#endif\n#else\n{CALL}\n#endif", REGISTERED),
        (f"#if 1\n#elif 1\n{CALL}\n#else\n{CALL}\n#endif", MISSING),
        (f"#ifdef CONFIG_IDF_TARGET_ESP32S3\n{CALL}\n#endif", REGISTERED),
        (f"#if CONFIG_IDF_TARGET_ESP32 || defined(CONFIG_IDF_TARGET_ARCH_RISCV)\n{CALL}\n#endif", MISSING),
        (f"#if CONFIG_IDF_TARGET_ESP32 && ANYTHING\n{CALL}\n#endif", MISSING),
        (f"#define LEVEL 2\n#if LEVEL * 2 >= 4 && !defined LEVEL_OFF\n{CALL}\n#endif", MAYBE),
        (f"#define LEVEL 2\n#if (LEVEL) * 2 >= 4\n{CALL}\n#endif", REGISTERED),
        (f"#define ON\n#undef ON\n#ifdef ON\n{CALL}\n#endif", MISSING),
        (f"#ifndef ON\n#define ON 1\n#endif\n#if ON\n{CALL}\n#endif", REGISTERED),
        (f"#ifdef FLAG\n{CALL}\n#endif", MAYBE),
        (f"#ifdef FLAG\n{CALL}\n#endif\n#ifndef FLAG\n{CALL}\n#endif", REGISTERED),
        (f"#ifdef FLAG\n#define ON 1\n#else\n#define ON 0\n#endif\n#if ON\n{CALL}\n#endif", MAYBE),
        (f"#if ESP_IDF_VERSION >= ESP_IDF_VERSION_VAL(5, 0, 0)\n{CALL}\n#endif", MAYBE),
        (f"#if MODE == 2\n{CALL}\n#endif", MAYBE),
        (f"#ifdef FLAG\nif (a) {{\n#else\nif (b) {{\n#endif\n}}\n{CALL}", REGISTERED),
        (
            "".join(f"#ifdef DEBUG_{n}\nprint(resolver);\n#endif\n" for n in range(12)).replace("(resolver)", "()")
            + CALL,
            REGISTERED,
        ),
        (f"if (false) {CALL}", MISSING),
        (f"constexpr bool kOn = true; if constexpr (kOn) {CALL}", REGISTERED),
        (f"if (button()) {CALL}", MAYBE),
        (f"if (button()) {{ {CALL} }} else {{ {CALL} }}", REGISTERED),
        (f"bool on = false; if (button()) on = true; if (on) {CALL}", MAYBE),
        (f"int on = 1; read_setting(&on); if (on) {CALL}", MAYBE),
        (f"switch (mode()) {{ case 1: {CALL} break; default: break; }}", MAYBE),
        (f"switch (mode()) {{ case 1: default: {CALL} }}", REGISTERED),
        (f"switch (2) {{ case 1: {CALL} break; case 2: break; }}", MISSING),
        (f"for (int i = 0; i < count(); i++) {CALL}", MAYBE),
        (f"if (button()) goto done; {CALL} done: ;", MAYBE),
        (f"if (!camera()) goto fail; {CALL}", REGISTERED),
        (f'_Pragma("GCC diagnostic push") {CALL}', REGISTERED),
        (f"[&] {{ if (a()) {{ if (b()) return; }} {CALL} }}();", MAYBE),
        (f"auto more = [&] {{ if (!button()) return; {CALL} }}; more();", MAYBE),
    ],
)
def test_whether_a_call_counts(text, expected):
    assert summary(check(program(START + text))) == expected


def test_open_condition_is_named():
    (finding,) = check(program(f"{START}#ifdef FLAG\n{CALL}\n#endif"))
    assert finding.message.startswith("If FLAG is not defined (main.cc:4): not registered")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, MAYBE),
        ({"sdkconfig": "CONFIG_EXTRA=y\n"}, REGISTERED),
        ({"sdkconfig": "CONFIG_OTHER=y\n"}, MISSING),
        ({"sdkconfig.defaults": "CONFIG_OTHER=y\n"}, MAYBE),
        ({"sdkconfig.defaults": "", "sdkconfig.defaults.esp32s3": "CONFIG_EXTRA=y\n"}, REGISTERED),
        ({"platformio.ini": "[env:a]\nbuild_flags = -D CONFIG_EXTRA=1\n"}, REGISTERED),
        ({"platformio.ini": "[env:a]\nbuild_flags = -DCONFIG_EXTRA\n[env:b]\n"}, MAYBE),
        ({"main/CMakeLists.txt": "target_compile_definitions(${COMPONENT_LIB} PRIVATE CONFIG_EXTRA=1)"}, REGISTERED),
    ],
)
def test_build_settings_decide_conditions(files, expected):
    source = program(f"{START}#if CONFIG_EXTRA\n{CALL}\n#endif")
    assert summary(check({"main/main.cc": source, **files}, paths=["main"])) == expected


def test_the_chosen_chip_overrides_sdkconfig():
    files = {
        "sdkconfig": "CONFIG_IDF_TARGET_ESP32S3=y\n",
        "main.cc": program(f"{START}#if CONFIG_IDF_TARGET_ESP32S3\n{CALL}\n#endif"),
    }
    assert summary(check(files, target="esp32c3")) == MISSING


def test_flag_that_another_function_sets():
    source = program(f"{START} if (extra) {CALL}", "bool extra = true; void on_command() { extra = false; }")
    assert summary(check(source)) == MAYBE


def test_helper_that_nothing_calls():
    before = f"tflite::MicroMutableOpResolver<2> resolver; void more() {{ {CALL} }}"
    (finding,) = check(program("resolver.AddFullyConnected();", before))
    assert finding.code == "undetermined"
    assert "more() is not called" in finding.message


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (program(START + "register_ops(resolver);"), "register_ops() is not defined"),
        (program(START + '#include "ops.inc"'), "included there was not found"),
        (program(START + "resolver.AddCustom(name(), kernel());"), "not a constant"),
        (program(START + "registry().get(0)->AddSoftmax();"), "could not be followed"),
        (program("", resolver="get_resolver()"), "get_resolver()"),
        (program("", "extern tflite::MicroMutableOpResolver<5> resolver;"), "file that was not given"),
        (program("", "tflite::MicroMutableOpResolver<5> resolver;"), "no Add call"),
        (program(START.replace("<2>", "<kOps>") + CALL), "kOps"),
        (program(START + CALL + "resolver.AddRelu( ] ;"), "could not be parsed"),
        (
            "#ifdef USE_ML\nbool Model::load(tflite::MicroMutableOpResolver<17>& ops) {"
            "new tflite::MicroInterpreter(model, ops, arena, 20000); }\n#endif",
            "parameter of load()",
        ),
        (program(START + "REGISTER_MORE_OPS;"), "macro REGISTER_MORE_OPS"),
        (program(START + "ADD_OP(Softmax);"), "macro ADD_OP"),
        ("int main() {}", "no op resolver"),
        (program(START + "(" * 3000 + CALL[:-1] + ")" * 3000 + ";"), "too deeply nested"),
        (
            "#define A0 x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40)) + program(START + "A40"),
            "too",
        ),
        ('#include "main.cc"\n#include "main.cc"\n' + program(START), "too deeply nested"),
    ],
    ids=range(16),
)
def test_what_cannot_be_followed_is_undetermined(source, reason):
    findings = [each for each in check(source) if each.severity in ("error", "unknown")]
    assert {finding.code for finding in findings} == {"undetermined"}
    assert any(reason in finding.message for finding in findings)


def test_statement_in_an_initialiser():
    assert check(program(START + CALL + "use(x);", "int x = ({ return 1; break; });")) == []


def test_unread_helper_is_no_doubt_once_every_op_is_registered():
    assert check(program(START + CALL + "log_ops(resolver);")) == []
