# shellcheck shell=bash
# Completion of agentd(1) and agentctl(1) for bash.

_agentd_sessions() {
	local folder
	echo last
	for folder in "${XDG_STATE_HOME:-$HOME/.local/state}"/agentd/sessions/*/; do
		[[ -d $folder ]] && basename "$folder"
	done
}

_agentd_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]}")
}

# The statement that is most often given with -o, as one word.
_agentd_provider() {
	local name typed=${COMP_WORDS[COMP_CWORD]//[\\\'\"]/}
	COMPREPLY=()
	for name in openai anthropic openrouter gemini deepseek mistral groq azure ollama llama.cpp; do
		[[ "provider $name" == "$typed"* ]] && COMPREPLY+=("provider $name")
	done
	return 0
}

# The argument of the flag before the cursor; fails if that is no such flag.
_agentd_argument() {
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	-C) _agentd_offer -d ;;
	-f | --replay) _agentd_offer -f ;;
	-m | --mode) _agentd_offer -W 'default acceptEdits contained dangerouslySkipPermissions' ;;
	-r) _agentd_offer -W "$(_agentd_sessions)" ;;
	--engine) _agentd_offer -W 'auto podman docker bwrap' ;;
	--network) _agentd_offer -W 'proxy none bridge' ;;
	--image) _agentd_offer -W host ;;
	-o) _agentd_provider ;;
	-p | --model | --url | --tools | --*-timeout | --max-*) COMPREPLY=() ;;
	*) return 1 ;;
	esac
}

_agentd() {
	_agentd_argument ||
		_agentd_offer -W '-C -f -j -m -n -o -p -r -v --help --version --replay
			--mode --model --url --engine --image --network --tools --approve-plan
			--tool-timeout --llm-timeout --max-turns --max-tool-calls
			--max-context-tokens --max-cost-usd'
}

_agentctl() {
	case $COMP_CWORD:${COMP_WORDS[1]} in
	1:*) _agentd_offer -W 'list show verify abort prune diff undo redo check selftest' ;;
	*:check | *:selftest) _agentd_argument || _agentd_offer -W '-f -m -o' ;;
	2:show | 2:verify | 2:abort | 2:diff | 2:undo | 2:redo)
		_agentd_offer -W "$(_agentd_sessions)"
		;;
	3:diff | 3:undo) _agentd_offer -W all ;;
	esac
}

complete -o filenames -F _agentd agentd
complete -o filenames -F _agentctl agentctl
