"""Writes the CUDA program that runs every instruction form, and the file of its operands."""

from collections.abc import Sequence
from pathlib import Path

from tools.isa_forms import SOURCES, Form
from tools.isa_operands import CASES, KINDS, packed
from tools.running import ROOT

PROGRAM = "isa.cu"
OPERANDS = "operands.bin"
# The compiler's time grows faster than a kernel's length.
FORMS_A_KERNEL = 32

KERNEL = """
__global__ void forms_{number}(int form, const Word* operands, Word* results) {{
  __shared__ __align__(32) Word words[kThreads];
  const int i = blockIdx.x * kThreads + threadIdx.x;
  const Word a = operands[i], b = operands[i + {cases}];
  const Word c = operands[i + 2 * {cases}], e = operands[i + 3 * {cases}];
  const Word global = __cvta_generic_to_global(results + i);
  const Word shared = __cvta_generic_to_shared(words + threadIdx.x);
  Word d = 0;
  switch (form) {{
{cases_of_switch}
  }}
  __syncwarp();
  results[i] = d;
}}
"""
CONSTRAINTS = ': "=l"(d) : "l"(a), "l"(b), "l"(c), "l"(e), "l"(global), "l"(shared) : "memory"'


def declaration(register: str, kind: str) -> str:
    width = KINDS[kind].width
    return f".reg .{'pred' if width == 1 else f'b{width}'} {register};"


def assembly(form: Form) -> str:
    """The form's PTX, between moves from and to the 64-bit operands of the `asm` statement."""
    lines = [".reg .pred p, q; .reg .b32 t;", declaration("d", form.result)]
    for number, (register, kind) in enumerate(zip(SOURCES, form.sources, strict=False), start=1):
        width = KINDS[kind].width
        move = f"setp.ne.u64 {register}, %{number}, 0;"
        if width > 1:
            move = f"{'mov' if width == 64 else f'cvt.u{width}'}.u64 {register}, %{number};"
        lines += [declaration(register, kind), move]
    for number, word in ((5, "global_word"), (6, "shared_word")):
        if word in form.ptx:
            lines.append(f".reg .b64 {word}; mov.b64 {word}, %{number};")
    lines.append(form.ptx.replace("%", "%%"))
    width = KINDS[form.result].width
    lines.append({1: "selp.u64 %0, 1, 0, d;", 64: "mov.b64 %0, d;"}.get(width, f"cvt.u64.u{width} %0, d;"))
    if "|p," in form.ptx or " p," in form.ptx:
        lines.append("@p xor.b64 %0, %0, 0x8000000000000000;")
    return "{ " + " ".join(lines) + " }"


def write_program(forms: Sequence[Form], folder: Path) -> None:
    tables = list(dict.fromkeys(form.sources for form in forms))
    parts = [f'#include "{ROOT / "tests/isa/harness.cuh"}"']
    rows = []
    for number, start in enumerate(range(0, len(forms), FORMS_A_KERNEL)):
        cases = []
        for index, form in enumerate(forms[start : start + FORMS_A_KERNEL]):
            cases.append(f'    case {index}: asm volatile("{assembly(form)}" {CONSTRAINTS}); break;')
            fields = f"{index}, {tables.index(form.sources)}, {str(form.is_approximate).lower()}"
            rows.append(f'    {{"{form.name}", forms_{number}, {fields}}},')
        parts.append(KERNEL.format(number=number, cases=CASES, cases_of_switch="\n".join(cases)))
    parts += ["const Form kForms[] = {", *rows, "};\n"]
    call = f"run_forms(kForms, {CASES}, {len(tables)}, argc, argv)"
    parts.append(f"int main(int argc, char** argv) {{ return {call}; }}\n")

    folder.mkdir(parents=True, exist_ok=True)
    (folder / OPERANDS).write_bytes(b"".join(packed(table) for table in tables))
    # An unchanged file keeps its time, and with that its place in the cache of compiled programs.
    path, text = folder / PROGRAM, "\n".join(parts)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
