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
	-f | -i | --replay) _agentd_offer -f ;;
	-m | --mode) _agentd_offer -W 'default acceptEdits contained plan dangerouslySkipPermissions' ;;
	-r) _agentd_offer -W "$(_agentd_sessions)" ;;
	--engine) _agentd_offer -W 'auto podman docker bwrap' ;;
	--network) _agentd_offer -W 'proxy none bridge' ;;
	--image) _agentd_offer -W host ;;
	-o) _agentd_provider ;;
	-p | -s | --model | --url | --tools | --*-timeout | --max-*) COMPREPLY=() ;;
	*) return 1 ;;
	esac
}

_agentd() {
	_agentd_argument ||
		_agentd_offer -W '-C -c -f -i -j -m -n -o -p -r -v --help --version --replay
			--mode --model --url --engine --image --network --tools --approve-plan
			--tool-timeout --llm-timeout --max-turns --max-tool-calls
			--max-context-tokens --max-cost-usd'
}

# The words of the command line that are neither a flag nor a flag's argument.
_agentctl_operands() {
	local i
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-[Cfmos]) ((i++)) ;;
		-*) ;;
		*) echo "${COMP_WORDS[i]}" ;;
		esac
	done
}

_agentctl() {
	local -a said
	mapfile -t said < <(_agentctl_operands)
	_agentd_argument && return
	case ${#said[@]}:${said[0]}:${said[1]} in
	0:*)
		_agentd_offer -W 'setup list show verify abort prune diff undo redo apply discard
			rules home mcp check selftest'
		;;
	*:check:* | *:selftest:*) _agentd_offer -W '-f -m -o' ;;
	1:show: | 1:verify: | 1:abort: | 1:diff: | 1:undo: | 1:redo: | 1:apply: | 1:discard:)
		_agentd_offer -W "$(_agentd_sessions)"
		;;
	*:apply:* | *:discard:*) _agentd_offer -f ;;
	2:diff:* | 2:undo:* | 2:rules:remove) _agentd_offer -W all ;;
	1:list:) _agentd_offer -W '-C -s' ;;
	1:rules:) _agentd_offer -W remove ;;
	1:home:) _agentd_offer -W clear ;;
	1:mcp:) _agentd_offer -W 'list show trust import' ;;
	2:mcp:import) _agentd_offer -f ;;
	esac
}

complete -o filenames -F _agentd agentd
complete -o filenames -F _agentctl agentctl
