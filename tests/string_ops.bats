#!/usr/bin/env bats
# Where tfdump-run's string ops refuse what TensorFlow does, which tests/data/ops cannot show.

load helpers
load graphs

# replacing TEXT PATTERN REPLACEMENT
replacing() {
    { text x "$1" && text pattern "$2" && text with "$3" &&
        node y RegexReplace x pattern with; } >g.pbtxt
}

@test "a pattern that would backtrack without end is refused" {
    replacing "$(printf 'a%.0s' {1..60})" '(a+)+[bc]' ''
    refuses 'it backtracks too much' tfdump-run g.pbtxt --fetch y
}

@test "a replacement names only groups that there are" {
    replacing ab '(a)' '\\2'
    refuses 'neither a group nor another' tfdump-run g.pbtxt --fetch y
}

@test "a letter whose other case is not known is refused, not kept" {
    { text x 'ΟΔΟΣ' && node y StringLower x "$(attr encoding 's: "utf-8"')"; } >g.pbtxt
    refuses 'the case of U+039F' tfdump-run g.pbtxt --fetch y
}

@test "what a graph prints goes to stderr, whatever file it names" {
    { text x hello && node y PrintV2 x "$(attr output_stream "s: \"file://$PWD/log\"")"; } >g.pbtxt
    exits 0 tfdump-run g.pbtxt --target y
    same "$(<stderr)" hello
    [[ ! -e log ]]
}
