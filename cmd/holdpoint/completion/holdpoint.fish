# Completes holdpoint in fish. In config.fish: holdpoint completion fish | source
function __holdpoint_ask
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -g __holdpoint_offers ($program completion fish --line="$words $last" 2>/dev/null)
    set -q __holdpoint_offers[1]
end
complete -c holdpoint -f -n __holdpoint_ask -a '$__holdpoint_offers'
