#compdef agentd agentctl
# Completion of agentd(1) and agentctl(1) for zsh.

local -a sessions settings providers
providers=('provider '{openai,anthropic,openrouter,gemini,deepseek,mistral,groq,azure,ollama,llama.cpp})
local modes='default acceptEdits contained dangerouslySkipPermissions'
sessions=(last ${XDG_STATE_HOME:-$HOME/.local/state}/agentd/sessions/*(N/om:t))
settings=(
	'-f[configuration file]:file:_files'
	"-m[permission mode]:mode:($modes)"
	'*-o[one more line of configuration]:statement:compadd -a providers'
)

if [[ $service == agentd ]]; then
	_arguments -s $settings \
		'-C[project folder]:folder:_files -/' \
		'-j[print log records in place of the answer]' \
		'-n[check the configuration]' \
		'-p[do one task and exit]:prompt:' \
		"-r[resume a session]:session:($sessions)" \
		'-v[show reasoning; with -n, the whole configuration]' \
		'--help[list the flags]' '--version[print the version]' \
		'--replay[run a log again]:log:_files' \
		"--mode[permission mode]:mode:($modes)" \
		'--model[model]:name:' '--url[model endpoint]:url:' \
		'--engine[sandbox engine]:engine:(auto podman docker bwrap)' \
		'--image[sandbox image]:image:(host)' \
		'--network[network for commands]:network:(proxy none bridge)' \
		'--tools[offer only these tools]:tools:' \
		'--approve-plan[ask before the first action of a turn]' \
		'--tool-timeout[time for one tool]:seconds:' \
		'--llm-timeout[silence from the model]:seconds:' \
		'--max-turns[replies for each message]:count:' \
		'--max-tool-calls[calls in a session]:count:' \
		'--max-context-tokens[context budget]:tokens:' \
		'--max-cost-usd[cost of a session]:dollars:'
elif (( CURRENT == 2 )); then
	_values command list show verify abort prune diff undo redo check selftest
else
	shift words
	(( CURRENT-- ))
	case $words[1] in
	check|selftest) _arguments $settings ;;
	diff|undo) _arguments ":session:($sessions)" '::turn:(all)' ;;
	verify) _arguments ":session:($sessions)" '::hash:' ;;
	show|abort|redo) _arguments ":session:($sessions)" ;;
	prune) _arguments ':days:' ;;
	esac
fi
