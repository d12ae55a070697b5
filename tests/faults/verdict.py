"""What a run with a fault must come to.

It ends just as the clean run does, or with status 2 and the true cause. It never crashes, leaks,
or leaves a file that is not whole.
"""

import re
from collections.abc import Iterator

from cases import fields
from running import OLD_BYTES, Call, Outcome

NO_MEMORY = rb"(?i)(out of|no|no more|not enough|allocate|allocate heap) memory"
CAUSES = {
    "memory": NO_MEMORY,
    "container": NO_MEMORY,
    "write": rb"No space left on device",
    "read": rb"Input/output error",
    "thread": rb"Resource temporarily unavailable",
}
END_OF_PACK = b"\xb1\xea\x92\x8f"
CRASH, LEAK = "it crashed or hung", "it leaked memory"

# Bugs of Debian 12's libraries that a caller cannot avoid: what goes wrong when the last of these
# functions, each called by the one before, gets no memory. json-c drops a member without a word.
BUGS_OF_LIBRARIES = [
    (None, r"json_tokener_parse_ex (json_object_object_add_ex|lh_table_insert_w_hash)( \S+)*"),
    (CRASH, "json_tokener_parse_ex _*strdup"),
    (LEAK, r"json_tokener_parse_ex (json_object_array_add|array_list_\w+)"),
    (LEAK, "archive_read_open1"),
    (CRASH, "archive_write_gnutar_header archive_entry_new2"),
    (LEAK, "_nl_find_locale _nl_make_l10nflist( _nl_make_l10nflist)*"),
    (CRASH, r"[sdcz]gemm_small_kernel_\w+"),
]


def has_libarchive_exited(outcome: Outcome) -> bool:
    return b"Fatal Internal Error in libarchive" in outcome.stderr


def is_excused(wrong: str, call: Call, functions: list[str], outcome: Outcome) -> bool:
    if call.kind != "memory":
        return False
    if call.case.program == "library" and has_libarchive_exited(outcome):
        return True  # only a command can make that status 2
    path = " ".join(reversed(functions))
    return any(
        known in (wrong, None) and re.search(rf" {callers} (__wrap_\w+|allocate)", path)
        for known, callers in BUGS_OF_LIBRARIES
    )


def open_files(outcome: Outcome) -> int:
    return sum(int(line[5:]) for line in outcome.log if line.startswith("open"))


def is_same(outcome: Outcome, clean: Outcome) -> bool:
    return vars(outcome) | {"log": []} == vars(clean) | {"log": []}


def is_whole_message(content: bytes) -> bool:
    try:
        return bool(list(fields(content)))
    except IndexError:
        return False


def is_whole(call: Call, path: str, outcome: Outcome, clean: Outcome) -> bool:
    """What is lost can change the numbers in later files' names, so any name will do."""
    content = outcome.files[path]
    if content == OLD_BYTES or content in clean.files.values():
        return True
    if path.endswith("/_tfdbg_incomplete"):  # the server's mark of the loss
        return True
    if "/.tfdump-" in path:  # a temporary name
        return has_libarchive_exited(outcome)
    if path.endswith("/index.jsonl"):  # it lists what was exported in spite of the failure
        names = re.findall(r'"npy":"([^"]*)".*\}\n', content.decode())
        exported = all(path.replace("index.jsonl", name) in outcome.files for name in names)
        return exported and len(names) == len(content.splitlines())
    if path.endswith(".pb") or "--keep" in call.case.arguments:  # of the steps so far
        return is_whole_message(content)
    # A pack is written without the files that cannot be read.
    return call.kind == "read" and content.endswith(END_OF_PACK)


def wrongs_of(call: Call, outcome: Outcome, clean: Outcome) -> Iterator[str]:
    if outcome.status not in (0, 1, 2):
        yield CRASH
        return
    if any(line.startswith("leak") for line in outcome.log):
        yield LEAK
    if open_files(outcome) > open_files(clean):
        yield "it left a file open"
    if is_same(outcome, clean):
        return
    # To validate, a file that cannot be read is a finding.
    has_findings = call.case.program == "tfdump-validate" and call.kind == "read"
    if outcome.status not in ((1, 2) if has_findings else (2,)):
        yield f"its result differs, with status {outcome.status}"
    if "OLD" in call.case.switches and "out/old" not in outcome.files:
        yield "it lost the old file"
    if not all(is_whole(call, path, outcome, clean) for path in outcome.files):
        yield "it left a file that is not whole"
    if not re.search(CAUSES[call.kind], outcome.stderr + (outcome.stdout if has_findings else b"")):
        yield "it did not give the cause"
