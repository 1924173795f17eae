# Completes holdpoint in bash. In ~/.bashrc: eval "$(holdpoint completion bash)"
_holdpoint() {
	local IFS=$'\n'
	COMPREPLY=($("${1/#\~\//$HOME/}" completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
}
complete -o default -F _holdpoint holdpoint
