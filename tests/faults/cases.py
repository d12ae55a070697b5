"""The command lines whose calls are made to fail. Each may write only below out/."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Run once with the commands that ship, in a folder with links to those of tests/data.
MAKE_INPUTS = r"""
tar -C v1/chain --sort=name -cf chain.tar .
for tool in gzip xz bzip2 zstd; do $tool -c chain.tar >chain.tar.$tool; done
(cd v2/frozen && zip -qr - .) >frozen.zip
tfdump-pack v1/chain chain.pack
tfdump-pack v2/frozen frozen.pack
tfdump-pack --node total v1/chain part.pack
tfdump-find --json v1/chain >refs.jsonl
tfdump-cat --json v1/chain total entropy/log >values.jsonl
tfdump-cat --json v1/dtypes utf8 binary complex64 >>values.jsonl
tfdump-diff --suggest-map ports/session ports/eager >map
printf 'node { name: "x" op: "Fill" input: ["n", "v"] attr { key: "T" value { type: DT_FLOAT } } }
node { name: "n" op: "Placeholder" attr { key: "dtype" value { type: DT_INT32 } } }
node { name: "v" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }' >fill.pbtxt
tfdump-run fill.pbtxt --feed 'n=[1100000]' --feed v=1 --target x --watch x -o large
tfdump-cat --npy large.npy large x
zip -q large.npz large.npy
printf '%s\n' 'break nan > 0' 'continue bad' list inputs print 'set x [[1,1]]' step continue >script
mkdir calls
for file in streams/*/*; do
    name=${file#*/} && name=${name%.zst}
    zstd -dcf $file >calls/${name/\//.}
done
"""

SOURCES = """
v1/chain v2/frozen chain.pack frozen.pack chain.tar frozen.zip sources/numpy/few-deflated.npz
sources/sharded sources/events/events.out.tfevents.1.trainer
""".split()

FOR_EACH_SOURCE = """
ls --stats --json {0}
find {0}
cat {0}
cat --export out/arrays {0}
validate --finite {0}
graph {0}
why {0}
diff --all {0} {0}
pack {0} out/p.tar.zst
library dump {0}
"""

TRAIN = "runs/train/model.meta --feed-steps x=runs/train/x.npy --fetch loss --target train"

# A word in capitals before the command sets FAULT_WORD, or with OLD puts a file at out/old.
# What follows serve's "--" names the recorded calls that a client makes.
OTHERS = f"""
ls chain.tar.gzip
ls chain.tar.xz
ls chain.tar.bzip2
ls chain.tar.zstd
ls --stats sources/numpy/few-piped.npz sources/numpy/few-zip64.npz sources/numpy/arrays/odd
ls --stats sources/session-1.14 sources/saved-model
ls --stats part.pack packs/1/step.tar.zst
ls --stats large.npz
ls --json notes/1/eager
ls --summary v1/one-root v2/two-workers
ls --sort name --node ^e --exclude-op Neg --where 'change>0||node=~"g"' --step -1 v1/chain
ls --fields ref,step v2/steps-session
ls v2/killed
ls --stats - <values.jsonl
ls - <refs.jsonl
TERMINAL ls --stats v1/chain
TERMINAL ls --summary v1/chain
find - <values.jsonl
find --follow --idle 0 v1/chain
find --follow --idle 0 v2/full-health
find -j3 v1/training
find -j3 v2/large
cat --json - <values.jsonl
cat v1/chain - <refs.jsonl
cat v1/chain totl
cat --json v1/dtypes
cat --hist v1/shapes wide
cat --locate nan v1/shapes
cat --raw v1/shapes 'ints[::-1]'
TERMINAL cat v1/shapes ints
cat --npy out/x.npy v1/shapes wide
cat --npy out/x.npy v1/dtypes utf8
cat --npy out/x.npy chain.pack total
cat --npy - v1/shapes wide
OLD cat --npy out/old v1/chain total
cat --export out/a/b - <values.jsonl
validate --graph v1/no-graph.graph.pb v1/no-graph
validate v1/two-devices v2/killed
validate - <refs.jsonl
graph --json models/layer.pbtxt
graph --pbtxt models/layer.pb
graph --summary models/ranks
graph --dot v1/chain
graph --inputs v1/chain total
graph --source v2/full-health mul
graph --source served/1 logs
TERMINAL graph v1/chain total
TERMINAL graph models/layer.pb
why v2/full-tensor
why --json faults/half-cast
why faults/nested-normalize
why faults/divergence
why --dot v1/two-devices
why notes/1/eager
why - <refs.jsonl
TERMINAL why v1/chain
diff ports/eager ports/eager-sigmoid
diff --rename a=a --tolerance 'rtol=0.5 if step>0' --step 0 ports/function ports/function-sigmoid
diff --map map --step 0 ports/session ports/eager
diff --suggest-map ports/eager ports/eager-sigmoid
diff --suggest-map v1/chain v1/chain-1.14
diff - v1/chain <refs.jsonl
diff -j3 v1/loop v1/loop
TERMINAL diff ports/eager ports/eager-sigmoid
pack --verify v1/chain out/p.tar.zst
pack v1/chain -
pack --upstream total v1/chain out/p.tar.zst
pack --upstream mul:0@0 --no-source v2/full-health out/p.tar.zst
pack - out/p.tar.zst <refs.jsonl
pack -j3 large out/p.tar.zst
NFS pack v1/chain out/p.tar.zst
OLD pack --force v1/chain out/old
NFS OLD pack --force v1/chain out/old
unpack chain.pack out/a/b
unpack frozen.pack out/d
unpack - out/d <part.pack
unpack chain.tar.gzip out/d
unpack frozen.zip out/d
NFS unpack chain.pack out/d
run models/layer.pbtxt --feed x=[[1,2]] --fetch y --fetch greeting -o out/d --trace out/t.pb
run models/counter.meta --init count/Assign --fetch loop/Exit -o out/d --steps 3 --keep 1
run runs/served --feed x=[[0,1]] --check-numerics -o out/d --debug-op DebugNumericSummary
run runs/served --signature lookup --feed 'words=["blue","red"]' --json
run runs/served --feed x=[[0,1]] --fetch entropy --interactive <script
run {TRAIN} --checkpoint runs/train/model --until 'nan>0'
run models/layer.pb --feed x=[[1,2]] --fetch y --bench
run -j3 fill.pbtxt --feed n=[1100000] --feed v=1 --target x --check-numerics
NFS run models/layer.pb --fetch greeting --trace out/t.pb -o out/d
TERMINAL run models/layer.pb --feed x=[[1,2]] --fetch y
prof traces/devices
prof --view op --graph traces/kernels/graph.pb traces/kernels
prof --view scope traces/summary
prof --view graph --graph traces/devices/graph.pb traces/devices
prof --memory traces/events/events.out.tfevents.1.trainer
prof --chrome --memory traces/devices
prof --list traces/events/events.out.tfevents.1.trainer
TERMINAL prof --view scope traces/devices
TERMINAL prof --memory traces/devices
serve -o out/d -- plain
serve -o out/d --where bad -- wrapper
serve -o out/d --enable logs:0:DebugIdentity -- gated
serve -o out/d -- chunks
NFS serve -o out/d -- cluster
record -o out/d --all -- sh -c 'touch $0/recorded "${{PYTHONPATH%/*}}/recorded"' out/d
library model runs/served
library model runs/served lookup
library model models/counter.meta
"""

SWITCHES = ("NFS", "TERMINAL", "OLD")


@dataclass(frozen=True)
class Case:
    line: str
    switches: tuple[str, ...]
    program: str
    arguments: tuple[str, ...]
    input: str
    is_op: bool = False  # there are too many of these to fail every call


def parse(line: str, is_op: bool = False) -> Case:
    words = shlex.split(line)
    switches = tuple(word for word in words if word in SWITCHES)
    name, *arguments = words[len(switches) :]
    source = arguments.pop()[1:] if arguments[-1].startswith("<") else "/dev/null"
    if name not in ("library", "record", "serve", "prof", "unpack") and "-j3" not in arguments:
        arguments.insert(0, "-j1")
    program = name if name == "library" else f"tfdump-{name}"
    return Case(line, switches, program, tuple(arguments), source, is_op)


def fields(message: bytes) -> Iterator[tuple[int, bytes | int]]:
    """Those of a protobuf message that has no 32-bit ones."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value |= (message[at] & 127) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 128:
                return value

    while at < len(message):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            yield number, varint()
        else:
            size = 8 if wire_type == 1 else varint()
            at += size
            if at > len(message):
                raise IndexError("the message is cut")
            yield number, message[at - size : at]


def op_cases(inputs: Path) -> Iterator[Case]:
    """Writes out the graph of each test in tests/data/ops that is not of a refusal."""
    (inputs / "op").mkdir()
    for path in sorted((inputs / "ops").glob("*.pb")):
        for number, (_, message) in enumerate(fields(path.read_bytes())):
            case = dict(fields(message))
            if not case.get(7):
                graph = f"op/{path.stem}-{number}.pb"
                (inputs / graph).write_bytes(case[2])
                fetches = "".join(f" --fetch got/{i}" for i in range(case[4]))
                yield parse(f"run {graph} --init init{fetches}", is_op=True)


def all_cases(inputs: Path) -> list[Case]:
    text = "".join(FOR_EACH_SOURCE.format(source) for source in SOURCES) + OTHERS
    return [parse(line) for line in text.splitlines() if line] + list(op_cases(inputs))
