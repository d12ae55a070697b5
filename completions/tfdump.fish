# Fish completion for tfdump and tfdump-*. The commands list their own options.

# Whether the words between "tfdump" and the cursor match a pattern.
function __tfdump_follows --argument-names pattern
    set -l words (commandline -opc)
    string match -q -- $pattern "$words[2..-1]"
end

function __tfdump_add_option --argument-names subcommand name letter argument help
    set -l spec -l $name -d $help
    test $letter = -; or set -a spec -s $letter
    switch $argument
        case -
        case FILE
            set -a spec -r -F
        case DIR
            set -a spec -x -a '(__fish_complete_directories (commandline -ct | string replace -r -- "^--[^=]*=" ""))'
        case '*|*'
            set -l choices (string split '|' -- $argument | string match -rv '^[A-Z]')
            set -a spec -x -a "$choices"
        case '*'
            set -a spec -x
    end
    complete -c tfdump-$subcommand $spec
    complete -c tfdump -n "__tfdump_follows $subcommand; or __tfdump_follows '$subcommand *'" $spec
end

if command -q tfdump
    tfdump --list-commands | while read -l -d \t subcommand about
        complete -c tfdump -f -n '__tfdump_follows ""; or __tfdump_follows help' -a $subcommand -d $about
        for line in (tfdump $subcommand --list-options)
            __tfdump_add_option $subcommand (string split \t -- $line)
        end
    end
    complete -c tfdump -f -n '__tfdump_follows "help *"'
    complete -c tfdump-record -n '__tfdump_follows "*--"' -a '(__fish_complete_command)'
    complete -c tfdump -n '__tfdump_follows "record *--"' -a '(__fish_complete_command)'
end
